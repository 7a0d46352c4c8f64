from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from teeth import plan

import prepgrade
from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.labelled import read_labelled
from prepgrade.evaluation.trial import trial
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inference.repository import model_files, shipped_repository, started_from_shipped
from prepgrade.synthetic.examples import example_tooth
from prepgrade.training import fine_tune
from prepgrade.training.export import restored
from prepgrade.training.networks import probability
from prepgrade.training.recipes import COMPACT


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Eleven students with two photos each."""
    folder = tmp_path_factory.mktemp("labelled")
    for number in range(22):
        photo = example_tooth(plan(width_mm=1.5)).photo(number, 320)
        for top, pixels in (("images", photo.pixels), ("cavity", photo.cavity > 0.5)):
            (folder / top / f"s{number // 2}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / top / f"s{number // 2}" / f"{number}.png")
    return read_labelled(folder, OnnxNetworks(), print)


@pytest.mark.parametrize("name", ["cavity", "cusps"])
def test_training_starts_from_exactly_the_shipped_network(name):
    pixels = example_tooth(plan()).photo(0, 256).pixels[None]
    with torch.no_grad():
        found = probability(
            restored(model_files(shipped_repository())[name], COMPACT[name].architecture).eval()(torch.tensor(pixels))
        )
    assert np.abs(found.numpy() - OnnxNetworks().probability(name, pixels)).max() < 1e-3


@pytest.mark.parametrize("seed", range(5))
def test_no_student_is_on_both_sides_of_the_split(labelled, seed):
    training, validation = ({photo.group for photo in side} for side in fine_tune.split_by_group(labelled, seed))
    assert (len(training), len(validation), training & validation) == (9, 2, set())


def test_too_few_teeth_or_unknown_owners_are_explained(labelled):
    with pytest.raises(SetupError, match="of 3 students or teeth, and at least 10"):
        fine_tune.split_by_group(labelled[:6], 0)
    with pytest.raises(SetupError, match="not known whose"):
        fine_tune.split_by_group([replace(photo, group=None) for photo in labelled], 0)


def test_a_model_is_a_practice_estimate_until_it_passes_on_photos_new_to_it(labelled, examples, tmp_path, monkeypatch):
    def graded():
        return prepgrade.grade_all(examples / "class/wide.jpg", options=prepgrade.Options(models=models))[0]

    models = started_from_shipped(tmp_path / "models")
    assert not trial(labelled[:4], models, None, print)["passed"]
    assert graded().practice_estimate
    assert trial(labelled, models, None, print)["passed"]
    assert not graded().practice_estimate
    monkeypatch.setattr(fine_tune, "REHEARSED", 2)
    monkeypatch.setattr(fine_tune, "PHOTOS_PER_EPOCH", 8)
    fine_tune.fine_tune(labelled, models, tmp_path / "work", 0, 1, print)
    assert (graded().versions.model.name, graded().practice_estimate) == ("locator 1, cavity 2, cusps 1", True)
    with pytest.raises(SetupError, match="new to the model"):
        trial(labelled, models, None, print)

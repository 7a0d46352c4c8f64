import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from jaws import encoded, jaw, radiograph
from PIL import Image
from typer.testing import CliRunner

from prepgrade.arch.locate import locate
from prepgrade.cli import app
from prepgrade.evaluation.arches import read_arches
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.synthetic.examples import scan_bytes
from prepgrade.training import arch_run, radiograph_lessons, radiograph_run
from prepgrade.training.nested_networks import DECODERS, CariesNetwork


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("radiographs")
    for name in ("images", "caries", "teeth"):
        (folder / name).mkdir()
    for number in range(8):
        grey, boxes, caries = radiograph(number, (448, 224), 6, 5)
        (folder / f"images/{number}.png").write_bytes(encoded(grey))
        Image.fromarray(caries).save(folder / f"caries/{number}.png")
        np.savetxt(folder / f"teeth/{number}.txt", boxes)
    return folder


def train(labelled, tmp_path, task, *more):
    return run(
        "train",
        "--task",
        task,
        "--data",
        labelled,
        "--one-each",
        "--out",
        tmp_path / "models",
        "--work",
        tmp_path / "work",
        *more,
    )


def findings(tmp_path, command, grey, *more):
    (tmp_path / "new.png").write_bytes(encoded(grey))
    run(command, tmp_path / "new.png", "--out", tmp_path / "out", "--models", tmp_path / "models", *more)
    return json.loads((tmp_path / "out/new/result.json").read_text())


@pytest.mark.parametrize(("decoder", "heads"), list(zip(DECODERS, (1, 4, 5), strict=True)))
@pytest.mark.parametrize("paper_size", [False, True])
def test_each_caries_network_is_supervised_at_its_own_depths(decoder, heads, paper_size):
    network, pixels = CariesNetwork(decoder, paper_size), torch.zeros(2, 32, 64, 4, dtype=torch.uint8)
    assert (network(pixels).shape, network.eval()(pixels).shape) == ((2, heads, 32, 64), (2, 1, 32, 64))


def test_a_school_trains_a_caries_model_that_finds_lesions_across_tiles(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr(radiograph_run, "STEPS_PER_EPOCH", 45)
    monkeypatch.setattr(radiograph_lessons, "CROP_PX", 64)
    train(labelled, tmp_path, "caries", "--epochs", 4)
    grey, _, caries = radiograph(99, (896, 448), 6, 4)
    lesions = findings(tmp_path, "panoramic", grey)["lesions"]
    boxes = [lesion["box_px"] for lesion in lesions[:4]]
    assert [caries[(top + bottom) // 2, (left + right) // 2] for left, top, right, bottom in boxes] == [True] * 4
    with pytest.raises(ValueError, match="new to the model"):
        run("evaluate", "--task", "caries", "--data", labelled, "--models", tmp_path / "models")


def test_a_school_trains_a_detector_and_a_classifier_for_bitewings(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr(radiograph_run, "STEPS_PER_EPOCH", 60)
    train(labelled, tmp_path, "teeth", "--epochs", 1)
    train(labelled, tmp_path, "halves", "--epochs", 1, "--enhancement", "iam+histeq")
    result = findings(tmp_path, "bitewing", radiograph(99, (448, 224), 6)[0], "--detector")
    assert (result["status"], [len(tooth["halves"]) for tooth in result["teeth"]]) == ("done", [2] * 12)
    assert OnnxNetworks(tmp_path / "models", names=["halves"]).notes("halves")["enhancement"] == "iam+histeq"


def test_one_command_runs_the_ablation(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr(radiograph_run, "ABLATION", ("none", "ahe+iam"))
    train(labelled, tmp_path, "halves", "--epochs", 1, "--ablation")
    assert [line.split(",")[0] for line in (tmp_path / "models/ablation.csv").read_text().splitlines()[1:]] == [
        "none",
        "ahe+iam",
    ]


@pytest.mark.parametrize("name", radiograph_run.CLASSIFIERS)
def test_each_of_the_papers_classifiers_takes_a_half_tooth(name):
    build, side_px = radiograph_run.CLASSIFIERS[name]
    with torch.device("meta"):
        assert radiograph_run.Classifier(build, False)(torch.zeros(2, side_px, side_px, 1)).shape == (2, 1)


@pytest.mark.parametrize("size", arch_run.RECIPES)
def test_jaws_labelled_as_in_teeth3ds_train_both_kinds_of_network(tmp_path, size):
    scan, labels = jaw().scan, np.zeros(len(jaw().scan.vertices), int)
    labels[scan.faces] = jaw().face_fdi[:, None]
    (tmp_path / "a_lower.ply").write_bytes(scan_bytes(scan, "ply"))
    (tmp_path / "a_lower.json").write_text(json.dumps({"jaw": "lower", "labels": labels.tolist()}))
    arches = read_arches(tmp_path, pytest.fail)
    assert np.mean(arches[0].face_fdi == jaw().face_fdi) > 0.97
    for name, recipe in arch_run.RECIPES[size].items():
        brief = replace(recipe, epochs=1, steps_per_epoch=1, batch=2)
        arch_run.train_arch_network(name, brief, arches * 4, tmp_path / "models", tmp_path / "work", 0, print)
    networks = OnnxNetworks(tmp_path / "models", names=["arch", "tooth"])
    assert networks.notes("tooth")["sees"] == {"compact": "pictures", "paper": "voxels"}[size]
    assert locate(scan, networks).mm_per_unit == 1

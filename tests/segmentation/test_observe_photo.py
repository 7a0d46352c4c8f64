import io

import cv2
import numpy as np
import pytest
from PIL import Image
from teeth import IDEAL, codes, plan, seen, standard

from prepgrade.domain.labels import Labels
from prepgrade.geometry.outline import filled
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inference.repository import shipped_repository
from prepgrade.inputs.limits import Limits
from prepgrade.pipeline.assess import assess
from prepgrade.pipeline.branches import ScanBranch, photo_branch
from prepgrade.pipeline.standard import Standard, read_reference
from prepgrade.synthetic.examples import PHOTO_FIELD_MM, PHOTO_SIDE_PX, example_tooth
from prepgrade.synthetic.photo import Scene, render_photo

CUT = plan(width_mm=1.5, stray_mm=0.15)
MM_PER_PX = PHOTO_FIELD_MM / PHOTO_SIDE_PX
NO_REFERENCE = standard(None, uncut=False)


def png(pixels):
    Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8)).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def photographed(pixels, against=NO_REFERENCE, scan=None, **labels):
    return assess(
        "tooth", Labels(**labels), photo_branch("a.png", png(pixels), OnnxNetworks(), Limits()), scan, against
    )


@pytest.fixture(scope="module")
def photo():
    return example_tooth(CUT).photo()


def test_the_shipped_weights_are_small():
    assert sum(file.stat().st_size for file in shipped_repository().rglob("*.onnx")) < 20e6


def test_the_outline_and_the_widths_are_the_tooths(photo):
    subject = photographed(photo.pixels, mm_per_px=MM_PER_PX)
    result, found, wanted = subject.result, filled(subject.photo.outlines, photo.cavity.shape), photo.cavity > 0.5
    assert 2 * np.sum(found & wanted) / (found.sum() + wanted.sum()) > 0.95
    scanned = assess("tooth", Labels(), None, ScanBranch(seen(CUT)), NO_REFERENCE).result.measurements
    for field in ("isthmus_mm", "intercuspal_mm"):
        assert sorted(getattr(result.measurements, field)) == pytest.approx(
            sorted(getattr(scanned, field)), abs=getattr(result.uncertainty, field)
        )
    assert (result.status, result.practice_estimate, result.measurements.depth_mm) == ("graded", True, None)


@pytest.mark.parametrize("seed", range(4))
def test_turning_moving_and_rescaling_leave_the_score_alone(photo, seed):
    rng = np.random.default_rng(seed)
    matrix = cv2.getRotationMatrix2D((320, 320), rng.uniform(0, 360), rng.uniform(0.8, 1.8))
    matrix[:, 2] += rng.uniform(180, 380, 2)
    moved = cv2.warpAffine(photo.pixels, matrix, (1400, 1100), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    assert photographed(moved).result.cqs == pytest.approx(photographed(photo.pixels).result.cqs, abs=0.15)


def test_the_scale_comes_from_the_first_source_that_has_one(photo):
    bare, by_master, by_scan = (
        photographed(photo.pixels, *more).result for more in ((), (standard(),), (standard(), ScanBranch(seen(CUT))))
    )
    assert (bare.scale.photo_source, bare.measurements.isthmus_mm, bare.measurements.ratio > 0) == ("none", None, True)
    assert (by_master.scale.photo_source, by_master.scale.mm_per_px) == (
        "reference",
        pytest.approx(MM_PER_PX, rel=0.03),
    )
    assert (by_scan.scale.photo_source, by_scan.scale.mm_per_px) == ("scan", pytest.approx(MM_PER_PX, rel=0.02))


def test_a_photo_of_another_tooth_or_a_refused_one_sends_a_scan_to_review(photo):
    other = ScanBranch(seen(plan(width_mm=1.1, stray_mm=0.4, extensions_mm=(-1.4,))))
    assert codes(photographed(photo.pixels, scan=other).result) == ["photo_scan_mismatch"]
    blank = photographed(np.zeros((600, 800, 3)), scan=other).result
    assert (blank.status, blank.basis, codes(blank)) == ("needs_review", "scan", ["no_tooth"])


def test_a_reference_may_be_a_photo_or_a_mask_of_either_polarity(photo):
    mask = 255 * (photo.cavity > 0.5)
    for picture in (photo.pixels, mask, 255 - mask, mask // 255):
        reference = read_reference("master.png", png(picture), OnnxNetworks(), Limits())
        result = photographed(photo.pixels, Standard(NO_REFERENCE.rubric, (reference,))).result
        assert result.measurements.shape_similarity_pct > 95


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 6), "blurred"),
        (lambda pixels: pixels * 0.17, "too dark"),
        (lambda pixels: pixels * 1.9, "washed out"),
        (lambda pixels: pixels[:, :420], "outside the photo"),
        (lambda pixels: cv2.resize(pixels, (190, 190), interpolation=cv2.INTER_AREA), "Move closer"),
    ],
)
def test_a_bad_photo_is_not_graded_and_the_student_is_told_why(photo, spoil, advice):
    result = photographed(spoil(photo.pixels)).result
    assert result.status != "graded"
    assert any(advice in reason.message for reason in result.reasons), result.reasons


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("cut", "scene"),
    [
        (None, {}),
        (None, {"natural": True}),
        (IDEAL, {"natural": True, "filled": True}),
        (plan(ridges_mm=(1.8, -1.0)), {}),
        (IDEAL, {"tilt_deg": 40}),
    ],
    ids=["uncut", "natural", "filled", "through the ridge", "from the side"],
)
def test_what_is_no_class_one_from_above_is_not_graded(seed, cut, scene):
    tooth = example_tooth(cut)
    photo = render_photo(
        np.random.default_rng(seed), Scene(tooth.crown, tooth.cavity, field_mm=20, side_px=480, **scene)
    )
    assert photographed(photo.pixels).result.status != "graded"

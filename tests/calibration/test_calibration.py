import io

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import prepgrade
from prepgrade.calibration.camera import calibrate
from prepgrade.calibration.card import board
from prepgrade.calibration.lens import scale_for, straightened
from prepgrade.cli import app
from prepgrade.domain.calibration import Calibration
from prepgrade.domain.reasons import SetupError
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo

SIZE, FOCAL_PX, DISTANCE_MM = (1200, 900), 1800.0, 90.0
CAMERA = np.array([[FOCAL_PX, 0, 599.5], [0, FOCAL_PX, 449.5], [0, 0, 1]])
LENS = np.array([-0.25, 0.05, 0, 0])


def card_photo(*tilt_deg):
    """Each pixel's ray, through a barrel lens, to the card."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, SIZE))).reshape(-1, 1, 2).astype(np.float32)
    rays = cv2.convertPointsToHomogeneous(cv2.undistortPoints(pixels, CAMERA, LENS)).reshape(-1, 3)
    turn = cv2.Rodrigues(np.radians([*tilt_deg, 7.0]))[0]
    on_card = (rays * (DISTANCE_MM * turn[2, 2] / (rays @ turn[:, 2]))[:, None] - [0, 0, DISTANCE_MM]) @ turn
    places = ((on_card[:, :2] + 50) * 24 - 0.5).reshape(*SIZE[::-1], 2).astype(np.float32)
    card = cv2.GaussianBlur(board().generateImage((2400, 2400)), (0, 0), 1)
    Image.fromarray(cv2.remap(card, places, None, cv2.INTER_LINEAR, borderValue=255)).save(
        file := io.BytesIO(), "JPEG", quality=95
    )
    return Photo(file.getvalue(), Limits())


@pytest.fixture(scope="module")
def photos():
    return {"flat": card_photo(0, 0), "one": card_photo(25, 0), "two": card_photo(-5, 25)}


@pytest.mark.parametrize(("names", "distance_mm"), [(["flat", "one", "two"], None), (["flat"], DISTANCE_MM)])
def test_a_length_at_the_crowns_height_is_right_even_near_the_edge(photos, names, distance_mm):
    found = calibrate({name: photos[name] for name in names}, 12, 100, distance_mm)
    ends = np.array([[14.0, 12, DISTANCE_MM - 12], [22, 12, DISTANCE_MM - 12]])
    seen = cv2.projectPoints(ends, np.zeros(3), np.zeros(3), CAMERA, LENS)[0].reshape(2, 2)
    assert np.ptp(seen[:, 0]) * found.mm_per_px < 7.75
    assert np.linalg.norm(np.diff(straightened(seen, found, SIZE), axis=0)) * found.mm_per_px == pytest.approx(
        8, abs=0.04
    )
    assert scale_for(found, (450, 600)) == pytest.approx(2 * found.mm_per_px)
    assert scale_for(found, (900, 900)) is None


@pytest.mark.parametrize(
    ("names", "cause"), [(["flat"], "needs the camera's distance"), (["one", "flat", "two"], "flat photo first")]
)
def test_photos_that_cannot_settle_the_scale_are_explained(photos, names, cause):
    with pytest.raises(SetupError, match=cause):
        calibrate({name: photos[name] for name in names}, 12, 100, None)


def test_the_card_prints_at_its_size(tmp_path):
    assert CliRunner().invoke(app, ["calibrate", "--card", str(tmp_path / "card.pdf")]).exit_code == 0
    assert b"/MediaBox [ 0 0 419.5" in (tmp_path / "card.pdf").read_bytes()  # 148 mm


def test_grading_uses_a_calibration(examples, tmp_path):
    (file := tmp_path / "camera.json").write_text(
        Calibration(size_px=(1280, 1280), mm_per_px=1 / 64, radial=(0, 0)).model_dump_json()
    )
    (result,) = prepgrade.grade_all(examples / "class/wide.jpg", options=prepgrade.Options(calibration=file))
    assert result.scale.photo_source == "calibration"
    assert result.measurements == prepgrade.grade(examples / "class/wide.jpg", mm_per_px=1 / 32).measurements

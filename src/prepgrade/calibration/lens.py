"""Using a calibration. Points are corrected, which costs nothing, and pixels are left as they are."""

from pathlib import Path

import cv2
import numpy as np
from pydantic import ValidationError

from prepgrade.domain.arrays import Floats
from prepgrade.domain.calibration import Calibration
from prepgrade.domain.reasons import SetupError


def read_calibration(file: Path) -> Calibration:
    try:
        return Calibration.model_validate_json(file.read_bytes())
    except (ValidationError, OSError):
        raise SetupError(f"{file} is missing, or was not written by `prepgrade calibrate`.") from None


def scale_for(calibration: Calibration, size_px: tuple[int, int]) -> float | None:
    """None for a photo of another shape, which has been cropped or is another camera's."""
    along, across = np.divide(sorted(calibration.size_px), sorted(size_px))
    return float(calibration.mm_per_px * along) if abs(along / across - 1) < 0.005 else None


def straightened(points_px: Floats, calibration: Calibration, size_px: tuple[int, int]) -> Floats:
    if len(points_px) == 0:
        return points_px
    radius = np.hypot(*size_px) / 2
    camera = np.array([[radius, 0, (size_px[0] - 1) / 2], [0, radius, (size_px[1] - 1) / 2], [0, 0, 1]])
    lens = np.array([*calibration.radial, 0, 0])
    return cv2.undistortPoints(points_px[:, None].astype(float), camera, lens, P=camera).reshape(-1, 2)

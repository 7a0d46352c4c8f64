"""From photos of the card to a Calibration."""

from collections.abc import Mapping

import cv2
import numpy as np

from prepgrade.calibration.card import board
from prepgrade.domain.arrays import Floats
from prepgrade.domain.calibration import Calibration
from prepgrade.domain.reasons import SetupError
from prepgrade.inputs.photos import Photo

SIDE_PX = 1600
LEAST_CORNERS = 12
GREATEST_FLAT_TILT_DEG, LEAST_USEFUL_TILT_DEG = 6.0, 12.0
GREATEST_ERROR_SHARE = 0.001
RADIAL_ONLY = cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_FIX_ASPECT_RATIO
RADIAL_ONLY |= cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3


def calibrate(
    photos: Mapping[str, Photo], crown_height_mm: float, card_width_mm: float, distance_mm: float | None
) -> Calibration:
    """The first photo shows the card flat where the tooth will stand. Tilted ones give the camera's distance."""
    (flat_name, flat), size = next(iter(photos.items())), next(iter(photos.values())).size_px
    if odd := [name for name, photo in photos.items() if photo.size_px != size]:
        raise SetupError(f"{odd[0]} is not the size of {flat_name}. Take them all with one camera, held the same way.")
    on_card, in_photo = zip(*(_corners(name, photo, card_width_mm) for name, photo in photos.items()), strict=True)
    half_diagonal = float(np.hypot(*flat.size_px)) / 2
    px_per_mm = float(np.ptp(in_photo[0], axis=0).sum() / np.ptp(on_card[0], axis=0).sum())
    focal = distance_mm * px_per_mm if distance_mm else 2 * half_diagonal
    camera = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    # One view from straight above cannot tell a long lens far off from a short one close by.
    flags = RADIAL_ONLY | (cv2.CALIB_FIX_FOCAL_LENGTH if len(photos) < 3 else 0)
    error, camera, lens, turns, shifts = cv2.calibrateCamera(on_card, in_photo, size, camera, np.zeros(5), flags=flags)
    if error > GREATEST_ERROR_SHARE * 2 * half_diagonal:
        raise SetupError(
            f"The card fits a lens only to {error:.1f} pixels. Flatten it, fix the focus and take them again."
        )
    normals = [cv2.Rodrigues(turn)[0][:, 2] for turn in turns]
    tilts = np.degrees(np.arccos(np.abs(normals)[:, 2]))
    if tilts[0] > GREATEST_FLAT_TILT_DEG:
        raise SetupError(
            f"In {flat_name} the card is tilted by {tilts[0]:.0f}°. Give the flat photo first, and level the camera."
        )
    focal, fitted_mm = camera[0, 0], float(normals[0] @ shifts[0].ravel() / normals[0][2])
    distance_mm = fitted_mm if np.sum(tilts > LEAST_USEFUL_TILT_DEG) >= 2 else distance_mm
    if crown_height_mm and (distance_mm is None or distance_mm < 2 * crown_height_mm):
        raise SetupError(
            "The crown's height needs the camera's distance. Add two photos of the card tilted, or --distance-mm."
        )
    k1, k2 = lens.ravel()[:2] * (half_diagonal / focal) ** np.array([2, 4])
    if max(abs(k1), abs(k2)) >= 0.5:
        raise SetupError(
            "The lens bends lines too much, or the card covers too little of the photo. Fill the frame with it."
        )
    nearer = 1 - crown_height_mm / distance_mm if distance_mm else 1
    return Calibration(
        schema=1,
        size_px=size,
        mm_per_px=fitted_mm / focal * nearer,
        radial=(k1, k2),
        crown_height_mm=crown_height_mm,
        distance_mm=distance_mm,
        error_px=error,
    )


def _corners(name: str, photo: Photo, card_width_mm: float) -> tuple[Floats, Floats]:
    card, grey = board(card_width_mm), cv2.cvtColor(photo.pixels(SIDE_PX), cv2.COLOR_RGB2GRAY)
    corners, ids = cv2.aruco.CharucoDetector(card).detectBoard(grey)[:2]
    if ids is None or len(ids) < LEAST_CORNERS or card.checkCharucoCornersCollinear(ids):
        raise SetupError(f"{name} does not show the card. At least five squares each way must be in view and in focus.")
    zoom = np.divide(photo.size_px, grey.shape[::-1])
    return np.array(card.getChessboardCorners())[ids.ravel().astype(int)], (
        (corners.reshape(-1, 2) + 0.5) * zoom - 0.5
    ).astype(np.float32)

"""Half teeth, as the bitewing paper's classifiers take them (2.2 and 2.4)."""

from collections.abc import Sequence

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.inference.networks import Networks
from prepgrade.radiograph.enhancement import enhanced

NETWORK = "halves"
BEYOND_SHARE = 0.15  # of a half's width, so that the contact is in the picture


def box_corners(box: Floats) -> Floats:
    """Clockwise from the top left."""
    return np.asarray(box)[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def half_corners(tooth: Floats) -> tuple[Floats, Floats]:
    """The left and the right half. Each starts at the top of its outer side, so the right one is seen mirrored."""
    top, bottom = tooth[:2].mean(axis=0), tooth[2:].mean(axis=0)
    return np.array([tooth[0], top, bottom, tooth[3]]), np.array([tooth[1], top, bottom, tooth[2]])


def half_picture(grey: Pixels, half: Floats, side_px: int, enhancement: str) -> Pixels:
    beyond = side_px * BEYOND_SHARE / (1 + BEYOND_SHARE)
    square = np.array([[beyond, 0], [side_px, 0], [side_px, side_px]], np.float32)
    matrix = cv2.getAffineTransform(half[:3].astype(np.float32), square)
    picture = cv2.warpAffine(grey, matrix, (side_px, side_px), borderMode=cv2.BORDER_REPLICATE)
    return enhanced(picture, enhancement)[..., None]


def caries_scores(grey: Pixels, halves: Sequence[Floats], networks: Networks) -> Floats:
    notes = networks.notes(NETWORK)
    pictures = [half_picture(grey, half, int(notes["side_px"]), notes["enhancement"]) for half in halves]
    return networks.probability(NETWORK, np.stack(pictures))[:, 0] if pictures else np.zeros(0)

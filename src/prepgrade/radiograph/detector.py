"""Teeth as boxes, from a network that marks each tooth's middle and says how far its sides are."""

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.reasons import Refusal
from prepgrade.inference.networks import Networks
from prepgrade.radiograph.halves import box_corners
from prepgrade.radiograph.split import SplitTooth

NETWORK = "teeth"
SIDE_UNIT_PX = 16.0
LEAST_CONFIDENCE, SAME_TOOTH_IOU = 0.35, 0.5


def detector_input(grey: Pixels, size_px: tuple[int, int]) -> Pixels:
    return np.asarray(cv2.equalizeHist(cv2.resize(grey, size_px, interpolation=cv2.INTER_AREA))[..., None])


def detect_teeth(grey: Pixels, networks: Networks, least_confidence: float = LEAST_CONFIDENCE) -> tuple[Floats, Floats]:
    """(n, 4) boxes as left, top, right and bottom, and the confidence of each; the surest first."""
    width, height = map(int, networks.notes(NETWORK)["size_px"].split("x"))
    middles, *sides = networks.probability(NETWORK, detector_input(grey, (width, height))[None])[0]
    rows, columns = np.nonzero((middles == cv2.dilate(middles, np.ones((5, 5)))) & (middles > least_confidence))
    reach = np.column_stack([side[rows, columns] for side in sides]) * SIDE_UNIT_PX
    boxes = np.column_stack([columns, rows] * 2) + 0.5 + reach * [-1, -1, 1, 1]
    sized, confidence = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]), middles[rows, columns]
    kept = np.array(cv2.dnn.NMSBoxes(sized.tolist(), confidence.tolist(), 0, SAME_TOOTH_IOU), int)
    scale = np.tile(np.array(grey.shape[::-1]) / (width, height), 2)
    return boxes[kept].clip(0, [width, height] * 2) * scale, confidence[kept]


def detected_teeth(grey: Pixels, networks: Networks) -> list[SplitTooth]:
    """From left to right. A box does not say which jaw it is in."""
    boxes, edge = sorted(detect_teeth(grey, networks)[0].tolist()), 0.01 * grey.shape[1]
    if not boxes:
        raise Refusal("not_a_bitewing", "The detector found no teeth.")
    return [SplitTooth(None, box_corners(box), edge < box[0] and box[2] < grey.shape[1] - edge) for box in boxes]


def box_overlaps(first: Floats, second: Floats) -> Floats:
    """The IoU of each pair."""
    low, high = np.maximum(first[:, None, :2], second[:, :2]), np.minimum(first[:, None, 2:], second[:, 2:])
    both = (high - low).clip(0).prod(axis=2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second)]
    return np.asarray(both / (areas[0][:, None] + areas[1] - both))

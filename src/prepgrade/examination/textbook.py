"""Built-in Class I outlines, drawn from textbook proportions for a crown 11 mm wide."""

import hashlib
from functools import cache

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur
from prepgrade.domain.reference import Reference
from prepgrade.geometry.outline import level_curves, resampled

CELL_MM, REACH_MM = 0.04, 5.0
Stroke = list[tuple[float, float, float]]

# The crown's mean width, then each pass of the bur as x, y and radius; buccal is -y.
FORMS: dict[str, tuple[float, list[Stroke]]] = {
    "lower first molar": (
        11.0,
        [
            [(-3.0, 0.1, 0.75), (-1.7, -0.05, 0.6), (0.1, 0.2, 0.75), (1.6, -0.1, 0.6), (3.0, 0.15, 0.7)],
            [(-0.6, 0.0, 0.6), (-0.7, -1.0, 0.45)],
            [(0.1, 0.2, 0.6), (0.15, 1.1, 0.45)],
            [(1.8, -0.1, 0.55), (2.1, -0.7, 0.42)],
        ],
    ),
    "lower second molar": (
        10.6,
        [
            [(-2.8, 0.0, 0.75), (-1.6, 0.0, 0.6), (0.0, 0.0, 0.8), (1.6, 0.0, 0.6), (2.8, 0.0, 0.75)],
            [(0.0, -1.0, 0.45), (0.0, 0.0, 0.6), (0.0, 0.9, 0.45)],
        ],
    ),
    "conservative molar": (
        11.0,
        [[(-3.1, 0.2, 0.7), (-1.7, 0.0, 0.6), (0.0, -0.05, 0.95), (1.7, 0.0, 0.6), (3.1, 0.2, 0.7)]],
    ),
    "upper molar": (
        11.0,
        [
            [(-2.9, 0.0, 0.72), (-1.7, -0.1, 0.6), (-0.3, -0.2, 0.75), (-0.1, -1.3, 0.45)],
            [(2.7, -0.3, 0.65), (2.2, 0.7, 0.55), (1.5, 1.7, 0.45)],
        ],
    ),
    "premolar": (8.5, [[(-1.4, 0.0, 0.75), (-0.5, 0.0, 0.55), (0.5, 0.0, 0.55), (1.4, 0.0, 0.75)]]),
}


@cache
def textbook_reference(form: str) -> Reference:
    crown_width_mm, strokes = FORMS[form]
    version = hashlib.sha256(repr(FORMS[form]).encode()).hexdigest()
    return Reference(f"textbook {form}", version, _swept(strokes), crown_width_mm, built_in=True)


def textbook_references(cusps: int) -> list[Reference]:
    """The outlines that suit a crown with this many cusps."""
    return [textbook_reference(form) for form in FORMS if (form == "premolar") == (cusps == 2)]


def _swept(strokes: list[Stroke]) -> tuple[Floats, ...]:
    cut = np.zeros((round(2 * REACH_MM / CELL_MM),) * 2, np.uint8)
    for stroke in strokes:
        for disc in np.linspace(stroke[:-1], stroke[1:], 16).reshape(-1, 3):
            x, y, radius = np.round(np.add(disc, [REACH_MM, REACH_MM, 0]) / CELL_MM * 16).astype(int).tolist()
            cv2.circle(cut, (x, y), radius, (1,), -1, shift=4)
    return tuple(resampled(curve * CELL_MM - REACH_MM, 400) for curve in level_curves(blur(cut, 5)))

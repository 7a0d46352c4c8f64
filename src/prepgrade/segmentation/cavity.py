"""The cavity network's opinions of one crown (paper 2.5 and 2.8)."""

from dataclasses import dataclass, replace

import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.observation import NOMINAL_CROWN_MM
from prepgrade.geometry.crop import CROWN_CROP_FACTOR, Crop
from prepgrade.geometry.outline import (
    enclosing_circle,
    level_curves,
    mean_width,
    overall_axis,
    resampled,
    smoothed_around,
    without_specks,
)
from prepgrade.inference.networks import Networks
from prepgrade.inference.repository import SIDE_PX
from prepgrade.segmentation.views import in_frame, probabilities

TRACING_PX = 512
# Not a multiple of a quarter turn, so that the two views sample the photo differently.
SECOND_TURN_RAD = 2.2


@dataclass(frozen=True)
class Opinions:
    """`maps` are three views' probabilities in one `frame`. `aligned` are the two views that follow the long axis."""

    maps: Floats
    frame: Crop
    aligned: list[Crop]
    mm_per_px: float

    @property
    def mm_per_cell(self) -> float:
        return self.frame.step * self.mm_per_px

    def outlines(self, threshold: float = 0.5) -> list[Floats]:
        return _outlines(self.maps.mean(axis=0), self.frame, self.mm_per_px, threshold)


def cavity_opinions(pixels: Pixels, silhouette: Floats, networks: Networks) -> Opinions:
    """Millimetres here are those of an 11 mm crown."""
    centre, diameter = enclosing_circle(silhouette)
    mm_per_px = NOMINAL_CROWN_MM / mean_width(silhouette)
    upright = Crop(centre, CROWN_CROP_FACTOR * diameter, SIDE_PX["cavity"])
    first = probabilities(pixels, [upright], "cavity", networks)
    rough = _outlines(first[0], upright, mm_per_px, 0.5)
    x, y = overall_axis(rough).direction if rough else (1, 1)
    turn = float(np.arctan2(y, x))
    aligned = [replace(upright, turn_rad=turn), replace(upright, turn_rad=turn + SECOND_TURN_RAD, mirrored=True)]
    frame = replace(upright, side_px=TRACING_PX)
    maps = np.concatenate([first, probabilities(pixels, aligned, "cavity", networks)])
    return Opinions(in_frame(maps, [upright, *aligned], frame), frame, aligned, mm_per_px)


def _outlines(probability: Floats, crop: Crop, mm_per_px: float, threshold: float) -> list[Floats]:
    curves = without_specks([crop.to_source(curve) for curve in level_curves(probability, threshold)], mm_per_px)
    return [smoothed_around(resampled(curve, 400), 1) for curve in curves]

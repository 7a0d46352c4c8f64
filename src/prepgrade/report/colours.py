"""Colour scales, shared by the maps, their legends and the 3D view."""

from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.scoring.rubric import Rubric

TOOTH = (236, 229, 214)
SHALLOW, RIGHT, DEEP, DEEPEST = (250, 214, 130), (70, 175, 160), (214, 70, 60), (110, 20, 50)
UNDERCUT = (50, 95, 200)


@dataclass(frozen=True)
class Ramp:
    stops_mm: tuple[float, ...]
    colours: tuple[tuple[int, int, int], ...]
    ticks_mm: tuple[float, ...]

    def __call__(self, values_mm: Floats) -> Pixels:
        channels = [
            np.interp(np.nan_to_num(values_mm), self.stops_mm, channel) for channel in zip(*self.colours, strict=True)
        ]
        return np.stack(channels, axis=-1).astype(np.uint8)

    def percent(self, value_mm: float) -> float:
        return round(100 * (value_mm - self.stops_mm[0]) / (self.stops_mm[-1] - self.stops_mm[0]), 1)


def depth_ramp(rubric: Rubric) -> Ramp:
    low, high = rubric.depth.band_mm
    stops = (0, 0.9 * low, low, high, high + 0.15, high + 1)
    return Ramp(stops, (TOOTH, SHALLOW, RIGHT, RIGHT, DEEP, DEEPEST), (0, low, high, high + 1))


def deviation_ramp(rubric: Rubric) -> Ramp:
    within = rubric.comparison.tolerance_mm
    stops = tuple(within * step for step in (-3, -1.1, -0.9, 0.9, 1.1, 3))
    colours = ((20, 35, 110), UNDERCUT, RIGHT, RIGHT, DEEP, DEEPEST)
    return Ramp(stops, colours, (stops[0], -within, within, stops[-1]))

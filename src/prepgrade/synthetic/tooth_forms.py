"""Whole crowns as solids, to be set in a jaw. x runs distally, y buccally, and the crown's top is at z = 0."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from prepgrade.domain.arch import typical_width_mm
from prepgrade.domain.arrays import Floats
from prepgrade.synthetic.crown import Crown, procedural_crown
from prepgrade.synthetic.scan import uncut_solid
from prepgrade.synthetic.solids import rounded_intersection

VOXEL_MM = 0.25
CORNER_MM = np.array([-7.5, -7.5, -12.0], np.float32)
ACROSS = np.arange(-7.5, 7.4, VOXEL_MM, dtype=np.float32)
UP = np.arange(-12, 1.6, VOXEL_MM, dtype=np.float32)


@dataclass(frozen=True)
class ToothForm:
    """`solid` is indexed (z, y, x). `modes` moves each of the (n, 3) `landmarks` by one deviation of a shape model."""

    upper: bool
    position: int
    solid: Floats
    landmarks: Floats | None = None
    modes: Floats | None = None

    @cached_property
    def size_mm(self) -> Floats:
        """Width, thickness and height."""
        return np.asarray((np.ptp(np.argwhere(self.solid < 0), axis=0)[::-1] + 1) * VOXEL_MM)


def procedural_forms(rng: Generator) -> list[ToothForm]:
    """One for each position of each jaw."""
    return [_procedural(rng, upper, position) for upper in (False, True) for position in range(1, 8)]


def form_of(crown: Crown, upper: bool, position: int) -> ToothForm:
    solid = uncut_solid(crown, np.dstack(np.meshgrid(ACROSS, ACROSS)), UP[:, None, None])
    return ToothForm(upper, position, np.maximum(solid, -7.5 - UP[:, None, None]))


def _procedural(rng: Generator, upper: bool, position: int) -> ToothForm:
    if position > 3:
        cusps = 2 if position < 6 else 5 if position == 6 and not upper else 4
        return form_of(procedural_crown(rng, cusps), upper, position)
    x, y, depth = ACROSS, ACROSS[:, None], -UP[:, None, None]
    height, canine = rng.uniform(8.5, 10), position == 3
    down = np.clip(depth / height, 0, 1)
    half_width = typical_width_mm((10 if upper else 30) + position) / 2 * (1 - 0.5 * (down - 0.25) ** 2)
    half_thickness = 0.8 + (3.0 if canine or upper else 2.3) * np.sin(np.pi / 2 * down) ** (0.7 if canine else 1.1)
    shovel = (0 if canine else rng.uniform(0.1, 0.7)) * np.exp(-((x / 2) ** 2) - ((down - 0.4) / 0.25) ** 2) * (y < 0)
    squareness = (2.4 if canine else 4) - (0.4 if canine else 2) * down
    across = (y - 2.2 * (1 - down) + 0.06 * x**2) / (half_thickness - shovel)
    radius = (np.abs(x / half_width) ** squareness + np.abs(across) ** squareness) ** (1 / squareness)
    edge = (0.6 * np.hypot(x, 0.6) - 0.4 if canine else 0.02 * x**2) - depth
    solid = rounded_intersection((radius - 1) * np.minimum(half_thickness, 2), edge, 0.5)
    return ToothForm(upper, position, np.maximum(solid, depth - height).astype(np.float32))

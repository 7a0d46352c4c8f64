"""Lay one set of outlines over another that is the same cut, seen at another scale and turn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.geometry.outline import overall_axis, resampled

POINTS = 300
STEPS = 8


@dataclass(frozen=True)
class Overlay:
    """The (2, 3) map, and the gaps that it leaves, in the target's unit."""

    matrix: Floats
    mean_gap: float
    worst_gap: float


def lay_over(outlines: Sequence[Floats], target: Sequence[Floats]) -> Overlay:
    """Never mirrored: a camera does not turn a left tooth into a right one."""
    own, other = overall_axis(outlines), overall_axis(target)
    points, goal = (
        np.concatenate([resampled(curve, POINTS) @ [1, 1j] for curve in curves]) for curves in (outlines, target)
    )
    turn = (other.direction @ [1, 1j]) / (own.direction @ [1, 1j]) * other.length / own.length
    starts = [(way * turn, other.centre @ [1, 1j] - way * turn * (own.centre @ [1, 1j])) for way in (1, -1)]
    return min((_closest(points, goal, *start) for start in starts), key=lambda overlay: overlay.mean_gap)


def _closest(points: Floats, goal: Floats, turn: complex, shift: complex) -> Overlay:
    """Iterated closest points, as complex numbers, paired both ways so that the outline cannot shrink to fit."""
    for _ in range(STEPS):
        gaps = np.abs((points * turn + shift)[:, None] - goal)
        sources, targets = np.r_[points, points[gaps.argmin(axis=0)]], np.r_[goal[gaps.argmin(axis=1)], goal]
        turn, shift = np.linalg.lstsq(np.column_stack([sources, np.ones_like(sources)]), targets)[0]
    left = np.abs(sources * turn + shift - targets)
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return Overlay(matrix, float(left.mean()), float(left.max()))

"""Lay one set of outlines over another that is the same cut, seen at another scale and turn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import Observation
from prepgrade.geometry.outline import mean_width, overall_axis, resampled

POINTS = 300
STEPS = 8
# A photo's outline lies within about 0.05 mm of its own scan's, and another student's is further off somewhere.
SAME_CUT_MEAN_MM, SAME_CUT_WORST_MM = 0.09, 0.45
SAME_CROWN_SHARE = 0.08


@dataclass(frozen=True)
class Overlay:
    """The (2, 3) map, and the gaps that it leaves, in the target's unit."""

    matrix: Floats
    mean_gap: float
    worst_gap: float


def same_cut(outlines: Sequence[Floats], silhouette: Floats, scan: Observation) -> Floats | None:
    """The (2, 3) map from a photo's outlines onto a scan's, or None if they are not of one preparation."""
    laid = lay_over(outlines, scan.outlines)
    crown_error = abs(mean_width(silhouette) * np.linalg.norm(laid.matrix[:, 0]) / mean_width(scan.silhouette) - 1)
    fits = laid.mean_gap < SAME_CUT_MEAN_MM and laid.worst_gap < SAME_CUT_WORST_MM and crown_error < SAME_CROWN_SHARE
    return laid.matrix if fits else None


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

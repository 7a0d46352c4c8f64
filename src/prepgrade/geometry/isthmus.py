"""Isthmus widths: the largest disc that can slide along each half of an outline."""

from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats, Mask
from prepgrade.geometry.outline import LongAxis, filled
from prepgrade.geometry.regions import clearance, labelled

CELLS_ALONG = 640
END_SHARE = 0.15
BORDER = 2


@dataclass(frozen=True)
class Isthmus:
    """One half's tightest disc, and the line along which its centre slides.

    A centre that must come within 15% of the end caps `width` at 30% of the outline's length. `full_width` has no such
    cap, since there the disc's rim need only come that near. It equals `width` unless the cap applies.
    """

    width: float
    full_width: float
    centre: Floats
    path: Floats


def isthmuses(outline: Floats, axis: LongAxis) -> tuple[Isthmus, Isthmus]:
    """For the half at the start of the long axis, then the half at its end."""
    cell = axis.length / CELLS_ALONG
    framed = axis.to_frame(outline)
    corner = framed.min(axis=0) - BORDER * cell
    cells = (framed - corner) / cell
    inside = filled([cells], (int(cells[:, 1].max()) + BORDER + 1, CELLS_ALONG + 2 * BORDER + 1))
    room = clearance(inside) - 0.5  # to the outline, not to the centre of a cell beyond it
    middle, reach = BORDER + CELLS_ALONG // 2, round((0.5 - END_SHARE) * CELLS_ALONG)

    def half(direction: int) -> Isthmus:
        radius, full_radius, rows, tightest = _slide(room[:, middle::direction], reach)
        path = np.column_stack([middle + direction * np.arange(len(rows)), rows])
        path = axis.from_frame(path * cell + corner)
        return Isthmus(2 * radius * cell, 2 * full_radius * cell, path[tightest], path[::8])

    return half(-1), half(1)


def _slide(room: Floats, reach: int) -> tuple[float, float, Floats, int]:
    """From column 0 to column `reach`: both radii, the centre's row in each column, and the tightest column."""
    columns = np.arange(room.shape[1])
    radius, track = _widest_track(room, np.broadcast_to(columns >= reach, room.shape))
    along = np.where(track, room, 0)[:, : reach + 1]
    tightest = int(along.max(axis=0).argmin())
    capped = radius > 0.8 * END_SHARE * CELLS_ALONG
    full_radius = _widest_track(room, columns + room >= reach + 0.1 * CELLS_ALONG)[0] if capped else radius
    return radius, max(radius, full_radius), along.argmax(axis=0), tightest


def _widest_track(room: Floats, goal: Mask) -> tuple[float, Mask]:
    """The most room with which column 0 is still joined to the goal, and the cells that join them."""
    low, high = 0.5, float(min(room[:, 0].max(), room[goal].max())) + 0.01
    while high - low > 0.1:
        trial = (low + high) / 2
        low, high = (trial, high) if _joining(room >= trial, goal).any() else (low, trial)
    return low, _joining(room >= low, goal)


def _joining(free: Mask, goal: Mask) -> Mask:
    regions = labelled(free)
    joined = np.zeros(free.shape, bool)
    for start in np.unique(regions[free[:, 0], 0]):
        region = regions == start
        if (region & goal).any():
            joined |= region
    return joined

"""The crease that runs round a crown, where it meets its gum and its neighbours."""

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Ints, Mask
from prepgrade.geometry import regions
from prepgrade.geometry.outline import filled

SPOKES = 60
NEAREST_MM, FURTHEST_MM = 2.5, 10.0
SHARP_DEG = 25.0
# What a sharp crease costs to follow, where none costs 1 more. Of two rings, that prefers the inner.
LEAST_COST = 0.5
CLOSED_SHARE, LEAST_RISE_MM = 0.75, 0.7
GREATEST_STEP_CELLS, STEP_COST = 3, 0.03


def within_crease(heights_mm: Floats, cell_mm: float) -> Mask | None:
    """Around the middle of a view. None if no crease closes round something that stands above it."""
    radii = np.arange(NEAREST_MM / cell_mm, FURTHEST_MM / cell_mm)
    spokes = np.exp(2j * np.pi * np.arange(SPOKES) / SPOKES)[:, None] * radii + (1 + 1j) * (len(heights_mm) // 2)
    along = cv2.remap(heights_mm, spokes.real.astype(np.float32), spokes.imag.astype(np.float32), cv2.INTER_LINEAR)
    slopes_deg = np.degrees(np.arctan(np.diff(along) / cell_mm))
    bends_deg = np.pad(slopes_deg[:, 3:] - slopes_deg[:, :-3], ((0, 0), (2, 2)))
    sharpness = np.clip(bends_deg / SHARP_DEG, 0, 1)
    ring = np.arange(SPOKES), _cheapest_ring((1 + LEAST_COST - sharpness) * radii * cell_mm)
    # One that runs near the middle has followed a fissure or the cut.
    if sharpness[ring].mean() < CLOSED_SHARE or radii[ring[1]].min() * cell_mm < NEAREST_MM + 0.5:
        return None
    within = regions.convex(filled([np.column_stack([spokes[ring].real, spokes[ring].imag])], heights_mm.shape))
    return within if np.median(heights_mm[within]) - np.median(along[ring]) > LEAST_RISE_MM else None


def _cheapest_ring(costs: Floats) -> Ints:
    """A column for each row. It is the middle of a path twice round, whose ends are free."""
    count, width = costs.shape
    moves = np.abs(np.arange(width)[:, None] - np.arange(width))
    moving = np.where(moves <= GREATEST_STEP_CELLS, STEP_COST * moves**2, np.inf)
    best, choices = np.zeros(width), []
    for row in np.vstack([costs, costs]):
        totals = best + moving
        choices.append(totals.argmin(axis=1))
        best = totals.min(axis=1) + row
    path = [int(best.argmin())]
    for choice in choices[:0:-1]:
        path.append(int(choice[path[-1]]))
    return np.roll(path[::-1][count // 2 : count // 2 + count], count // 2)

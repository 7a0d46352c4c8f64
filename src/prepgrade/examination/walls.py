"""The walls and the margin: their lean, undercuts, and what is left of the marginal ridges."""

from collections.abc import Sequence

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import Wall
from prepgrade.geometry.outline import LongAxis, distances_to, perimeter, resampled, smoothed_around

FACING_ACROSS = np.cos(np.radians(37))
# Anything shallower or shorter than this is within a scanner's noise.
LEAST_UNDERCUT_MM, LEAST_UNDERCUT_LENGTH_MM = 0.08, 0.5
TREMOR_MM = 0.35
END_SHARE = 0.2


def wall_angles_deg(wall: Wall, axis: LongAxis) -> list[float] | None:
    """The median lean of the two long walls: the one on the axis's negative side, then the other."""
    facing = wall.outward @ axis.across
    leans = [wall.lean_deg[(side * facing > FACING_ACROSS) & np.isfinite(wall.lean_deg)] for side in (-1, 1)]
    return [float(np.median(lean)) for lean in leans] if min(map(len, leans)) >= 10 else None


def undercut_mm(wall: Wall) -> float:
    """The furthest that the wall runs under its margin along a stretch of it."""
    stretch = round(LEAST_UNDERCUT_LENGTH_MM / perimeter(wall.margin_mm) * len(wall.margin_mm))
    deepest = float(np.min([np.roll(wall.undercut_mm, step) for step in range(stretch + 1)], axis=0).max())
    return deepest if deepest >= LEAST_UNDERCUT_MM else 0.0


def outline_roughness_mm(outline: Floats) -> float:
    """The median size of the outline's ripples. Smoothing the residue again keeps true curves out of it."""
    points = resampled(outline, 512)
    sigma = TREMOR_MM / perimeter(outline) * len(points)
    ripples = points - smoothed_around(points, sigma)
    return float(np.median(np.linalg.norm(ripples - smoothed_around(ripples, sigma), axis=1)))


def marginal_ridges(
    outlines: Sequence[Floats], silhouette: Floats, axis: LongAxis, walls: Sequence[Wall] = ()
) -> list[float]:
    """The least plan distance from each end fifth to the crown's silhouette; 0 where the cut runs out there."""
    points = np.vstack(outlines)
    is_open = np.concatenate([wall.is_open for wall in walls]) if walls else np.zeros(len(points), bool)
    shares = axis.share(points)
    return [
        0.0 if is_open[end].sum() >= 10 else max(0.0, float(-distances_to(points[end], silhouette).max()))
        for end in (shares <= END_SHARE, shares >= 1 - END_SHARE)
    ]

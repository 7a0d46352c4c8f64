"""An observation as a person has corrected it. They draw in a photo's pixels, or in the cells of a scan's relief."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial import KDTree

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import NOMINAL_CROWN_MM, PhotoObservation, ScanObservation, Wall
from prepgrade.domain.reasons import SetupError
from prepgrade.geometry.outline import area, distances_to, mean_width, resampled, without_specks

Seen: TypeAlias = PhotoObservation | ScanObservation
HAND_ERROR_MM = 0.03  # even a careful hand is off by about this much
POINTS = 400
# A person who has seen the margin settles every doubt but these.
STILL_DOUBTFUL = ("ridge_broken", "photo_tilted", "tooth_cut_off", "scan_has_holes", "cut_leans", "number_doubtful")


def as_drawn(seen: Seen, points: Floats) -> Floats:
    return seen.relief.to_cells(points) if isinstance(seen, ScanObservation) else points


def redrawn(seen: Seen, outlines: Sequence[Floats], cusps: Floats | None) -> Seen:
    if isinstance(seen, ScanObservation):
        outlines = list(map(seen.relief.to_plan, outlines))
        cusps = None if cusps is None else seen.relief.to_plan(cusps)
    drawn: list[Floats] = sorted(outlines, key=area, reverse=True)
    crown = mean_width(seen.silhouette)
    on_the_crown = distances_to(np.vstack([*drawn, *([] if cusps is None else [cusps])]), seen.silhouette) < 0.1 * crown
    if not on_the_crown.all() or len(without_specks(drawn, NOMINAL_CROWN_MM / crown)) < len(drawn):
        raise SetupError("Each outline and cusp must lie on the crown, and an outline must enclose more than a speck.")
    changes: dict[str, Any] = {} if cusps is None else {"tips": cusps, "cusp_centres": cusps}
    changes["doubts"] = tuple(doubt for doubt in seen.doubts if doubt.code in STILL_DOUBTFUL)
    changes["outlines"] = tuple(resampled(outline, POINTS) for outline in drawn)
    if isinstance(seen, PhotoObservation):
        return replace(seen, margin_error_mm=HAND_ERROR_MM, **changes)
    return replace(seen, walls=tuple(_moved_wall(seen, outline) for outline in changes["outlines"]), **changes)


def _moved_wall(seen: ScanObservation, outline: Floats) -> Wall:
    """Each point keeps the wall that was traced nearest to it, and rises or falls with the surface beside it."""
    traced = Wall(*(np.concatenate(parts) for parts in zip(*(vars(wall).values() for wall in seen.walls), strict=True)))
    nearest = KDTree(traced.margin_mm[:, :2]).query(outline)[1]
    wall = Wall(*(part[nearest] for part in vars(traced).values()))
    before, after = (seen.relief.at(points + 0.25 * wall.outward) for points in (wall.margin_mm[:, :2], outline))
    is_moved = np.linalg.norm(outline - wall.margin_mm[:, :2], axis=1) > 0.05
    return replace(
        wall, margin_mm=np.column_stack([outline, wall.margin_mm[:, 2] + is_moved * np.nan_to_num(after - before)])
    )

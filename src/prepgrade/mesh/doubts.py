"""What in a scan makes its measurements doubtful."""

from collections.abc import Iterator, Sequence

import numpy as np

from prepgrade.domain.observation import Wall
from prepgrade.domain.reasons import Reason
from prepgrade.geometry import regions
from prepgrade.geometry.outline import steps
from prepgrade.mesh.crown import Crown

OPEN_STRETCH_MM = 0.5
GREATEST_GAP_MM2 = 0.3
LEAST_WALL_MM = 0.3
GREATEST_LEAN_DEG = 22.0
UNWALLED_STRETCH_MM = 1.0
LEAST_TIP_INSET_MM = 0.25
# No Class I reaches this far under the cusp tips. A ray that does has gone through a hole in the mesh.
BOTTOMLESS_MM = 7.5


def runs_out(walls: Sequence[Wall]) -> bool:
    return any(steps(wall.margin_mm)[wall.is_open].sum() > OPEN_STRETCH_MM for wall in walls)


def scan_doubts(crown: Crown, walls: Sequence[Wall]) -> Iterator[Reason]:
    if runs_out(walls):
        yield Reason(
            "ridge_broken",
            "The cut runs out through the side of the tooth, as in a Class II or a Class I whose marginal ridge is "
            "broken. The score is for a closed Class I, so an instructor should judge this one.",
        )
    elif any(_unscanned_mm2(crown, wall) > GREATEST_GAP_MM2 for wall in walls):
        yield Reason("scan_has_holes", "Part of the cavity's floor is missing from the scan. Scan it again.")
    elif any(steps(wall.margin_mm)[wall.height_mm < LEAST_WALL_MM].sum() > UNWALLED_STRETCH_MM for wall in walls):
        yield Reason("margin_unclear", "The cut is so shallow that its margin is hard to place. Check the outline.")
    elif walls and len(crown.tips_mm) < 4 and _floor_lean_deg(crown, walls[0]) > GREATEST_LEAN_DEG:
        yield Reason("cut_leans", "The floor leans far from the cusps' plane, so its depth and outline are uncertain.")
    elif walls and _least_tip_inset_mm(crown) < LEAST_TIP_INSET_MM:
        yield Reason(
            "cusps_unclear", "A cusp's tip is at the crown's very edge. Check that the whole crown was scanned."
        )


def several_prepared(others: int) -> Iterator[Reason]:
    if others:
        message = f"The scan holds {others + 1} prepared teeth, and the largest cut was measured. Scan one at a time."
        yield Reason("several_preparations", message)


def _least_tip_inset_mm(crown: Crown) -> float:
    """A summit at the edge is a piece of a neighbour, or a cusp that the scan cut through."""
    inset = crown.view.with_heights(regions.clearance(crown.cells) * crown.view.cell_mm)
    return float(np.nan_to_num(inset.at(crown.tips_mm[:, :2])).min())


def _floor_lean_deg(crown: Crown, wall: Wall) -> float:
    """By the median slope, which steps and pits do not move."""
    view = crown.view
    inner = regions.clearance(view.inside(wall.margin_mm))
    slopes = np.nan_to_num(np.gradient(view.heights_mm, view.cell_mm))[:, inner >= 0.4 * inner.max()]
    return float(np.degrees(np.arctan(np.hypot(*np.median(slopes, axis=1)))))


def _unscanned_mm2(crown: Crown, wall: Wall) -> float:
    view = crown.view
    missing = ~(view.heights_mm > -BOTTOMLESS_MM) & view.inside(wall.margin_mm)
    return float(regions.opened(missing, 1).sum() * view.cell_mm**2)

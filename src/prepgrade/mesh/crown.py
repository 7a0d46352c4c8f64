"""The crown around a hollow: its extent, its cusps and its occlusal plane."""

from dataclasses import dataclass

import numpy as np
import skimage

from prepgrade.domain.arrays import Floats, Mask
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.pose import Pose
from prepgrade.domain.scan import Scan
from prepgrade.geometry import regions
from prepgrade.geometry.outline import mean_width, traced
from prepgrade.mesh.creases import within_crease
from prepgrade.mesh.cusps import find_tips, levelled, occlusal_normal
from prepgrade.mesh.surface import Surface

SEARCH_REACH_MM, SEARCH_CELL_MM = 12.0, 0.15
FINE_CELL_MM = 0.05
# A crown is widest within this depth under its tips. The shallower levels serve where gum or a block stands high.
CROWN_DEPTHS_MM = (5.5, 4.2, 3.2, 2.4)
# A molar is 8 to 15 mm across. Premolars are allowed for below that.
LEAST_WIDTH_MM, GREATEST_WIDTH_MM = 7.0, 15.0
LEAST_SLIVER_MM2 = 1.5
LEVEL_ENOUGH_DEG = 0.05


@dataclass(frozen=True)
class Crown:
    """A view along the occlusal plane's normal, the cells that are this crown, and its (n, 3) cusp tips."""

    pose: Pose
    view: HeightMap
    cells: Mask
    tips_mm: Floats


def find_crown(surface: Surface, hollow: Pose) -> Crown | None:
    """None if no cusped crown of a tooth's size surrounds the hollow."""
    crown = _levelled_from(surface, hollow)
    if crown is None or len(crown.tips_mm) >= 4:
        return crown
    # From one side, a molar's far cusps have no summits, and its near ones cannot say how far it is tilted.
    rested = _levelled_from(surface, _resting_pose(crown))
    return rested if rested and len(rested.tips_mm) > len(crown.tips_mm) else crown


def _resting_pose(crown: Crown) -> Pose:
    """Along the normal of the plane that the crown would rest on: the lowest, over its middle, that clears it all."""
    points = np.dstack([*crown.view.grid(), crown.view.heights_mm])[crown.cells & np.isfinite(crown.view.heights_mm)][
        ::3
    ]
    middle = points.mean(axis=0)
    slopes = np.linspace(-0.9, 0.9, 31, dtype=np.float32)
    normals = np.dstack([*np.meshgrid(slopes, slopes), np.ones((31, 31), np.float32)]).reshape(-1, 3)
    up = normals[(normals @ (points - middle).T).max(axis=1).argmin()]
    return Pose.facing(crown.pose.to_scan(middle), up @ crown.pose.axes, crown.pose.axes[0])


def _levelled_from(surface: Surface, pose: Pose) -> Crown | None:
    crown: Crown | None = None
    for _ in range(6):
        crown = _look(surface, pose, SEARCH_REACH_MM, SEARCH_CELL_MM)
        if crown is None:
            return None
        pose = levelled(pose, crown.view, crown.tips_mm)
        if _tilt_deg(crown) < 1:
            break
    return crown


def settled(surface: Surface, rough: Crown) -> Crown:
    """The crown seen finely and dead level. Tips move as the view tilts, so plane and tips are found in turn."""
    crown = rough
    spread = rough.view.to_plan(np.argwhere(rough.cells)[:, ::-1]) - rough.tips_mm[:, :2].mean(axis=0)
    reach_mm = float(np.linalg.norm(spread, axis=1).max())
    for step in range(4):
        pose = levelled(crown.pose, crown.view, crown.tips_mm)
        # With the grid laid toward the outermost tip, every pose of a scan gives the same cells.
        offsets = crown.pose.to_scan(crown.tips_mm) - pose.origin_mm
        pose = Pose.facing(pose.origin_mm, pose.up, max(offsets, key=lambda offset: float(offset @ offset)))
        view = surface.view(pose, reach_mm + 0.6, FINE_CELL_MM)
        cells = _carried(rough, pose, view)
        tips = find_tips(view, cells)
        crown = Crown(pose, view, cells, tips if len(tips) > 1 else pose.to_plan(rough.pose.to_scan(rough.tips_mm)))
        if step and _tilt_deg(crown) < LEVEL_ENOUGH_DEG:
            break
    return crown


def crown_mesh(surface: Surface, crown: Crown) -> Scan:
    """The crown's own faces, in plan coordinates."""
    centres = crown.pose.to_plan(surface.centres_mm)
    rows, columns = np.round(crown.view.to_cells(centres)).astype(int).clip(0, len(crown.cells) - 1).T[::-1]
    kept = regions.grown(crown.cells, 3)[rows, columns] & (np.abs(centres[:, 2]) < CROWN_DEPTHS_MM[0] + 1.5)
    faces = surface.faces[kept, ::-1]  # the plan frame is left-handed
    used = np.zeros(len(surface.vertices_mm), bool)
    used[faces] = True
    vertices = crown.pose.to_plan(surface.vertices_mm[used]).astype(np.float32)
    return Scan(vertices, (np.cumsum(used, dtype=np.int32) - 1)[faces])


def _tilt_deg(crown: Crown) -> float:
    return float(np.degrees(np.arccos(min(1.0, occlusal_normal(crown.view, crown.tips_mm)[2]))))


def _look(surface: Surface, pose: Pose, reach_mm: float, cell_mm: float) -> Crown | None:
    view = surface.view(pose, reach_mm, cell_mm)
    cells = _crown_cells(view)
    if cells is None:
        return None
    tips = find_tips(view, cells)
    return Crown(pose, view, cells, tips) if len(tips) else None


def _crown_cells(view: HeightMap) -> Mask | None:
    heights = np.nan_to_num(view.heights_mm, nan=-99)
    top = heights[np.hypot(*view.grid()) < 4.5].max()
    middle = (len(heights) // 2,) * 2
    for depth in CROWN_DEPTHS_MM:
        standing = regions.without_holes(heights > max(top - depth, -90))
        bodies = regions.split_at_necks(_with_notches_closed(standing, view.cell_mm))
        if bodies[middle] == 0:
            continue
        cells = _parted_in_valleys(bodies, heights, view.cell_mm) == bodies[middle]
        cells = _trimmed(cells, np.maximum(heights, top - depth), view.cell_mm)
        cut_off = cells[[0, -1]].any() or cells[:, [0, -1]].any()
        if not cut_off and _has_a_crowns_width(cells, view.cell_mm):
            return np.asarray(cells)
    return None


def _trimmed(cells: Mask, heights: Floats, cell_mm: float) -> Mask:
    """Less high gum, and slivers of neighbours too thin to make a neck."""
    own = within_crease(heights, cell_mm)
    if own is None or np.sum(cells & ~regions.grown(own, 2)) * cell_mm**2 < LEAST_SLIVER_MM2:
        return cells
    return cells & own if cells[regions.clearance(own) > 3].all() and _has_a_crowns_width(own, cell_mm) else cells


def _has_a_crowns_width(cells: Mask, cell_mm: float) -> bool:
    return any(LEAST_WIDTH_MM < mean_width(edge) * cell_mm < GREATEST_WIDTH_MM for edge in traced(cells))


def _with_notches_closed(standing: Mask, cell_mm: float) -> Mask:
    """A deep cut through both ridges would otherwise part the crown in two, or seem to be a neck."""
    closed = ~regions.opened(~standing, 1.6 / cell_mm)
    rows, columns = np.indices(standing.shape) - len(standing) // 2
    return regions.without_holes(standing | (closed & (np.hypot(rows, columns) < 4 / cell_mm)))


def _parted_in_valleys(bodies: Floats, heights: Floats, cell_mm: float) -> Floats:
    """Move the borders between neighbours into the embrasures."""
    if bodies.max() == 1:
        return bodies
    cores = sum(number * (regions.clearance(bodies == number) > 1 / cell_mm) for number in range(1, bodies.max() + 1))
    return np.asarray(skimage.segmentation.watershed(-heights, cores, mask=bodies > 0))


def _carried(rough: Crown, pose: Pose, view: HeightMap) -> Mask:
    """The cells of a fine view that belong to a crown found in a coarse one."""
    floor = min(np.nanmin(rough.view.heights_mm[rough.cells & (regions.clearance(rough.cells) < 2)]), -2.0)
    floor = max(floor, rough.tips_mm[:, 2].mean() - CROWN_DEPTHS_MM[0]) - rough.tips_mm[:, 2].mean()
    points = np.dstack([*view.grid(), np.nan_to_num(view.heights_mm)])
    there = rough.pose.to_plan(pose.to_scan(points))
    gap_cells = rough.view.with_heights(regions.clearance(~rough.cells)).at(there)
    return regions.without_holes((gap_cells < 1.5) & (view.heights_mm > floor))

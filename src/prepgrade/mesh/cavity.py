"""Which cells of a level view were cut."""

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Mask
from prepgrade.domain.height_map import HeightMap
from prepgrade.geometry import regions
from prepgrade.geometry.outline import filled, traced, without_specks
from prepgrade.mesh.crown import Crown
from prepgrade.mesh.surface import Surface

# Cusps slope at up to about 50 degrees, and even a badly flared wall at more than 60.
WALL_SLOPE = np.tan(np.radians(58))
SHEER_SLOPE = np.tan(np.radians(72))
LEAST_WALL_MM = 0.3
# No bur is narrower than this, and no fissure has a floor as wide.
LEAST_FLOOR_WIDTH_MM = 0.36
LEAST_INSET_MM = 2.0
UNDERCUT_REACH_MM = 1.2


def rough_outlines(crown: Crown) -> list[Floats]:
    """The cuts' outlines to about a cell, in millimetres, largest first."""
    view, cell = crown.view, crown.view.cell_mm
    within = regions.convex(crown.cells)
    heights = np.where(within, view.heights_mm, np.nan)
    slopes = _slopes(heights, cell)
    depth = np.maximum(_walled_depth(heights, cell), _walled_depth(heights.T, cell).T)
    sunk = depth > LEAST_WALL_MM / 2
    level = regions.without_holes(sunk & (slopes < WALL_SLOPE))
    bur = LEAST_FLOOR_WIDTH_MM / 2 / cell
    # A groove down the side of the crown has walls too.
    on_table = regions.clearance(within) > LEAST_INSET_MM / cell
    floor = regions.touching(
        regions.opened(level, bur), regions.opened(level & (depth > LEAST_WALL_MM), bur) & on_table
    )
    if not floor.any():
        return []
    return without_specks([view.to_plan(edge) for edge in traced(_out_to_margin(floor, sunk, heights, cell))])


def hidden_hollows(surface: Surface, crown: Crown, outlines: list[Floats]) -> HeightMap:
    """Under each cell near a cut, the height of the hollow between an overhang and the floor."""
    view, down = crown.view, -crown.pose.up
    cut = filled([view.to_cells(outline) for outline in outlines], view.heights_mm.shape)
    near = regions.grown(cut, UNDERCUT_REACH_MM / view.cell_mm) & np.isfinite(view.heights_mm)
    hidden = np.zeros_like(view.heights_mm)
    if near.any():
        tops = crown.pose.to_scan(np.dstack([*view.grid(), view.heights_mm - 1e-3])[near])
        roof = surface.cast(tops, down)
        floor = surface.cast(tops + (np.nan_to_num(roof.distance_mm)[:, None] + 1e-3) * down, down)
        bottom = view.heights_mm[near] - roof.distance_mm - floor.distance_mm
        facing = (surface.normals[roof.face] @ down > 0) & (surface.normals[floor.face] @ down < 0)
        hidden[near] = np.where(facing & (bottom > np.nanmin(view.heights_mm[cut]) - 0.5), floor.distance_mm, 0)
    return view.with_heights(hidden)


def _slopes(heights: Floats, cell_mm: float) -> Floats:
    along_x, along_y = (cv2.Sobel(heights, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    return np.asarray(np.nan_to_num(np.hypot(along_x, along_y) / (8 * cell_mm), nan=99))


def _walled_depth(heights: Floats, cell_mm: float) -> Floats:
    """How deep water would lie along each row, if only the steep steps were there to hold it."""
    rises = np.nan_to_num(np.diff(heights, axis=1, prepend=np.nan))
    stairs = np.cumsum(rises * (np.abs(rises) > WALL_SLOPE * cell_mm), axis=1)
    from_left, from_right = np.maximum.accumulate(stairs, axis=1), np.maximum.accumulate(stairs[:, ::-1], axis=1)
    return np.asarray(np.minimum(from_left, from_right[:, ::-1]) - stairs)


def _out_to_margin(floor: Mask, sunk: Mask, heights: Floats, cell_mm: float) -> Mask:
    """From the floor, over any ledge, to the top of the walls."""
    bur = LEAST_FLOOR_WIDTH_MM / 2 / cell_mm
    pit = regions.touching(regions.opened(regions.without_holes(sunk), bur) | floor, floor)
    near = regions.grown(pit, 0.7 / cell_mm)

    def under(slope: float, radius_mm: float) -> Mask:
        walls = (_overhang(heights, slope * cell_mm) > 0.04) & near
        return regions.opened(regions.without_holes(floor | walls), radius_mm / cell_mm)

    # A steep fissure that the cut runs into is as steep as a flared wall, but narrower.
    return regions.touching(regions.without_holes(under(SHEER_SLOPE, 0.25) | under(WALL_SLOPE, 0.55)), floor)


def _overhang(heights: Floats, fall_per_cell_mm: float) -> Floats:
    """How far each cell lies under a cone that is hung from any other."""
    hung = np.pad(np.nan_to_num(heights, nan=-99), 16, constant_values=-99)
    for step in (16, 8, 4, 2, 1):
        for shift in ((0, step), (step, 0), (step, step), (step, -step)):
            higher = np.maximum(np.roll(hung, shift, (0, 1)), np.roll(hung, np.negative(shift), (0, 1)))
            hung = np.maximum(hung, higher - float(fall_per_cell_mm * np.hypot(*shift)))
    return np.asarray(hung[16:-16, 16:-16] - heights)

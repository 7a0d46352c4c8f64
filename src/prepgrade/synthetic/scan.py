"""Generated teeth as meshes, with the undercuts and rounded edges that a scanner would record."""

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt
from skimage.measure import find_contours, marching_cubes

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur
from prepgrade.domain.scan import Scan
from prepgrade.synthetic.cavity import Cavity
from prepgrade.synthetic.crown import BLANK, CELL_MM, REACH_MM, Crown
from prepgrade.synthetic.solids import rounded_intersection

CROWN_HEIGHT_MM = 6.5
SCANNER_ROUNDING_MM = 0.08


def tooth_scan(crown: Crown, cavity: Cavity | None = None, voxel_mm: float = 0.12) -> Scan:
    """An open shell in millimetres, with the occlusal toward +z. Its x and -y are the crown's plan."""
    steps = np.arange(-REACH_MM, REACH_MM - CELL_MM, voxel_mm, dtype=np.float32)
    points = np.dstack(np.meshgrid(steps, steps))
    z = np.arange(-CROWN_HEIGHT_MM, 1.0, voxel_mm, dtype=np.float32)[:, None, None]
    solid = uncut_solid(crown, points, z)
    if cavity:
        rounding = max(SCANNER_ROUNDING_MM, cavity.plan.margin_rounding_mm)
        solid = rounded_intersection(solid, -_cut(crown, cavity, points, z), rounding)
    cells, faces, _, _ = marching_cubes(solid, 0, spacing=(voxel_mm,) * 3, allow_degenerate=False)
    return Scan((cells[:, ::-1] - [REACH_MM, REACH_MM, CROWN_HEIGHT_MM]) * [1, -1, 1], faces)


def true_outlines(cavity: Cavity) -> list[Floats]:
    """The margins in the crown's plan, longest first."""
    curves = sorted(find_contours(cavity.distance.heights_mm, 0), key=len, reverse=True)
    return [BLANK.to_plan(curve[:-1, ::-1]) for curve in curves]


def uncut_solid(crown: Crown, points: Floats, z: Floats) -> Floats:
    """About the signed distance to the crown, on a (z, y, x) grid."""
    missing = np.isnan(crown.surface.heights_mm)
    gap, nearest = distance_transform_edt(missing, return_indices=True)
    heights = crown.surface.heights_mm[tuple(nearest)]
    outside = blur((gap - distance_transform_edt(~missing)) * CELL_MM, 2)
    steepness = np.sqrt(1 + blur(np.hypot(*np.gradient(blur(heights, 1), CELL_MM)) ** 2, 3))
    top, side, scale = (BLANK.with_heights(part).at(points) for part in (heights, outside, steepness))
    neck = 0.15 * np.maximum(-4.5 - z, 0) ** 2
    return rounded_intersection((z - top) / scale, side + neck, 0.1)


def _cut(crown: Crown, cavity: Cavity, points: Floats, z: Floats) -> Floats:
    distance = cavity.distance.at(points)
    outward = np.dstack([cv2.Sobel(distance, cv2.CV_32F, *order) for order in ((1, 0), (0, 1))])
    outward = outward / np.maximum(np.linalg.norm(outward, axis=2, keepdims=True), 1e-6)
    margin_height = np.nan_to_num(crown.surface.at(points - distance[..., None] * outward), nan=-3)
    wall = distance + np.maximum(margin_height - z, -0.3) * cavity.wall_tangent
    floor = np.nan_to_num(cavity.floor.at(points))
    return rounded_intersection(wall, floor - z, cavity.plan.floor_rounding_mm)

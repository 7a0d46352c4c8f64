"""Cusp tips, and the occlusal plane through them."""

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Mask
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.pose import Pose
from prepgrade.geometry import regions

SMOOTHING_MM = 0.1
LEAST_PROMINENCE_MM, WORN_PROMINENCE_MM = 0.12, 0.02
LEAST_SPACING_MM = 2.0
GREATEST_DROP_MM = 2.5
# Marginal ridges lie well under the cusps beside them; a true fifth cusp comes near to their plane.
FIFTH_CUSP_DROP_MM = 0.75
TIP_FIT_RADIUS_MM = 0.3
MOST_CUSPS = 5
SIDEWAYS_STEP = 1.5  # tips slide uphill as the view tilts, which hides part of the tilt
PREMOLAR_WIDTH_MM, PREMOLAR_RIDGE_DROP_MM = 8.8, 0.5
CUSP_REGION_DEPTH_MM = 0.8


def find_tips(view: HeightMap, crown: Mask) -> Floats:
    """(n, 3) tips of a crown's cusps, highest first. Its width says whether to look for two or for four or five."""
    tips = find_summits(view, crown)
    if regions.clearance(crown).max() * view.cell_mm > PREMOLAR_WIDTH_MM / 2:
        return tips if len(tips) >= 4 else find_summits(view, crown, WORN_PROMINENCE_MM)[:4]
    tips = np.asarray(tips[tips[:, 2] > tips[:2, 2].min(initial=np.inf) - PREMOLAR_RIDGE_DROP_MM])
    if len(tips) != 3:
        return tips
    # Of a premolar's three summits, the two that are furthest apart are its cusps.
    opposite_sides = np.linalg.norm(np.roll(tips, 1, axis=0) - np.roll(tips, 2, axis=0), axis=1)
    return np.delete(tips, opposite_sides.argmax(), axis=0)


def find_summits(view: HeightMap, crown: Mask, prominence_mm: float = LEAST_PROMINENCE_MM) -> Floats:
    """(n, 3) summits of the crown that stand clear of their surroundings, highest first."""
    heights = np.where(crown, np.nan_to_num(view.smoothed(SMOOTHING_MM), nan=-99), -99).astype(np.float32)
    window = np.ones((2 * round(0.4 / view.cell_mm) + 1,) * 2, np.uint8)
    peaks = np.argwhere((heights == cv2.dilate(heights, window)) & (heights > heights.max() - GREATEST_DROP_MM) & crown)
    tips: list[Floats] = []
    for row, column in peaks[np.argsort(-heights[tuple(peaks.T)])][:40]:
        place = view.to_plan(np.array([column, row]))
        apart = all(np.hypot(*(place - tip[:2])) > LEAST_SPACING_MM for tip in tips)
        if apart and _is_prominent(heights, int(row), int(column), prominence_mm):
            tips.append(_fit_summit(view, heights, int(row), int(column)))
    return _without_ridges(np.reshape(tips, (-1, 3)))


def _is_prominent(heights: Floats, row: int, column: int, prominence_mm: float) -> bool:
    peak = heights[row, column]
    near_top = (heights > peak - prominence_mm).astype(np.uint8)
    cv2.floodFill(near_top, None, (column, row), (2,))
    return bool(heights[near_top == 2].max() <= peak)


def _fit_summit(view: HeightMap, heights: Floats, row: int, column: int) -> Floats:
    """The top of a paraboloid through the cells around a peak."""
    reach = max(1, round(TIP_FIT_RADIUS_MM / view.cell_mm))
    patch = cv2.getRectSubPix(heights, (2 * reach + 1,) * 2, (column, row))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    used = (np.hypot(x, y) <= reach + 0.5) & (patch > heights[row, column] - 1)
    x, y = x[used], y[used]
    terms = np.column_stack([x * x / 2, x * y, y * y / 2, x, y, np.ones_like(x)])
    xx, xy, yy, *slope, _ = np.linalg.lstsq(terms, patch[used])[0]
    shift = np.clip(-np.linalg.lstsq([[xx, xy], [xy, yy]], slope)[0], -reach / 2, reach / 2)
    return np.append(view.to_plan(np.array([column, row]) + shift), heights[row, column])


def _without_ridges(tips: Floats) -> Floats:
    """Drop summits that lie too far under the plane of the others: marginal ridges and tubercles."""
    while len(tips) > 4:
        drops = [drop_below(np.delete(tips, index, axis=0), tip) for index, tip in enumerate(tips)]
        if len(tips) <= MOST_CUSPS and max(drops) < FIFTH_CUSP_DROP_MM:
            break
        tips = np.delete(tips, np.argmax(drops), axis=0)
    return tips


def cusp_centres(view: HeightMap, crown: Mask, tips: Floats) -> Floats:
    """The centre of the largest circle in each cusp's region: the top of the cusp, as far as it is nearest its tip."""
    x, y = view.grid()
    nearest = np.argmin([np.hypot(x - tip[0], y - tip[1]) for tip in tips.tolist()], axis=0)
    caps = (crown & (nearest == at) & (view.heights_mm > tip[2] - CUSP_REGION_DEPTH_MM) for at, tip in enumerate(tips))
    return view.to_plan(np.array([regions.inscribed_centre(cap) for cap in caps]))


def drop_below(tips: Floats, point: Floats) -> float:
    """How far a point lies under the least-squares plane through `tips`."""
    return float((tips.mean(axis=0) - point) @ plane_normal(tips))


def plane_normal(tips: Floats) -> Floats:
    """The upward normal of the least-squares plane. Two tips (a premolar's) settle only the tilt along their line."""
    centred = tips - tips.mean(axis=0)
    slope = np.linalg.lstsq(centred[:, :2], centred[:, 2], rcond=0.2)[0]
    normal = np.append(-slope, 1)
    return np.asarray(normal / np.linalg.norm(normal))


def occlusal_normal(view: HeightMap, tips: Floats) -> Floats:
    """Two tips leave the tilt about their line open. It is set so that the crown falls away alike on both sides."""
    normal = plane_normal(tips)
    if len(tips) != 2:
        return normal
    line = tips[1, :2] - tips[0, :2]
    sideways = np.array([-line[1], line[0]]) / np.linalg.norm(line)
    feet, steps = np.linspace(tips[0, :2], tips[1, :2], 15)[:, None], np.linspace(0.8, 2.2, 8)[:, None]
    slopes = (view.at(feet + steps * sideways) - view.at(feet - steps * sideways)) / (2 * steps.T)
    normal = normal - np.append(sideways, 0) * np.median(np.nan_to_num(slopes)) * SIDEWAYS_STEP
    return np.asarray(normal / np.linalg.norm(normal))


def levelled(pose: Pose, view: HeightMap, tips: Floats) -> Pose:
    """The pose whose plan is the occlusal plane of this view, centred among its tips."""
    return Pose.facing(pose.to_scan(tips.mean(axis=0)), occlusal_normal(view, tips) @ pose.axes, pose.axes[0])

"""Uncut molar crowns as height maps: made from nothing, or bent from a real one."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import HeightMap, blur
from prepgrade.synthetic.noise import smooth_noise, strokes, wander

CELL_MM = 0.05
REACH_MM = 7.5
SIDE = round(2 * REACH_MM / CELL_MM) + 1
BLANK = HeightMap(np.zeros((SIDE, SIDE), np.float32), np.full(2, -REACH_MM), CELL_MM)


@dataclass(frozen=True)
class Crown:
    """x runs mesiodistally, and the least-squares plane through the (n, 3) cusp tips is z = 0."""

    surface: HeightMap
    tips_mm: Floats


def procedural_crown(rng: Generator, cusps: int | None = None) -> Crown:
    """A molar of four or five cusps, or a premolar of two."""
    cusps = cusps or int(rng.choice([4, 5]))
    half_size = np.array([rng.uniform(3.4, 3.9) if cusps == 2 else rng.uniform(5.1, 6.1), rng.uniform(4.8, 5.6)])
    tips = _place_tips(rng, cusps, half_size)
    heights = _occlusal_table(rng, tips, half_size)
    heights = heights - _fissures(rng, tips) + 0.03 * rng.random() * smooth_noise(rng, heights.shape, 25)
    return _levelled(heights - _axial_fall(rng, tips, half_size), tips)


def warped_crown(rng: Generator, crown: Crown) -> Crown:
    """Another tooth of the same kind: stretched, bent, perhaps mirrored, with fissures of its own."""
    stretch = np.diag(rng.uniform(0.92, 1.1, 2) * rng.choice([-1, 1], 2)) + rng.normal(0, 0.04, (2, 2))
    bend = np.dstack([smooth_noise(rng, (SIDE, SIDE), 90) for _ in range(2)]) * rng.uniform(0.05, 0.25)
    sources = np.dstack(BLANK.grid()) @ stretch.astype(np.float32) + bend
    tips = crown.tips_mm[:, :2] @ np.linalg.inv(stretch)
    heights = crown.surface.at(sources) * rng.uniform(0.8, 1.35)
    return _levelled(heights - _fissures(rng, tips) * rng.uniform(0, 1), tips)


def _place_tips(rng: Generator, cusps: int, half_size: Floats) -> Floats:
    buccal = {2: [(0, 0.55)], 4: [(-0.45, 0.46), (0.44, 0.46)], 5: [(-0.52, 0.45), (0.18, 0.56), (0.68, 0.33)]}[cusps]
    lingual = [(0, -0.55)] if cusps == 2 else [(-0.47, -0.56), (0.45, -0.55)]
    lean = np.array([0, -rng.uniform(0, 0.1)])
    return np.asarray((np.vstack([np.array(buccal), lingual]) + lean + rng.normal(0, 0.045, (cusps, 2))) * half_size)


def _occlusal_table(rng: Generator, tips: Floats, half_size: Floats) -> Floats:
    """Rounded cones with a triangular ridge each, between two marginal ridges. Grooves form where they meet."""
    x, y = BLANK.grid()
    slope, bluntness = rng.uniform(0.5, 0.9), rng.uniform(0.5, 1.3)
    parts = []
    for tip_x, tip_y in tips.tolist():
        along, across = (x - tip_x) * rng.uniform(0.8, 1.15), y - tip_y
        cone = bluntness - np.sqrt(along**2 + across**2 + bluntness**2)
        off_ridge = (x * tip_y - y * tip_x * rng.uniform(0.4, 1)) / float(np.hypot(tip_x, tip_y))
        ridge = rng.uniform(0, 0.25) * np.exp(-((off_ridge / 0.7) ** 2)) * np.minimum(-cone, 1)
        parts.append(slope * cone + ridge + rng.normal(0, 0.1))
    for side in (-1, 1):
        from_crest = side * x - 0.8 * float(half_size[0]) + 0.07 * y**2
        ridge = -rng.uniform(0.9, 1.4) * slope / 0.7 - 0.7 * (np.sqrt(from_crest**2 + 0.4) - 0.63)
        parts.append(ridge - 0.06 * y**2)
    sharpness = rng.uniform(4, 14)
    return np.asarray(np.log(sum(np.exp(sharpness * np.maximum(part, -5)) for part in parts)) / sharpness)


def _axial_fall(rng: Generator, tips: Floats, half_size: Floats) -> Floats:
    """How far the surface rolls off toward the silhouette; NaN beyond it."""
    x, y = BLANK.grid()
    u, v = x / float(half_size[0]), y / float(half_size[1])
    u, v = u * (1 + rng.normal(0, 0.05) * v), v * (1 + rng.normal(0, 0.05) * u)
    squareness, angle = rng.uniform(2.1, 3.0), np.arctan2(y, x)
    radius = (np.abs(u) ** squareness + np.abs(v) ** squareness) ** (1 / squareness)
    lobes = sum(np.exp(14 * (np.cos(angle - float(np.arctan2(tip[1], tip[0]))) - 1)) for tip in tips)
    radius *= 1 - rng.uniform(0, 0.1) * (lobes - 0.5)
    shoulder = rng.uniform(0.64, 0.76) + 0.09 * np.cos(angle) ** 2 - rng.uniform(0, 0.08) * np.sin(angle)
    out = np.clip((radius - shoulder) / (1 - shoulder), 0, None)
    return np.where(out < 1, rng.uniform(1.8, 2.8) * (1 - np.sqrt(np.clip(1 - out**2, 0, 1))), np.nan)


def _fissures(rng: Generator, tips: Floats) -> Floats:
    """The depth of a central fissure and of the supplemental grooves that branch from it."""
    middle, reach = tips.mean(axis=0), max(float(np.ptp(tips[:, 0])) / 2, 1.5)
    central = middle + np.column_stack([np.linspace(-reach, reach, 7), rng.normal(0, 0.2, 7)]) * 1.1
    depth = strokes((SIDE, SIDE), [BLANK.to_cells(central)], rng.uniform(1.5, 4)) * rng.uniform(0, 0.3)
    for _ in range(2):
        starts = central[rng.integers(0, 7, rng.integers(2, 9))]
        lines = [wander(rng, start, rng.uniform(0, 2 * np.pi), rng.uniform(1, 3.2), 0.15) for start in starts]
        depth += strokes((SIDE, SIDE), list(map(BLANK.to_cells, lines)), rng.uniform(2, 6)) * rng.uniform(0, 0.22)
    return depth


def _levelled(heights: Floats, near_tips: Floats) -> Crown:
    x, y = BLANK.grid()
    for _ in range(3):
        smooth = blur(np.nan_to_num(heights, nan=-6), 2)
        tips = np.array([_summit_near(smooth, tip) for tip in near_tips])
        centre = tips.mean(axis=0)
        slope = np.linalg.lstsq(tips[:, :2] - centre[:2], tips[:, 2] - centre[2], rcond=0.2)[0]
        heights = (heights - centre[2] - slope[0] * (x - centre[0]) - slope[1] * (y - centre[1])).astype(np.float32)
    surface = BLANK.with_heights(heights)
    return Crown(surface, np.column_stack([tips[:, :2], surface.at(tips)]))


def _summit_near(heights: Floats, point_mm: Floats) -> Floats:
    column, row = np.round(BLANK.to_cells(point_mm)).astype(int).tolist()
    nearby = cv2.circle(np.zeros(heights.shape, np.uint8), (column, row), round(1 / CELL_MM), (1,), -1)
    _, height, _, place = cv2.minMaxLoc(heights, nearby)
    return np.append(BLANK.to_plan(np.array(place)), height)

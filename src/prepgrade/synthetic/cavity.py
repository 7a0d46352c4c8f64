"""Bur-cut cavities, from ideal to very poor."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import HeightMap, blur
from prepgrade.synthetic.crown import BLANK, CELL_MM, SIDE, Crown
from prepgrade.synthetic.noise import smooth_noise, wander

LEAST_CUT_MM = 0.3


@dataclass(frozen=True)
class CavityPlan:
    """What the student did. The defaults are a textbook Class I."""

    width_mm: float = 1.2
    depth_mm: float = 1.75
    ridges_mm: tuple[float, float] = (1.8, 1.8)  # a negative width cuts through that marginal ridge
    divergence_deg: float = 4.0
    dovetail_mm: float = 0.3
    extensions_mm: tuple[float, ...] = (1.1, -0.9)  # toward buccal (+) or lingual (-)
    stray_mm: float = 0.0  # how far the bur leaves the groove
    tremor_mm: float = 0.0
    thirds_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)  # extra depth of each third
    step_shares: tuple[float, ...] = (0.25, 0.33, 0.67, 0.75)  # where along the path each step starts and ends
    floor_roughness_mm: float = 0.0
    floor_rounding_mm: float = 0.15
    margin_rounding_mm: float = 0.0
    bridge_mm: float = 0.0  # tooth left standing across the middle, which makes two outlines


@dataclass(frozen=True)
class Cavity:
    """`distance` is the signed plan distance to the margin, negative inside; `floor` is the pulpal floor."""

    plan: CavityPlan
    distance: HeightMap
    floor: HeightMap

    @property
    def wall_tangent(self) -> float:
        return float(np.tan(np.radians(self.plan.divergence_deg / 2)))


def random_plan(rng: Generator) -> CavityPlan:
    clumsiness = rng.random() ** 1.3
    ridges = np.clip(rng.normal(1.8, 0.15 + 0.6 * clumsiness, 2), 0.6, 3.3)
    if rng.random() < 0.05:
        ridges[rng.integers(2)] = -1.0
    return CavityPlan(
        width_mm=rng.uniform(0.85, 1.4) + clumsiness * rng.choice([0.3, 1.0, 2.4], p=[0.3, 0.55, 0.15]) * rng.random(),
        depth_mm=float(np.clip(rng.normal(1.85, 0.2 + 0.6 * clumsiness), 0.8, 3.6)),
        ridges_mm=(ridges[0], ridges[1]),
        divergence_deg=rng.normal(3, 8) + (rng.random() < 0.25) * rng.uniform(0, 25),
        dovetail_mm=rng.uniform(0, 0.7),
        extensions_mm=tuple(rng.uniform(0.6, 1.5 + clumsiness) * rng.choice([-1, 1]) for _ in range(rng.integers(4))),
        stray_mm=clumsiness * rng.uniform(0, 0.5),
        tremor_mm=clumsiness * rng.uniform(0, 0.1),
        thirds_mm=tuple(rng.normal(0, 0.2 * clumsiness, 3)),
        floor_roughness_mm=clumsiness * rng.uniform(0, 0.09),
        floor_rounding_mm=rng.uniform(0.05, 0.5),
        margin_rounding_mm=rng.uniform(0, 0.3) * (rng.random() < 0.35),
        bridge_mm=rng.uniform(0.6, 1.4) * (rng.random() < 0.05),
    )


def cut_cavity(rng: Generator, crown: Crown, plan: CavityPlan) -> Cavity:
    path = _bur_path(rng, crown, plan)
    distance = _swept_distance(_bur_positions(rng, path, plan)) + plan.tremor_mm * smooth_noise(rng, (SIDE, SIDE), 16)
    datum = float(np.nanmean(crown.surface.heights_mm[np.abs(distance) < CELL_MM]))
    along = (BLANK.grid()[0] - path[0, 0]) / np.ptp(path[:, 0])
    deeper = np.interp(along, plan.step_shares, np.take(plan.thirds_mm, [0, 1, 1, 2]))
    bumps = smooth_noise(rng, distance.shape, 18) + 0.3 * smooth_noise(rng, distance.shape, 7)
    floor = datum - plan.depth_mm - deeper + plan.floor_roughness_mm * bumps
    floor = np.fmin(floor, crown.surface.smoothed(0.2) - LEAST_CUT_MM)
    return Cavity(plan, BLANK.with_heights(distance), BLANK.with_heights(floor))


def prepared_heights(crown: Crown, cavity: Cavity, points_mm: Floats) -> Floats:
    """The prepared tooth from above. Undercuts cannot be seen from there, so they come out as upright walls."""
    surface, outward = crown.surface.at(points_mm), np.nan_to_num(cavity.distance.at(points_mm), nan=9)
    floor, tangent = cavity.floor.at(points_mm), max(cavity.wall_tangent, 0.004)
    rim, corner = cavity.plan.margin_rounding_mm, cavity.plan.floor_rounding_mm
    floor = floor + _fillet(-outward - (surface - floor) * tangent, corner)
    wall = surface + outward / tangent
    return np.asarray(np.minimum(surface - _fillet(outward + rim * tangent, rim), np.fmax(floor, wall)), np.float32)


def _fillet(from_wall_mm: Floats, radius_mm: float) -> Floats:
    """The height of a quarter circle that meets a wall at full height and fades out one radius from it."""
    into = np.clip(radius_mm - from_wall_mm, 0, radius_mm)
    return np.asarray(radius_mm - np.sqrt(np.maximum(radius_mm**2 - into**2, 0)))


def _bur_path(rng: Generator, crown: Crown, plan: CavityPlan) -> Floats:
    """(48, 2) points along the central groove, stopping short of each marginal ridge."""
    x, y = BLANK.grid()
    heights = crown.surface.heights_mm
    between_cusps = np.abs(y - crown.tips_mm[:, 1].mean()) < 1.5
    lowness = np.exp(-4 * np.nan_to_num(heights, nan=9)) * between_cusps + 1e-20
    groove = blur(((lowness * y).sum(axis=0) / lowness.sum(axis=0))[None], rng.uniform(8, 20))[0]
    on_tooth = x[0][np.isfinite(crown.surface.at(np.column_stack([x[0], groove])))]
    radius = (plan.width_mm + plan.dovetail_mm) / 2
    first, last = on_tooth[0] + plan.ridges_mm[0] + radius, on_tooth[-1] - plan.ridges_mm[1] - radius
    along = np.linspace(first, max(last, first + 0.5), 48)
    stray = plan.stray_mm * smooth_noise(rng, (1, 48), 16)[0]
    return np.column_stack([along, np.interp(along, x[0], groove) + stray])


def _bur_positions(rng: Generator, path: Floats, plan: CavityPlan) -> Floats:
    """(n, 3) rows of x, y and radius: along the path, then out along each side groove."""
    along = np.linspace(-1, 1, len(path))
    swell = plan.dovetail_mm * (np.clip(2.5 * np.abs(along) - 1.5, 0, 1) + np.exp(-((along / 0.2) ** 2)))
    radii = (plan.width_mm + swell + plan.stray_mm * np.abs(smooth_noise(rng, (1, len(path)), 10)[0])) / 2
    discs = np.column_stack([path, radii])
    if plan.bridge_mm:
        clear = np.abs(path[:, 0] - path[28, 0]) > plan.bridge_mm / 2 + radii
        return np.asarray(discs[clear | (np.abs(along) == 1)])
    branches = [discs]
    for index, length in enumerate(plan.extensions_mm):
        start = path[rng.integers(20, 28) if index < 2 else rng.choice([0, 1, 12, 36, 46, 47])]
        line = wander(rng, start, np.sign(length) * np.pi / 2 + rng.normal(0, 0.25), abs(length) * 0.8, 0.08)
        branches.append(np.column_stack([line, np.linspace(plan.width_mm / 2, rng.uniform(0.35, 0.55), len(line))]))
    return np.vstack(branches)


def _swept_distance(discs: Floats) -> Floats:
    """Signed distance to the union of the discs, drawn three times finer than the grid, with corners eased."""
    fine = 3
    cut = np.zeros((SIDE * fine,) * 2, np.uint8)
    for disc in discs:
        x, y = np.round((BLANK.to_cells(disc) * fine + 1) * 16).astype(int).tolist()
        cv2.circle(cut, (x, y), round((disc[2] / CELL_MM * fine - 0.5) * 16), (1,), -1, shift=4)
    outside, inside = (cv2.distanceTransform(part, cv2.DIST_L2, 5) for part in (1 - cut, cut))
    signed = cv2.resize(outside - inside - 0.5 + cut, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return blur(signed * (CELL_MM / fine), 2)

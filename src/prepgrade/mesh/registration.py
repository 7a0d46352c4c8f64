"""Lay one scan of a tooth on another, using only the surface that neither has had cut."""

from dataclasses import dataclass

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.observation import ScanObservation
from prepgrade.geometry import regions
from prepgrade.geometry.outline import filled, long_axis

CLEAR_OF_MARGIN_MM = 0.35
CLEAR_OF_SILHOUETTE_MM = 0.3
POINTS, SEARCH_POINTS = 3000, 250
TURNS = 90
# Real scans of one tooth type lie about 0.01 mm apart, and scans of different types 0.1 mm or more.
SAME_TYPE_MM = 0.06


@dataclass(frozen=True)
class Registration:
    """Takes the other scan's plan coordinates into this one's. `fit_mm` is the median gap that is left."""

    linear: Floats
    shift_mm: Floats
    fit_mm: float

    @property
    def same_type(self) -> bool:
        return self.fit_mm < SAME_TYPE_MM

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.linear) < 0)

    def __call__(self, points_mm: Floats) -> Floats:
        return np.asarray(points_mm @ self.linear.T + self.shift_mm)


def register(other: ScanObservation, onto: ScanObservation) -> Registration:
    """The mirror image is tried only if the scan itself does not fit, so a master serves both sides of the mouth."""
    target, source = _Target(_uncut(onto)), _uncut(other)
    points = np.dstack([*source.grid(), source.heights_mm])[np.isfinite(source.heights_mm)].astype(float)
    points = points[np.random.default_rng(0).permutation(len(points))[:POINTS]]
    centres = [np.append(long_axis(tooth.silhouette).centre, 0) for tooth in (other, onto)]
    tried = []
    for flip in (1, -1):
        starts = _likeliest_turns(points[:SEARCH_POINTS], target, centres[0], centres[1], flip)
        rough = min((_refined(points[: 2 * SEARCH_POINTS], target, start, 10) for start in starts), key=_fit)
        tried.append(_refined(points, target, rough, 6))
        if tried[-1].same_type:
            break
    return min(tried, key=_fit)


def _fit(registration: Registration) -> float:
    return registration.fit_mm


def _uncut(tooth: ScanObservation) -> HeightMap:
    view = tooth.relief
    cut = filled([view.to_cells(outline) for outline in tooth.outlines], view.heights_mm.shape)
    well_inside = regions.clearance(view.inside(tooth.silhouette)) > CLEAR_OF_SILHOUETTE_MM / view.cell_mm
    kept = well_inside & ~regions.grown(cut, CLEAR_OF_MARGIN_MM / view.cell_mm)
    return view.with_heights(np.where(kept, view.heights_mm, np.nan))


class _Target:
    """Looking straight down finds each point's partner, so no nearest-neighbour search is needed."""

    def __init__(self, uncut: HeightMap) -> None:
        self.heights = uncut
        gradients = np.gradient(uncut.smoothed(0.1), uncut.cell_mm)
        self._slopes = [uncut.with_heights(part) for part in gradients[::-1]]

    def gaps(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's distance above the surface, along the normal, and that normal; NaN off the surface."""
        normals = np.column_stack([*(-slope.at(points) for slope in self._slopes), np.ones(len(points))])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return (points[:, 2] - self.heights.at(points)) * normals[:, 2], normals


def _likeliest_turns(points: Floats, target: _Target, centre: Floats, onto: Floats, flip: int) -> list[Registration]:
    """Both scans are level already, so little but the turn about the occlusal axis is unknown."""
    angles = np.linspace(0, 2 * np.pi, TURNS, endpoint=False)
    linears = np.array([cv2.Rodrigues(np.array([0, 0, angle]))[0] * [1, flip, 1] for angle in angles])
    moved = (points - centre) @ linears.transpose(0, 2, 1) + onto
    costs = np.fmin(np.abs(moved[..., 2] - target.heights.at(moved)), 0.6).mean(axis=1)
    dips = np.flatnonzero((costs <= np.roll(costs, 1)) & (costs <= np.roll(costs, -1)))
    return [Registration(linears[at], onto - linears[at] @ centre, np.inf) for at in dips[np.argsort(costs[dips])][:4]]


def _refined(points: Floats, target: _Target, start: Registration, steps: int) -> Registration:
    """Point-to-plane steps, in which outliers such as a nicked cusp count for little."""
    current = start
    for _ in range(steps):
        moved = current(points)
        gaps, normals = target.gaps(moved)
        met = np.isfinite(gaps)
        if met.mean() < 0.4:
            return Registration(current.linear, current.shift_mm, np.inf)
        moved, gaps, normals = moved[met], gaps[met], normals[met]
        fit = float(np.median(np.abs(gaps)))
        weights = 1 / np.hypot(1, gaps / (3 * fit + 1e-3))
        effects = np.hstack([np.cross(moved, normals), normals])
        step = np.linalg.lstsq(effects * weights[:, None], -gaps * weights)[0]
        turn = cv2.Rodrigues(step[:3])[0]
        current = Registration(turn @ current.linear, turn @ current.shift_mm + step[3:], fit)
    return current

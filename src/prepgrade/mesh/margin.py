"""The margin, to a fraction of a cell: where the wall, extended up, meets the uncut surface, extended in."""

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import Wall
from prepgrade.domain.pose import Pose
from prepgrade.geometry.outline import outward_normals, perimeter, resampled, smoothed_around
from prepgrade.mesh.surface import Surface

SPACING_MM = 0.05
# A scanner rounds the edge over about this distance, so neither surface is read nearer to it.
ROUNDED_MM = 0.2
UNCUT_OFFSETS_MM = np.linspace(ROUNDED_MM, 0.45, 6)
INSIDE_MM = 0.3
WALL_RAYS = 7
LEAST_LEANING_WALL_MM = 0.6


def trace_wall(surface: Surface, pose: Pose, rough_outline: Floats) -> Wall:
    outline = _evened(rough_outline, 0.1)
    for _ in range(2):
        outline = _evened(_onto_margin(_Sections(surface, pose, outline)), 0.04)
    sections = _Sections(surface, pose, outline)
    lean, undercut = _lean_and_undercut(sections)
    margin = np.column_stack([outline, sections.top])
    return Wall(margin, sections.outward, sections.height, lean, undercut, sections.is_open)


def _evened(outline: Floats, sigma_mm: float) -> Floats:
    count = max(24, round(perimeter(outline) / SPACING_MM))
    return resampled(smoothed_around(resampled(outline, count), sigma_mm / SPACING_MM), count)


class _Sections:
    """Upright sections across an outline, one through each point. Offsets run outward from that point."""

    def __init__(self, surface: Surface, pose: Pose, outline: Floats) -> None:
        self.surface, self.pose, self.outline = surface, pose, outline
        self.outward = outward_normals(smoothed_around(outline, 2))
        uncut = self._heights_at(UNCUT_OFFSETS_MM)
        self.floor = _bridged(np.fmin.reduce(self._heights_at(-np.array([0.15, INSIDE_MM, 0.45]))))
        slope, self.top = _fit_lines(UNCUT_OFFSETS_MM[:, None], uncut)
        # A section that runs off a thin ridge, or into another part of the cut, says nothing of the uncut surface.
        trusted = (np.abs(slope) < 2) & (np.ptp(uncut - slope * UNCUT_OFFSETS_MM[:, None], axis=0) < 0.15)
        nearest = np.fmax.reduce(self._heights_at(np.array([0.06, 0.12, ROUNDED_MM])))
        trusted &= np.abs(self.top - nearest) < 0.5
        self.uncut_slope = np.where(trusted, slope, 0)
        self.top = np.where(trusted, self.top, np.where(np.isnan(nearest), self.floor, nearest))
        self.height = self.top - self.floor
        self.is_open = (self.height < 0.1) & ~(uncut[-1] > self.floor - 0.2)

    def _heights_at(self, offsets_mm: Floats) -> Floats:
        return self.surface.heights_under(self.pose, self.outline + offsets_mm[:, None, None] * self.outward)

    def wall_offsets(self, heights_mm: Floats) -> Floats:
        """Where level rays from inside the cut meet the wall at these (rays, points) heights; NaN if they do not."""
        starts = np.broadcast_to(self.outline - INSIDE_MM * self.outward, (*heights_mm.shape, 2))
        starts = np.dstack([starts, heights_mm])
        directions = self.outward @ self.pose.axes[:2]
        hits = self.surface.cast(self.pose.to_scan(starts), directions)
        facing = np.einsum("rij,ij->ri", self.surface.normals[hits.face], directions) < -0.3
        return np.where(facing & (hits.distance_mm < INSIDE_MM + 0.8), hits.distance_mm - INSIDE_MM, np.nan)


def _onto_margin(sections: _Sections) -> Floats:
    height = np.maximum(sections.height, 0)
    highest, lowest = np.minimum(ROUNDED_MM + 0.05, 0.4 * height), np.minimum(0.7, 0.6 * height)
    heights = sections.top - np.linspace(highest, lowest, WALL_RAYS)
    offsets = sections.wall_offsets(heights)
    lean = _averaged_around(_fit_lines(heights, offsets)[0], (lowest - highest) ** 2, 0.25)
    lean = np.clip(lean, -0.5, 0.7)
    at_top = offsets.mean(axis=0) + lean * (sections.top - heights.mean(axis=0))
    shift = at_top / np.maximum(1 - lean * sections.uncut_slope, 0.4)
    shift = _bridged(np.where((height > 0.1) & (np.abs(shift) < 0.6), shift, np.nan))
    return np.asarray(sections.outline + _without_spikes(shift)[:, None] * sections.outward)


def _lean_and_undercut(sections: _Sections) -> tuple[Floats, Floats]:
    """Over the wall's straight part, between the rounded margin and the rounded floor angle."""
    height = sections.height
    depths = np.linspace(np.full_like(height, ROUNDED_MM + 0.05), np.maximum(0.7 * height - 0.1, 0.3), WALL_RAYS)
    offsets = sections.wall_offsets(sections.top - depths)
    lean = np.degrees(np.arctan(_fit_lines(-depths, offsets)[0]))
    hidden = (offsets - np.fmin.accumulate(np.vstack([np.zeros_like(height), offsets]))[1:]).max(axis=0)
    tall = height > LEAST_LEANING_WALL_MM
    return np.where(tall, lean, np.nan), np.where(tall, np.nan_to_num(hidden), 0)


def _fit_lines(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The slope and intercept of each column."""
    spread = x - x.mean(axis=0)
    slope = (spread * y).sum(axis=0) / np.maximum((spread**2).sum(axis=0), 1e-9)
    return slope, y.mean(axis=0) - slope * x.mean(axis=0)


def _averaged_around(values: Floats, weights: Floats, sigma_mm: float) -> Floats:
    weights = np.where(np.isnan(values), 0, weights)
    total, weight = (
        smoothed_around(part, sigma_mm / SPACING_MM) for part in (np.nan_to_num(values) * weights, weights)
    )
    return np.asarray(total / np.maximum(weight, 1e-3))


def _bridged(values: Floats) -> Floats:
    """Values around the outline, with each NaN replaced from its neighbours."""
    known = np.flatnonzero(np.isfinite(values))
    if len(known) == 0:
        return np.zeros(len(values))
    return np.asarray(np.interp(np.arange(len(values)), known, values[known], period=len(values)))


def _without_spikes(values: Floats) -> Floats:
    return np.asarray(np.median([np.roll(values, step) for step in range(-2, 3)], axis=0))

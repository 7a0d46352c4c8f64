"""The coarse step: a jaw's unit, its biting side, and roughly where each tooth is."""

from dataclasses import dataclass

import numpy as np
import skimage

from prepgrade.arch.looks import BUCCAL, MEMBER, POSITION, TO_CENTRE, TO_CENTRE_UNIT_MM, UPPER, field_of, look
from prepgrade.domain.arrays import Floats, Ints, Mask
from prepgrade.domain.height_map import blur
from prepgrade.domain.pose import Pose
from prepgrade.domain.scan import MM_PER_UNIT, Scan
from prepgrade.inference.networks import Networks
from prepgrade.mesh.surface import Surface

LEAST_JAW_MM, GREATEST_JAW_MM = 18.0, 130.0
POINTS = 20_000
VOTE_CELL_MM, SAME_TOOTH_MM = 0.5, 2.5
LEAST_TOOTH_MM2 = 7.0
BELOW_WHAT_SHOWS_MM = 1.0  # a crown's centre lies under the part of it that is seen from above


@dataclass(frozen=True)
class Sighting:
    """`positions` is the chance of each place from the midline, and `upper` that of the upper jaw."""

    centre_mm: Floats
    buccal: Floats
    positions: Floats
    upper: float
    area_mm2: float


@dataclass(frozen=True)
class Enamel:
    """Points on `faces` that seem to be on some tooth, with the network's `values`, whose vectors are in `frame`."""

    points_mm: Floats
    faces: Ints
    values: Floats
    frame: Pose
    point_mm2: float

    def sighting(self, own: Mask, centre_mm: Floats) -> Sighting:
        mean = self.values[own].mean(axis=0)
        buccal = (mean[BUCCAL] + 1e-9) / np.linalg.norm(mean[BUCCAL] + 1e-9) @ self.frame.axes[:2]
        return Sighting(centre_mm, buccal, mean[POSITION], mean[UPPER], own.sum() * self.point_mm2)


@dataclass(frozen=True)
class Located:
    """`surface` is the scan times `mm_per_unit`, less `offset_mm`."""

    surface: Surface
    mm_per_unit: float
    offset_mm: Floats
    up: Floats
    teeth: list[Sighting]
    enamel: Enamel


def principal_sizes(scan: Scan) -> Floats:
    """In the file's unit, longest first."""
    corners = _corners(scan)
    spread = corners @ np.linalg.eigh(np.cov(corners.T))[1]
    return np.asarray(np.sort(np.ptp(np.percentile(spread, [0.5, 99.5], axis=0), axis=0))[::-1])


def locate(scan: Scan, networks: Networks) -> Located | None:
    """In the unit that shows the most teeth. None if no unit gives a jaw's size."""
    longest, middle = principal_sizes(scan)[0], np.percentile(_corners(scan), [0.5, 99.5], axis=0).mean(axis=0)
    found = []
    for unit in (unit for unit in MM_PER_UNIT if LEAST_JAW_MM < longest * unit < GREATEST_JAW_MM):
        surface = Surface((scan.vertices - middle) * unit, scan.faces)
        found.append(Located(surface, unit, middle * unit, *_Finder(surface, networks).find()))
    return max(found, key=lambda jaw: sum(tooth.positions.max() ** 2 for tooth in jaw.teeth), default=None)


def _corners(scan: Scan) -> Floats:
    return np.asarray(scan.vertices[scan.faces[:: len(scan.faces) // 5000 + 1].ravel()], float)


class _Finder:
    def __init__(self, surface: Surface, networks: Networks) -> None:
        self.surface, self.networks, self.field = surface, networks, field_of("arch", networks)
        self.points, self.normals = surface.spread_points(POINTS)
        self.faces = surface.spread_faces(POINTS)
        self.point_mm2 = float(surface.areas_mm2.sum()) / POINTS
        self.axes = np.linalg.eigh(np.cov(self.points.T))[1].T

    def find(self) -> tuple[Floats, list[Sighting], Enamel]:
        sides = [*self.axes, self.normals.mean(axis=0) + 1e-6 * self.axes[0]]
        tries = [(up, *self._sightings(up, 1)) for side in sides for up in (side, -side)]
        up, teeth, facing, enamel = max(tries, key=lambda tried: sum(tooth.area_mm2 for tooth in tried[1]))
        for turns in (1, 4):
            up = _levelled(up, teeth, facing)
            teeth, facing, enamel = self._sightings(up, turns)
        return up / np.linalg.norm(up), teeth, enamel

    def _sightings(self, up: Floats, turns: int) -> tuple[list[Sighting], Floats, Enamel]:
        """The teeth, the way that they face on the whole, and all that was taken for a tooth."""
        frame = Pose.facing(np.zeros(3), up, self.axes[2] + 0.01 * self.axes[1])
        frame = Pose(frame.to_scan(np.percentile(frame.to_plan(self.points), [0.5, 99.5], axis=0).mean(0)), frame.axes)
        angles = np.arange(turns) * 2 * np.pi / turns
        poses = [Pose.facing(frame.origin_mm, up, frame.axes[:2].T @ [np.cos(turn), np.sin(turn)]) for turn in angles]
        looks = [look(self.surface, pose, self.field) for pose in poses]
        answers = self.networks.probability("arch", np.stack([seen.image for seen in looks]))
        total, weight = np.zeros((POINTS, BUCCAL.stop)), np.zeros(POINTS)
        for pose, seen, maps in zip(poses, looks, answers, strict=True):
            values, weights = seen.read(maps, self.points, self.normals)
            for vectors in (TO_CENTRE, BUCCAL):
                values[:, vectors] = values[:, vectors] @ pose.axes[:2] @ frame.axes[:2].T
            total, weight = total + values * (weights > 0)[:, None], weight + (weights > 0)
        members = total[:, MEMBER] > 0.5 * weight
        outward = self.normals[members] * np.sign(self.normals[members] @ up)[:, None]
        means = total[members] / weight[members, None]
        enamel = Enamel(self.points[members], self.faces[members], means, frame, self.point_mm2)
        return _clustered(enamel), outward.sum(axis=0), enamel


def _clustered(enamel: Enamel) -> list[Sighting]:
    """Each point votes for its tooth's centre."""
    votes = enamel.frame.to_plan(enamel.points_mm) - [0, 0, BELOW_WHAT_SHOWS_MM]
    votes[:, :2] += enamel.values[:, TO_CENTRE] * TO_CENTRE_UNIT_MM
    edges = np.arange(-50, 50, VOTE_CELL_MM)
    density = blur(np.histogram2d(votes[:, 0], votes[:, 1], bins=(edges, edges))[0], 0.7 / VOTE_CELL_MM)
    peaks = edges[skimage.feature.peak_local_max(density, round(SAME_TOOTH_MM / VOTE_CELL_MM), 1e-3)] + VOTE_CELL_MM / 2
    if len(peaks) == 0:
        return []
    gaps = np.linalg.norm(votes[:, None, :2] - peaks, axis=2)
    owner = np.where(gaps.min(axis=1) < SAME_TOOTH_MM, gaps.argmin(axis=1), -1)
    return [
        enamel.sighting(own, enamel.frame.to_scan(votes[own].mean(axis=0)))
        for own in (owner == number for number in range(len(peaks)))
        if own.sum() * enamel.point_mm2 >= LEAST_TOOTH_MM2
    ]


def _levelled(up: Floats, teeth: list[Sighting], facing: Floats) -> Floats:
    """Square to the teeth's plane. A straight row has none, and is taken as it faces."""
    if len(teeth) < 3:
        return up
    centres = np.array([tooth.centre_mm for tooth in teeth])
    _, spreads, axes = np.linalg.svd((centres - centres.mean(axis=0)) / np.sqrt(len(teeth)), full_matrices=False)
    return np.asarray(axes[2] * np.sign(axes[2] @ up) if spreads[1] > 4 else facing - (facing @ axes[0]) * axes[0])

"""What the networks see of a jaw, as pictures or as the paper's voxels, and their answers carried back to its faces."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Ints, Pixels
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.pose import Pose
from prepgrade.inference.networks import Networks
from prepgrade.mesh.surface import Surface

CHANNELS = 5
# What a network says of each cell. The last two are vectors in plan, and only the whole-jaw network gives them.
MEMBER, UPPER, POSITION, TO_CENTRE, BUCCAL = 0, 1, slice(2, 10), slice(10, 12), slice(12, 14)
TO_CENTRE_UNIT_MM = 4.0
# Tilt from the occlusal and turn from the buccal, in degrees.
TOOTH_VIEWS = ((0, 0), (40, 0), (40, 180), (75, 0), (70, 180), (55, 45), (55, -45), (50, 135), (50, -135))
HIDDEN_MM = 0.6
POINTS_PER_MM2 = 30


@dataclass(frozen=True)
class Field:
    """`shape` has two sides for a picture and three for voxels. Rays start `reach_mm` from its middle."""

    shape: tuple[int, ...]
    cell_mm: float
    reach_mm: float

    @property
    def is_voxels(self) -> bool:
        return len(self.shape) == 3


PICTURES = {"arch": Field((160, 160), 0.55, 50), "tooth": Field((64, 64), 0.28, 10)}
VOXELS = {"arch": Field((32, 80, 80), 1.1, 50), "tooth": Field((40, 40, 40), 0.42, 10)}


class Look(Protocol):
    @property
    def image(self) -> Pixels: ...

    @property
    def faces(self) -> Ints:
        """The face in each cell, or -1."""

    def read(self, maps: Floats, points_mm: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """The (n, channels) values of a network's maps at points of the surface, and how well each was seen."""


def field_of(name: str, networks: Networks) -> Field:
    return (VOXELS if networks.notes(name)["sees"] == "voxels" else PICTURES)[name]


def look(surface: Surface, pose: Pose, field: Field) -> Look:
    return _voxels(surface, pose, field) if field.is_voxels else _picture(surface, pose, field)


def tooth_poses(tooth: Pose, field: Field) -> list[Pose]:
    """`tooth` faces the occlusal with its y toward the buccal. Voxels hide nothing, so one look is enough."""
    if field.is_voxels:
        return [tooth]
    poses = []
    for tilt, turn in np.radians(TOOTH_VIEWS):
        outward = np.cos(turn) * tooth.axes[1] + np.sin(turn) * tooth.axes[0]
        facing = np.cos(tilt) * tooth.up + np.sin(tilt) * outward
        poses.append(Pose.facing(tooth.origin_mm, facing, np.cross(tooth.up, outward)))
    return poses


@dataclass(frozen=True)
class _Picture:
    image: Pixels
    faces: Ints
    pose: Pose
    view: HeightMap

    def read(self, maps: Floats, points_mm: Floats, normals: Floats) -> tuple[Floats, Floats]:
        placed = self.pose.to_plan(points_mm)
        facing = np.abs(normals @ self.pose.up)
        covered = self.view.at(placed) - placed[:, 2]
        seen = np.abs(covered) * np.maximum(facing, 0.3) < HIDDEN_MM * self.view.cell_mm / PICTURES["tooth"].cell_mm / 2
        values = np.column_stack([self.view.with_heights(channel).at(placed) for channel in maps])
        return np.nan_to_num(values), np.where(seen, facing**2 + 0.02, 0)


def _picture(surface: Surface, pose: Pose, field: Field) -> _Picture:
    """Depth, slopes, creases and distance from the middle. All come from depth, so winding makes no difference."""
    steps = (np.arange(field.shape[0], dtype=np.float32) - (field.shape[0] - 1) / 2) * field.cell_mm
    plan = np.dstack(np.meshgrid(steps, steps))
    start = plan @ pose.axes[:2].astype(np.float32) + (pose.origin_mm + field.reach_mm * pose.up).astype(np.float32)
    hits = surface.cast(start, -pose.up)
    view = HeightMap(field.reach_mm - hits.distance_mm, np.full(2, steps[0]), field.cell_mm)
    there = hits.face >= 0
    is_whole_jaw = field.reach_mm > 20
    level = np.percentile(view.heights_mm[there], 85) - 3 if is_whole_jaw and there.any() else 0
    span = 28 if is_whole_jaw else 14
    heights = np.nan_to_num(view.heights_mm - np.float32(level), nan=-span).clip(-span, span)
    smooth = cv2.GaussianBlur(heights, (3, 3), 0.55)
    slopes = [cv2.Sobel(smooth, cv2.CV_32F, *order, ksize=1) / (2 * field.cell_mm) for order in ((1, 0), (0, 1))]
    tilts = [slope / np.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2) for slope in slopes]
    creases = cv2.Sobel(tilts[0], cv2.CV_32F, 1, 0, ksize=1) + cv2.Sobel(tilts[1], cv2.CV_32F, 0, 1, ksize=1)
    away = 0 * heights if is_whole_jaw else np.sqrt(steps**2 + steps[:, None] ** 2 + heights**2) / 6 - 1
    channels = np.dstack([heights / span, *tilts, np.tanh(2 * creases), np.minimum(away, 1)])
    return _Picture((128 + 127 * channels).astype(np.uint8), hits.face, pose, view)


@dataclass(frozen=True)
class _Voxels:
    image: Pixels
    faces: Ints
    pose: Pose
    field: Field

    def read(self, maps: Floats, points_mm: Floats, normals: Floats) -> tuple[Floats, Floats]:
        cells, inside = _cells(points_mm, self.pose, self.field)
        return maps.reshape(len(maps), -1)[:, cells].T, inside.astype(float)


def _voxels(surface: Surface, pose: Pose, field: Field) -> _Voxels:
    """Whether the surface passes through each voxel, which way it lies there, and the distance from the middle."""
    points, faces = _points(surface)
    cells, inside = _cells(points, pose, field)
    found, image = np.full(np.prod(field.shape), -1), np.full((np.prod(field.shape), CHANNELS), 128, np.uint8)
    cells, points, faces = cells[inside], points[inside], faces[inside]
    away = np.linalg.norm(points - pose.origin_mm, axis=1) / field.reach_mm
    channels = np.column_stack([0 * away + 1, np.abs(surface.normals[faces] @ pose.axes.T), away])
    found[cells], image[cells] = faces, 128 + 127 * channels.clip(0, 1)
    return _Voxels(image.reshape(*field.shape, CHANNELS), found.reshape(field.shape), pose, field)


def _cells(points_mm: Floats, pose: Pose, field: Field) -> tuple[Ints, Floats]:
    places = np.floor(pose.to_plan(points_mm)[:, ::-1] / field.cell_mm + np.array(field.shape) / 2).astype(int)
    inside = ((places >= 0) & (places < field.shape)).all(axis=1)
    return np.asarray(np.ravel_multi_index(places.T, field.shape, mode="clip")), inside


@lru_cache(maxsize=1)
def _points(surface: Surface) -> tuple[Floats, Ints]:
    count = min(int(POINTS_PER_MM2 * surface.areas_mm2.sum()) + 1, 500_000)
    return surface.spread_points(count)[0], surface.spread_faces(count)

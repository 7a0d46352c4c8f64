"""A triangle mesh that rays can be cast at, and the views that are taken of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from embreex import rtcore_scene
from embreex.mesh_construction import TriangleMesh

from prepgrade.domain.arrays import Floats, Ints, Mask
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.pose import Pose

# Rays start this far above a view's origin: over any cusp, yet close enough for float32 to keep microns.
VIEW_HEIGHT_MM = 9.0
TOOTH_SCALE_MM = 7.0


def within(points_mm: Floats, radius_mm: float) -> Mask:
    """Which pairs of these points are that near each other."""
    squares = np.einsum("ij,ij->i", points_mm, points_mm)
    near = np.asarray(squares[:, None] + squares - 2 * points_mm @ points_mm.T < radius_mm**2)
    np.fill_diagonal(near, True)
    return near


def welded(vertices: Floats) -> Ints:
    """One number for all the vertices at a place. An STL repeats each for every face that meets there."""
    x, y, z = vertices.T.astype(float)
    order = np.argsort(x + np.e * y + np.pi * z)  # along a line that no grid follows, so only equal places tie
    moved = np.diff(vertices.take(order, axis=0), axis=0) != 0
    numbers = np.zeros(len(vertices), np.int64)
    numbers[order[1:]] = np.cumsum(moved[:, 0] | moved[:, 1] | moved[:, 2])
    return numbers


@dataclass(frozen=True)
class Hits:
    """For each ray, the distance (NaN for a miss) and the face that it met (-1 for a miss)."""

    distance_mm: Floats
    face: Ints


class Surface:
    """A mesh in millimetres, near the origin, whose normals point out of the tooth whichever way it was wound."""

    def __init__(self, vertices_mm: Floats, faces: Ints) -> None:
        self.vertices_mm = np.ascontiguousarray(vertices_mm, np.float32)
        self.faces = np.ascontiguousarray(faces, np.int32)
        first, second, third = (self.vertices_mm.take(self.faces[:, corner], axis=0) for corner in range(3))
        crossed = np.cross(second - first, third - first)
        lengths = np.sqrt(np.einsum("ij,ij->i", crossed, crossed))
        self.centres_mm: Floats = (first + second + third) / 3
        self.areas_mm2: Floats = lengths / 2
        self.normals: Floats = crossed / np.maximum(lengths, 1e-20)[:, None]
        if self._is_inside_out():
            self.turn_inside_out()

    def turn_inside_out(self) -> None:
        self.normals, self.faces = -self.normals, np.ascontiguousarray(self.faces[:, ::-1])

    def _is_inside_out(self) -> bool:
        """At a tooth's scale, teeth bulge. Unlike signed volume, this holds for open shells and for whole jaws."""
        faces = self.spread_faces(1000)
        centres = self.centres_mm[faces]
        near = within(centres, TOOTH_SCALE_MM).astype(np.float32)
        return bool(np.sum(self.normals[faces] * (centres - near @ centres / near.sum(axis=1, keepdims=True))) < 0)

    def spread_faces(self, count: int) -> Ints:
        """Faces drawn evenly by area, the same on every run."""
        cumulative = np.cumsum(self.areas_mm2, dtype=np.float64)
        offsets = np.arange(count) + np.random.default_rng(0).random(count)
        return np.asarray(np.searchsorted(cumulative, offsets * cumulative[-1] / count))

    def spread_points(self, count: int) -> tuple[Floats, Floats]:
        """Points drawn evenly over the surface, and the normal at each."""
        faces = self.spread_faces(count)
        weights = np.random.default_rng(1).dirichlet(np.ones(3), count)
        return np.einsum("ij,ijk->ik", weights, self.vertices_mm[self.faces[faces]]), self.normals[faces]

    @cached_property
    def _scene(self) -> rtcore_scene.EmbreeScene:
        """Welded first, since embreex copies a mesh in one number at a time."""
        scene, places = rtcore_scene.EmbreeScene(), welded(self.vertices_mm)
        one_at_each = np.zeros(places.max(initial=-1) + 1, np.int64)
        one_at_each[places] = np.arange(len(places))
        TriangleMesh(scene=scene, vertices=self.vertices_mm.take(one_at_each, axis=0), indices=places[self.faces])
        return scene

    def cast(self, origins_mm: Floats, directions: Floats) -> Hits:
        """Cast rays from (..., 3) origins along unit directions that broadcast against them."""
        origins_mm, directions = np.broadcast_arrays(origins_mm, directions)
        rays = (np.ascontiguousarray(part, np.float32).reshape(-1, 3) for part in (origins_mm, directions))
        found = self._scene.run(*rays, output=1)
        face = found["primID"].reshape(origins_mm.shape[:-1])
        return Hits(np.where(face >= 0, found["tfar"].reshape(face.shape), np.float32(np.nan)), face)

    def heights_under(self, pose: Pose, points_mm: Floats) -> Floats:
        """The topmost surface under (..., 2) plan points; NaN where there is none."""
        above = points_mm.astype(np.float32) @ pose.axes[:2].astype(np.float32)
        above += (pose.origin_mm + VIEW_HEIGHT_MM * pose.up).astype(np.float32)
        return VIEW_HEIGHT_MM - self.cast(above, -pose.up).distance_mm

    def view(self, pose: Pose, reach_mm: float, cell_mm: float) -> HeightMap:
        """The height map of a square that extends `reach_mm` each way from the pose's origin."""
        count = round(reach_mm / cell_mm)
        steps = np.arange(-count, count + 1, dtype=np.float32) * cell_mm
        heights = self.heights_under(pose, np.stack(np.meshgrid(steps, steps), axis=-1))
        return HeightMap(heights.astype(np.float32), np.full(2, -count * cell_mm), cell_mm)

"""Where on a scan a cavity, or an uncut tooth's fossa, may be, and which way it opens."""

import numpy as np

from prepgrade.domain.arrays import Floats, Ints
from prepgrade.domain.pose import Pose
from prepgrade.mesh.surface import Surface, within

PROBES_PER_MM2 = 6
MOST_PROBES = 60_000
LIFT_MM = 0.25
REACH_MM = 5.0
RING_RAYS = 8
HOLLOW_RADIUS_MM = 3.5
SKY_RAYS = 200


def find_hollows(surface: Surface, most: int) -> list[Pose]:
    """Poses that look into the most closely walled places, likeliest first."""
    faces = surface.spread_faces(min(MOST_PROBES, round(PROBES_PER_MM2 * float(surface.areas_mm2.sum())) + 1))
    weights = _enclosure(surface, faces) ** 6
    kept = np.argsort(-weights)[: min(1500, np.count_nonzero(weights > 1e-5))]
    faces, weights = faces[kept], weights[kept]
    centres, normals = surface.centres_mm[faces], surface.normals[faces]
    near = within(centres, HOLLOW_RADIUS_MM)
    alike = (near & (normals @ normals.T > 0.7)).astype(np.float32)
    poses: list[Pose] = []
    while len(poses) < most and weights.any():
        best = int(np.argmax(alike @ weights * (weights > 0)))
        share = weights * alike[best]
        poses.append(Pose.facing(share @ centres / share.sum(), _opening(surface, faces, share)))
        weights = weights * ~near[best]
    return poses


def _enclosure(surface: Surface, faces: Ints) -> Floats:
    """From 0 to 1: how squarely a ring of rays, cast level from just over each face, meets walls."""
    normals = surface.normals[faces]
    first = np.cross(normals, [0.36, 0.48, 0.8])
    first /= np.maximum(np.linalg.norm(first, axis=1, keepdims=True), 1e-9)
    angles = np.linspace(0, 2 * np.pi, RING_RAYS, endpoint=False)[:, None, None]
    directions = np.cos(angles) * first + np.sin(angles) * np.cross(normals, first)
    hits = surface.cast(surface.centres_mm[faces] + LIFT_MM * normals, directions)
    squareness = np.clip(-np.einsum("rij,rij->ri", surface.normals[hits.face], directions), 0, 1)
    return np.asarray(np.where(hits.distance_mm < REACH_MM, np.sqrt(squareness), 0).mean(axis=0))


def _opening(surface: Surface, faces: Ints, weights: Floats) -> Floats:
    """Between the floor's normal, which a rough floor sways, and the way that rays escape, which a broken wall does."""
    faces = faces[np.argsort(-weights)[: min(20, np.count_nonzero(weights))]]
    directions = np.random.default_rng(0).normal(size=(len(faces), SKY_RAYS, 3))
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    origins = surface.centres_mm[faces] + LIFT_MM * surface.normals[faces]
    escaped = surface.cast(origins[:, None], directions).face < 0
    return np.asarray(directions[escaped].sum(axis=0) / (escaped.sum() + 1) + surface.normals[faces].mean(axis=0))

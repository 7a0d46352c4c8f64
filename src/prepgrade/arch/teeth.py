"""The fine step: each tooth looked at closely, from all round."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import scipy

from prepgrade.arch.locate import BELOW_WHAT_SHOWS_MM, LEAST_TOOTH_MM2, Located, Sighting
from prepgrade.arch.looks import MEMBER, POSITION, UPPER, field_of, look, tooth_poses
from prepgrade.domain.arrays import Floats, Ints
from prepgrade.domain.pose import Pose
from prepgrade.inference.networks import Networks
from prepgrade.mesh.surface import within

REACH_MM = 9.5
FIRST_LOOKS = 3
SAME_TOOTH_SHARE = 0.4
PATCH_MM, LEAST_PATCH_MM2 = 3.0, 5.0
MOST_OVERLOOKED, MOST_FREE_POINTS = 5, 2000


@dataclass(frozen=True)
class CloseLook:
    """`chances` says of each of the `faces` around a tooth whether it is that tooth's; `seen`, how well it showed."""

    tooth: Sighting
    faces: Ints
    chances: Floats
    seen: Floats

    @property
    def own_faces(self) -> Ints:
        return np.asarray(self.faces[self.chances > 0.5])


def look_closely(jaw: Located, networks: Networks) -> list[CloseLook]:
    """A first glance corrects each centre. What then proves to be gum, or a tooth seen twice, is dropped."""
    index = scipy.spatial.KDTree(jaw.surface.centres_mm, leafsize=64, balanced_tree=False, compact_nodes=False)
    found: list[CloseLook] = []
    for sighting in chain(sorted(jaw.teeth, key=lambda tooth: -tooth.area_mm2), _overlooked(jaw, found)):
        glance = _look(jaw, sighting, index, networks, FIRST_LOOKS)
        close = glance and _look(jaw, replace(sighting, centre_mm=glance.tooth.centre_mm), index, networks, None)
        if close and not _is_among(close, found):
            found.append(close)
    return found


def _overlooked(jaw: Located, found: Sequence[CloseLook]) -> Iterator[Sighting]:
    """Patches of enamel that no tooth found so far owns. Crowded incisors' votes fall together, and one is lost."""
    enamel, tried = jaw.enamel, np.zeros(len(jaw.enamel.faces), bool)
    for _ in range(MOST_OVERLOOKED):
        free = np.flatnonzero(~tried & ~np.isin(enamel.faces, _taken(found)))
        near = within(enamel.points_mm[free[:MOST_FREE_POINTS]], PATCH_MM)
        if near.sum(axis=1).max(initial=0) * enamel.point_mm2 < LEAST_PATCH_MM2:
            return
        own = np.isin(np.arange(len(tried)), free[:MOST_FREE_POINTS][near[near.sum(axis=1).argmax()]])
        tried |= own
        yield enamel.sighting(own, enamel.points_mm[own].mean(axis=0) - BELOW_WHAT_SHOWS_MM * jaw.up)


def _taken(found: Sequence[CloseLook]) -> Ints:
    return np.concatenate([[], *(close.own_faces for close in found)]).astype(int)


def _is_among(close: CloseLook, others: Sequence[CloseLook]) -> bool:
    return bool(np.isin(close.own_faces, _taken(others)).mean() > SAME_TOOTH_SHARE)


def _look(jaw: Located, tooth: Sighting, index: Any, networks: Networks, most: int | None) -> CloseLook | None:
    surface, field = jaw.surface, field_of("tooth", networks)
    faces = np.array(index.query_ball_point(tooth.centre_mm, REACH_MM), int)
    if len(faces) == 0:
        return None
    points, normals, areas = surface.centres_mm[faces], surface.normals[faces], surface.areas_mm2[faces]
    poses = tooth_poses(Pose.facing(tooth.centre_mm, jaw.up, np.cross(jaw.up, tooth.buccal)), field)[:most]
    looks = [look(surface, pose, field) for pose in poses]
    answers = networks.probability("tooth", np.stack([seen.image for seen in looks]))
    total, seen, kinds = np.zeros(len(faces)), np.zeros(len(faces)), []
    for one, maps in zip(looks, answers, strict=True):
        values, weights = one.read(maps[MEMBER : MEMBER + 1], points, normals)
        total, seen = total + values[:, 0] * weights, seen + weights
        kinds.append(maps[:, (maps[MEMBER] > 0.5) & (one.faces >= 0)])
    chances, kind = total / np.maximum(seen, 1e-9), np.hstack(kinds)
    if (own := areas * (chances > 0.5)).sum() < LEAST_TOOTH_MM2 or kind.size == 0:
        return None
    kind = kind.mean(axis=1)
    positions = np.sqrt(tooth.positions * kind[POSITION])
    upper = (tooth.upper + kind[UPPER]) / 2
    better = Sighting(own @ points / own.sum(), tooth.buccal, positions / positions.sum(), upper, float(own.sum()))
    return CloseLook(better, faces, chances, seen)

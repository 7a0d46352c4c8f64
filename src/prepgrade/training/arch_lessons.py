"""Looks at labelled jaws, taken afresh for every batch from a slightly wrong place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from prepgrade.arch.looks import (
    BUCCAL,
    MEMBER,
    POSITION,
    TO_CENTRE,
    TO_CENTRE_UNIT_MM,
    UPPER,
    Field,
    look,
    tooth_poses,
)
from prepgrade.domain.arch import UNLABELLED, LabelledArch, order_of
from prepgrade.domain.arrays import Floats
from prepgrade.domain.pose import Pose
from prepgrade.mesh.surface import Surface
from prepgrade.training.fit import Predict
from prepgrade.training.losses import dice_loss

WRONG_SIDE_SHARE, PART_SHARE, GUM_SHARE = 0.08, 0.3, 0.08
# A target's channels. The first is 1 for a member, 0 for another face and -1 where there is nothing to learn.
_POSITION, _VECTORS = 2, slice(3, 7)


class Jaw:
    """A labelled arch, with each tooth's centre and buccal direction in the order that they stand."""

    def __init__(self, arch: LabelledArch) -> None:
        self.surface = surface = Surface(arch.scan.vertices - arch.scan.vertices.mean(axis=0), arch.scan.faces)
        self.face_fdi, self.upper = arch.face_fdi, bool(arch.face_fdi.max() < 30)
        self.numbers = np.array([fdi for fdi in order_of(self.upper) if (arch.face_fdi == fdi).any()])
        self.centres = np.array([self._centre(arch.face_fdi == fdi) for fdi in self.numbers])
        up = np.linalg.svd(self.centres - self.centres.mean(axis=0))[2][2]
        self.up = up * np.sign(up @ (surface.areas_mm2 @ (surface.normals * (arch.face_fdi > 0)[:, None])))
        buccal = np.cross(np.gradient(self.centres, axis=0), self.up)
        buccal *= np.sign(np.sum(buccal * (self.centres - self.centres.mean(axis=0))))
        self.buccal = buccal / np.linalg.norm(buccal, axis=1, keepdims=True)

    def _centre(self, faces: Floats) -> Floats:
        return np.asarray(np.average(self.surface.centres_mm[faces], 0, self.surface.areas_mm2[faces]))

    def part(self, rng: Generator) -> tuple[Surface, Floats]:
        """A run of neighbouring teeth with their gum, and its faces' numbers."""
        count = int(rng.integers(3, 10))
        run = self.centres[(first := rng.integers(max(len(self.centres) - count, 0) + 1)) : first + count]
        offsets = self.surface.centres_mm[:, None] - run.astype(np.float32)
        kept = np.einsum("ijk,ijk->ij", offsets, offsets).min(axis=1) < rng.uniform(8, 15) ** 2
        return Surface(self.surface.vertices_mm, self.surface.faces[kept]), self.face_fdi[kept]


@dataclass(frozen=True)
class ArchLessons:
    """`name` is "arch" for whole jaws or "tooth" for single teeth."""

    name: str
    field: Field
    training: Sequence[Jaw]
    validation: Sequence[Jaw]
    batch: int
    steps_per_epoch: int

    def batches(self, rng: Generator, epoch: int, predict: Predict) -> Iterator[tuple[Tensor, Tensor]]:
        return (self._batch(self.training, rng) for _ in range(self.steps_per_epoch))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        cells, targets = logits.movedim(1, -1).flatten(0, -2), targets.flatten(0, -2)
        known = targets[:, MEMBER] >= 0
        member, wanted = cells[:, MEMBER][known], targets[:, MEMBER][known]
        loss = functional.binary_cross_entropy_with_logits(member, wanted) + dice_loss(member.sigmoid(), wanted)
        members = torch.nonzero(targets[:, MEMBER] > 0)[::3, 0]
        if len(members) == 0:
            return loss
        cells, targets = cells[members], targets[members]
        loss = loss + 0.5 * functional.binary_cross_entropy_with_logits(cells[:, UPPER], targets[:, UPPER])
        position = functional.cross_entropy(cells[:, POSITION], targets[:, _POSITION].long(), label_smoothing=0.02)
        if self.name == "tooth":
            return loss + 0.3 * position
        vectors = functional.smooth_l1_loss(cells[:, TO_CENTRE.start : BUCCAL.stop], targets[:, _VECTORS], beta=0.1)
        return loss + 0.5 * position + 1.5 * vectors

    def score(self, predict: Predict) -> float:
        return -float(np.mean([self.loss(predict(images), targets) for images, targets in self._held]))

    @cached_property
    def _held(self) -> list[tuple[Tensor, Tensor]]:
        rng = np.random.default_rng(0)
        return [self._batch(self.validation, rng) for _ in range(min(self.steps_per_epoch, 12))]

    def _batch(self, jaws: Sequence[Jaw], rng: Generator) -> tuple[Tensor, Tensor]:
        example = self._whole_jaw if self.name == "arch" else self._one_tooth
        images, targets = zip(*(example(jaws[at], rng) for at in rng.integers(len(jaws), size=self.batch)), strict=True)
        return torch.from_numpy(np.stack(images)), torch.from_numpy(np.stack(targets))

    def _whole_jaw(self, jaw: Jaw, rng: Generator) -> tuple[Floats, Floats]:
        """Seen from below or from the side, a jaw has no teeth to find. That is how its biting side is told."""
        surface, face_fdi = jaw.part(rng) if rng.random() < PART_SHARE else (jaw.surface, jaw.face_fdi)
        up = _strayed(rng, rng.choice([4, 14])).apply(jaw.up)
        if is_wrong := rng.random() < WRONG_SIDE_SHARE:
            up = -up if rng.random() < 0.6 else np.cross(up, rng.normal(size=3))
        middle = (surface.centres_mm.min(axis=0) + surface.centres_mm.max(axis=0)) / 2 + rng.normal(0, 3, 3)
        pose = _bent(rng, Pose.facing(middle, up, rng.normal(size=3)))
        seen = look(surface, pose, replace(self.field, cell_mm=self.field.cell_mm * rng.uniform(0.9, 1.1)))
        fdi = face_fdi[seen.faces] * (not is_wrong)
        targets, members = self._targets(jaw, fdi, seen.faces, fdi > 0), (fdi > 0) & (seen.faces >= 0)
        teeth = np.argmax(fdi[members][:, None] == jaw.numbers, axis=1)
        to_centre = (jaw.centres[teeth] - surface.centres_mm[seen.faces[members]]) / TO_CENTRE_UNIT_MM
        targets[members, _VECTORS] = np.hstack([to_centre @ pose.axes[:2].T, jaw.buccal[teeth] @ pose.axes[:2].T])
        return seen.image, targets

    def _one_tooth(self, jaw: Jaw, rng: Generator) -> tuple[Floats, Floats]:
        at = rng.integers(len(jaw.numbers))
        centre, number = jaw.centres[at] + rng.normal(0, 0.6, 3), jaw.numbers[at]
        if rng.random() < GUM_SHARE:
            spots = jaw.surface.centres_mm[rng.integers(len(jaw.face_fdi), size=60)] - 1.5 * jaw.up
            spots = spots[np.argsort(-spots @ jaw.up)]  # high gum is what passes for a tooth
            clear = spots[np.linalg.norm(spots[:, None] - jaw.centres, axis=2).min(axis=1) > 8]
            centre, number = (clear[0], 99) if len(clear) else (centre, number)
        up, buccal = _strayed(rng, 8).apply([jaw.up, jaw.buccal[at]])
        poses = tooth_poses(Pose.facing(centre, up, np.cross(up, buccal)), self.field)
        field = replace(self.field, cell_mm=self.field.cell_mm * rng.uniform(0.93, 1.07))
        seen = look(jaw.surface, _bent(rng, poses[rng.integers(len(poses))]), field)
        fdi = jaw.face_fdi[seen.faces]
        return seen.image, self._targets(jaw, fdi, seen.faces, fdi == number)

    def _targets(self, jaw: Jaw, fdi: Floats, faces: Floats, members: Floats) -> Floats:
        targets = np.zeros((*fdi.shape, _VECTORS.stop if self.name == "arch" else _VECTORS.start), np.float32)
        targets[..., MEMBER] = np.where((faces < 0) | (fdi == UNLABELLED), -1, members)
        targets[..., UPPER], targets[..., _POSITION] = jaw.upper, np.maximum(fdi % 10 - 1, 0)
        return targets


def arch_answer(logits: Tensor) -> Tensor:
    chances = [logits[:, : POSITION.start].sigmoid(), logits[:, POSITION].softmax(dim=1)]
    return torch.cat([*chances, logits[:, POSITION.stop :]] if logits.shape[1] > POSITION.stop else chances, dim=1)


def _strayed(rng: Generator, degrees: float) -> Rotation:
    return Rotation.from_rotvec(rng.normal(0, degrees, 3), degrees=True)


def _bent(rng: Generator, pose: Pose) -> Pose:
    """Perhaps mirrored, and a little stretched."""
    return Pose(pose.origin_mm, pose.axes * [[rng.choice([-1, 1]) * rng.uniform(0.95, 1.05)], [1], [1]])

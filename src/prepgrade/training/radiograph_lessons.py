"""Batches for the three radiograph networks: lesion crops, tooth boxes and half teeth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.evaluation.radiograph_figures import classifier_figures, labelled_halves, lesion_centres
from prepgrade.evaluation.radiograph_sets import LabelledRadiograph
from prepgrade.geometry.crop import Crop
from prepgrade.radiograph.detector import SIDE_UNIT_PX, detector_input
from prepgrade.radiograph.halves import half_picture
from prepgrade.radiograph.lesions import CROP_PX, standardised
from prepgrade.training.fit import Predict
from prepgrade.training.losses import dice_loss

Batch = tuple[Tensor, Tensor]
Radiographs = Sequence[LabelledRadiograph]
SHARES = {"lesions": 0.55, "false alarms": 0.3, "where others have lesions": 0.1, "anywhere": 0.05}
SEARCHED, SUSPECT_LOGIT = 12, -1.0
DETECTOR_WINDOW_PX = 160


def _stacked(examples: Sequence[tuple[Pixels, Floats]]) -> Batch:
    images, targets = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
    return images, targets.float()


def _regained(image: Pixels, rng: Generator) -> Pixels:
    curve = 128 + (np.arange(256) - 128) * rng.uniform(0.7, 1.4) + rng.normal(0, 8)
    return np.asarray(curve.clip(0, 255).astype(np.uint8)[image])


class LesionLessons:
    """The paper trains only on lesions' crops. Its false alarms are mixed in, since a radiograph is mostly sound."""

    def __init__(self, training: Radiographs, validation: Radiographs, batch: int, steps: int, paper: bool) -> None:
        self.batch, self.steps_per_epoch, self.paper = batch, steps, paper
        self.width_px = int(np.median([one.grey.shape[1] for one in training]))
        self.training, held = ([self._prepared(one) for one in side] for side in (training, validation))
        self.lesions = [
            (at, centre) for at, (_, mask) in enumerate(self.training) for centre in lesion_centres(mask > 127)
        ]
        crops = [(one, Crop(centre, CROP_PX, CROP_PX)) for one in held for centre in lesion_centres(one[1] > 127)]
        self.held = [(crop.take(image), crop.take(mask) > 127) for (image, mask), crop in crops]

    def _prepared(self, one: LabelledRadiograph) -> tuple[Pixels, Pixels]:
        image = standardised(one.grey, self.width_px)
        return image, cv2.resize(one.caries.view(np.uint8) * 255, image.shape[1::-1], interpolation=cv2.INTER_AREA)

    def batches(self, rng: Generator, epoch: int, predict: Predict) -> Iterator[Batch]:
        searched = rng.permutation(len(self.training))[: SEARCHED if epoch else 0].tolist()
        mistakes = [(at, centre) for at in searched for centre in self._false_alarms(at, predict)]
        for _ in range(self.steps_per_epoch):
            yield _stacked([self._crop(rng, mistakes) for _ in range(self.batch)])

    def _false_alarms(self, at: int, predict: Predict) -> Floats:
        image, mask = (part[: len(part) // 32 * 32, : part.shape[1] // 32 * 32] for part in self.training[at])
        claimed = predict(torch.from_numpy(image[None]))[0, 0].numpy() > SUSPECT_LOGIT
        return lesion_centres(claimed & (mask == 0))

    def _crop(self, rng: Generator, mistakes: Sequence[tuple[int, Floats]]) -> tuple[Pixels, Floats]:
        kind = rng.choice(len(SHARES), p=list(SHARES.values()))
        places = mistakes if kind == 1 and mistakes else self.lesions
        at, centre = places[int(rng.integers(len(places)))]
        image, mask = self.training[at if kind < 2 else rng.integers(len(self.training))]
        if kind == 3:
            centre = rng.random(2) * mask.shape[::-1]
        turn = rng.normal(0, 0.2) + np.pi * (rng.random() < 0.25)
        shifted = centre + rng.uniform(-0.3, 0.3, 2) * CROP_PX
        crop = Crop(shifted, CROP_PX * rng.uniform(0.8, 1.25), CROP_PX, turn, rng.random() < 0.5, rng.normal(0, 0.08))
        taken = crop.take(image)
        return np.dstack([_regained(taken[..., :2], rng), taken[..., 2:]]), crop.take(mask) / np.float32(255)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Dice at every supervised head. Cross-entropy, which the paper does without, makes short training steadier."""
        heads = torch.stack([dice_loss(head.sigmoid(), targets) for head in logits.unbind(1)])
        entropy = 0 if self.paper else 3 * functional.binary_cross_entropy_with_logits(logits[:, 0], targets)
        return (heads[0] + heads.mean()) / 2 + entropy

    def score(self, predict: Predict) -> float:
        images, wanted = _stacked(self.held)
        found = torch.cat([predict(part)[:, 0] for part in torch.split(images, self.batch)]) > 0
        return 1 - float(dice_loss(found.float(), wanted))


class BoxLessons:
    """Radiographs are shrunk until a tooth is about 48 pixels long."""

    def __init__(self, training: Radiographs, validation: Radiographs, batch: int, steps: int) -> None:
        self.batch, self.steps_per_epoch = batch, steps
        tooth_px = np.median(np.concatenate([(one.teeth[:, 2:] - one.teeth[:, :2]).max(axis=1) for one in training]))
        size = np.median([one.grey.shape[::-1] for one in training], axis=0) * 48 / tooth_px
        width, height = (max(round(side / 32) * 32, DETECTOR_WINDOW_PX) for side in size)
        self.size_px = width, height
        self.training, self.validation = ([self._prepared(one) for one in side] for side in (training, validation))

    def _prepared(self, one: LabelledRadiograph) -> tuple[Pixels, Floats]:
        scale = np.tile(np.array(self.size_px) / one.grey.shape[::-1], 2)
        return detector_input(one.grey, self.size_px), one.teeth * scale

    def batches(self, rng: Generator, epoch: int, predict: Predict) -> Iterator[Batch]:
        return (_stacked([self._window(rng) for _ in range(self.batch)]) for _ in range(self.steps_per_epoch))

    def _window(self, rng: Generator) -> tuple[Pixels, Floats]:
        image, boxes = self.training[rng.integers(len(self.training))]
        middle = rng.choice(boxes)[:2] + rng.normal(0, 30, 2) if rng.random() < 0.7 else rng.random(2) * self.size_px
        zoom = rng.uniform(0.85, 1.18, 2) * [rng.choice([-1, 1]), 1]
        shift = DETECTOR_WINDOW_PX / 2 - middle * zoom
        matrix = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])
        window = cv2.warpAffine(image, matrix, (DETECTOR_WINDOW_PX,) * 2)[..., None]
        moved = np.sort(boxes.reshape(-1, 2, 2) * zoom + shift, axis=1).reshape(-1, 4)
        return _regained(window, rng), _box_targets(moved, window.shape[:2])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        middles, near = targets[:, 0], targets[:, 0] * (targets[:, 0] > 0.2)
        entropy = functional.binary_cross_entropy_with_logits(logits[:, 0], middles)
        misses = (logits[:, 1:] - targets[:, 1:]).abs().mean(dim=1)
        return 20 * entropy + 3 * (misses * near).sum() / (near.sum() + 1)

    def score(self, predict: Predict) -> float:
        batches = (_stacked([(image, _box_targets(boxes, image.shape[:2]))]) for image, boxes in self.validation)
        return -float(np.mean([self.loss(predict(image), targets) for image, targets in batches]))


def _box_targets(boxes: Floats, shape: tuple[int, ...]) -> Floats:
    """A bump at each box's middle, and under it the distance to the box's four sides."""
    targets = np.zeros((5, *shape), np.float32)
    for left, top, right, bottom in boxes.tolist():
        rows, columns = (slice(max(int(low), 0), max(int(high), 0)) for low, high in ((top, bottom), (left, right)))
        part = targets[:, rows, columns]
        y, x = np.indices(part.shape[1:]) + np.array([rows.start, columns.start])[:, None, None] + 0.5
        bump = np.exp(
            -5 * (((2 * x - left - right) / (right - left)) ** 2 + ((2 * y - top - bottom) / (bottom - top)) ** 2)
        )
        own = np.concatenate([bump[None], np.array([x - left, y - top, right - x, bottom - y]) / SIDE_UNIT_PX])
        np.copyto(part, own, where=bump > part[0], casting="same_kind")
    return targets


def box_answer(logits: Tensor) -> Tensor:
    return torch.cat([logits[:, :1].sigmoid(), logits[:, 1:]], dim=1)


@dataclass(frozen=True)
class _Half:
    grey: Pixels
    corners: Floats
    is_carious: bool


class HalfLessons:
    """Carious and sound halves are drawn equally often. An epoch is as long as the set."""

    def __init__(self, training: Radiographs, validation: Radiographs, batch: int, side_px: int, enhancement: str):
        self.batch, self.side_px, self.enhancement = batch, side_px, enhancement
        halves, self.held = (
            [_Half(one.grey, *half) for one in side for half in labelled_halves(one)] for side in (training, validation)
        )
        self.kinds = [[half for half in halves if half.is_carious == kind] for kind in (False, True)]
        self.steps_per_epoch = max(len(halves) // batch, 1)

    def batches(self, rng: Generator, epoch: int, predict: Predict) -> Iterator[Batch]:
        for _ in range(self.steps_per_epoch):
            kinds = [self.kinds[at % 2] for at in range(self.batch)]
            yield _stacked([self._example(kind[rng.integers(len(kind))], rng) for kind in kinds])

    def _example(self, half: _Half, rng: Generator | None) -> tuple[Pixels, Floats]:
        corners = half.corners
        if rng:
            corners = corners[:: rng.choice([-1, 1])] + rng.normal(0, 0.04, (4, 2)) * np.ptp(corners, axis=0)
        picture = half_picture(half.grey, corners, self.side_px, self.enhancement)
        return _regained(picture, rng) if rng else picture, np.array([half.is_carious])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits.float(), targets)

    def score(self, predict: Predict) -> float:
        images, carious = _stacked([self._example(half, None) for half in self.held])
        scores = torch.cat([predict(part) for part in torch.split(images, self.batch)]).sigmoid()
        return classifier_figures(scores[:, 0].numpy(), carious[:, 0].numpy() > 0)["AUC"]

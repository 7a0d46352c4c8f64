"""Augmented batches of photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from prepgrade.domain.arrays import Pixels
from prepgrade.geometry.crop import CROWN_CROP_FACTOR, Crop
from prepgrade.training.fit import Predict
from prepgrade.training.networks import probability
from prepgrade.training.recipes import Recipe
from prepgrade.training.samples import Sample

LUMA = np.array([0.299, 0.587, 0.114])
WHOLE_CROP_SHARE = 0.15  # the last part of training sees whole crops, as inference will


@dataclass(frozen=True)
class PhotoLessons:
    recipe: Recipe
    training: Sequence[Sample]
    validation: Sequence[Sample]

    @property
    def steps_per_epoch(self) -> int:
        return len(self.training) // self.recipe.batch

    def batches(self, rng: Generator, epoch: int, predict: Predict) -> Iterator[tuple[Tensor, Tensor]]:
        recipe = self.recipe
        whole = epoch + 1 > recipe.epochs * (1 - WHOLE_CROP_SHARE)
        side_px = recipe.side_px if whole else recipe.window_px or recipe.side_px
        order = rng.permutation(len(self.training))[: self.steps_per_epoch * recipe.batch]
        for indices in order.reshape(-1, recipe.batch):
            yield make_batch([self.training[index] for index in indices], recipe, rng, side_px)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return self.recipe.loss(logits, targets)

    def score(self, predict: Predict) -> float:
        """The foreground's IoU."""
        recipe, both, either = self.recipe, 0, 0
        for start in range(0, len(self.validation), recipe.batch):
            photos, labels = make_batch(self.validation[start : start + recipe.batch], recipe, None, recipe.side_px)
            found, wanted = probability(predict(photos)) > 0.5, labels > 0.5
            both, either = both + int((found & wanted).sum()), either + int((found | wanted).sum())
        return both / max(either, 1)


def make_batch(samples: Sequence[Sample], recipe: Recipe, rng: Generator | None, side_px: int) -> tuple[Tensor, Tensor]:
    """Photos and labels, `side_px` wide at the recipe's magnification. With no `rng` they are not augmented."""
    photos, labels = [], []
    for sample in samples:
        photo, label = sample.decode(recipe.target)
        if recipe.target == "locator":
            photo, label = _whole_view(photo, label, rng, side_px)
        else:
            crop = _crown_crop(sample, rng, side_px, side_px / recipe.side_px)
            if rng and recipe.shear_deg:  # with the turns, shifts, zooms, flips and gains, as in paper 2.7
                crop = replace(crop, shear=np.tan(np.radians(rng.uniform(-1, 1) * recipe.shear_deg)))
            photo, label = crop.take(photo), crop.take(label)
        photos.append(_recoloured(photo, rng) if rng else photo)
        labels.append(label)
    return torch.from_numpy(np.stack(photos)), torch.from_numpy(np.stack(labels)) / 255


def _crown_crop(sample: Sample, rng: Generator | None, side_px: int, share: float) -> Crop:
    *centre, diameter = sample.crown_circle
    width = diameter * CROWN_CROP_FACTOR * share
    if rng is None:
        return Crop(np.array(centre), width, side_px)
    shift = rng.normal(0, (0.02 + 0.15 * (1 - share)) * diameter, 2)
    return Crop(centre + shift, width * rng.uniform(0.9, 1.12), side_px, rng.uniform(0, 2 * np.pi), rng.random() < 0.5)


def _whole_view(photo: Pixels, label: Pixels, rng: Generator | None, side_px: int) -> tuple[Pixels, Pixels]:
    """An oblong photo reaches the locator with black bars, so it is trained with them."""
    side = len(photo)
    crop = Crop(np.full(2, (side - 1) / 2), side, side_px)
    if rng:
        centre = crop.centre + rng.uniform(-0.05, 0.05, 2) * side
        crop = Crop(centre, side * rng.uniform(0.75, 0.9), side_px, rng.integers(4) * np.pi / 2, rng.random() < 0.5)
    photo, label = crop.take(photo), crop.take(label)
    if rng and rng.random() < 0.6:
        bar, axis = int(side_px * rng.uniform(0.03, 0.26)), int(rng.integers(2))
        for image in (photo, label):
            image.swapaxes(0, axis)[:bar] = image.swapaxes(0, axis)[-bar:] = 0
    return photo, label


def _recoloured(photo: Pixels, rng: Generator) -> Pixels:
    saturation = 0.0 if rng.random() < 0.15 else rng.uniform(0.6, 1.4)
    colour = (saturation * np.eye(3) + (1 - saturation) * LUMA) * np.exp(rng.normal(0, 0.04, (3, 1)) * saturation)
    curve = 255 * (np.arange(256) / 255) ** rng.uniform(0.75, 1.4) * rng.uniform(0.8, 1.1)
    photo = cv2.LUT(cv2.transform(photo, colour), np.minimum(curve + 0.5, 255).astype(np.uint8))
    return cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.5, 1.3)) if rng.random() < 0.12 else photo

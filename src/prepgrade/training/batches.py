"""Augmented batches."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from prepgrade.domain.arrays import Pixels
from prepgrade.geometry.crop import CROWN_CROP_FACTOR, Crop
from prepgrade.training.recipes import Recipe
from prepgrade.training.samples import Sample

LUMA = np.array([0.299, 0.587, 0.114])


def make_batch(samples: Sequence[Sample], recipe: Recipe, rng: Generator | None, side_px: int) -> tuple[Tensor, Tensor]:
    """Photos and labels, `side_px` wide at the recipe's magnification. With no `rng` they are not augmented."""
    photos, labels = [], []
    for sample in samples:
        photo, label = sample.decode(recipe.target)
        if recipe.target == "locator":
            photo, label = _whole_view(photo, label, rng, side_px)
        else:
            crop = _crown_crop(sample, rng, side_px, side_px / recipe.side_px)
            if (
                rng and recipe.shear_deg
            ):  # with the turns, shifts, zooms, flips and gains, the augmentation of paper 2.7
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

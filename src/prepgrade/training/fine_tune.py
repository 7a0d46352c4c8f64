"""Teach the networks a school's own photos."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.labelled import Labelled
from prepgrade.geometry.outline import enclosing_circle
from prepgrade.inference.repository import model_files, read_records, write_records
from prepgrade.training.export import export, restored
from prepgrade.training.fit import fit, named
from prepgrade.training.photo_lessons import PhotoLessons
from prepgrade.training.recipes import FINE_TUNING, Recipe
from prepgrade.training.samples import Sample, rendered_samples

LEAST_GROUPS = 10
VALIDATION_SHARE = 0.2
PHOTOS_PER_EPOCH = 240
# Rendered photos are mixed in, or a class in which every tooth is cut would teach the network that all teeth are.
REHEARSED = 120


def split_by_group(photos: Sequence[Labelled], seed: int) -> tuple[list[Labelled], list[Labelled]]:
    """For training and for validation. One tooth's photos on both sides would flatter the network."""
    if unknown := [photo.name for photo in photos if photo.group is None]:
        raise SetupError(
            f"It is not known whose tooth {unknown[0]} is. Put each student's or tooth's photos in a folder of their "
            "own, add a manifest with `file` and `student`, or give --one-each."
        )
    groups = sorted({str(photo.group) for photo in photos})
    if len(groups) < LEAST_GROUPS:
        raise SetupError(
            f"The usable photos are of {len(groups)} students or teeth, and at least {LEAST_GROUPS} are needed."
        )
    held = set(np.random.default_rng(seed).permutation(groups)[: round(VALIDATION_SHARE * len(groups))])
    return [photo for photo in photos if photo.group not in held], [photo for photo in photos if photo.group in held]


def fine_tune(
    photos: Sequence[Labelled],
    repository: Path,
    work: Path,
    seed: int,
    epochs: int | None,
    report: Callable[[str], None],
) -> list[Path]:
    """Adds a version of each network that the photos have labels for."""
    split_by_group(photos, seed)
    rehearsal, tuned = rendered_samples(work, "close", REHEARSED, seed, [], 1), []
    for part, recipe in FINE_TUNING.items():
        usable = [photo for photo in photos if part in photo.covers]
        if len({photo.group for photo in usable}) < LEAST_GROUPS:
            report(f"{part}: too few teeth have this label, so the network stays as it is.")
            continue
        recipe = replace(recipe, epochs=epochs or recipe.epochs)
        training, validation = ([_sample(photo, recipe) for photo in side] for side in split_by_group(usable, seed))
        start = model_files(repository)[recipe.target]
        inputs: list[Any] = [
            start.read_bytes(),
            *(part for sample in training + validation for part in (sample.photo, *sample.labels)),
        ]
        digest = hashlib.sha256(b"".join(inputs)).hexdigest()[:16]
        repeated = training * -(-PHOTOS_PER_EPOCH // len(training)) + rehearsal
        checkpoint = work / f"tuned-{part}-{digest}-seed{seed}x{recipe.epochs}.pt"
        build, lessons = partial(restored, start, recipe.architecture), PhotoLessons(recipe, repeated, validation)
        tuned.append((fit(build, recipe, lessons, seed, checkpoint, named(part, report)), recipe))
    records = read_records(repository)
    records["trained_photos"] = sorted({*records["trained_photos"], *(photo.sha256 for photo in photos)})
    records["trained_groups"] = sorted({*records["trained_groups"], *(photo.group_digest for photo in photos)})
    write_records(repository, records)
    return [export(network, recipe.target, repository) for network, recipe in tuned]


def _sample(photo: Labelled, recipe: Recipe) -> Sample:
    centre, diameter = enclosing_circle(photo.silhouette)
    label = cv2.imencode(".png", photo.covers["cusps" if recipe.target == "cusps" else "cavity"])[1]
    return Sample(cv2.imencode(".png", photo.pixels[..., ::-1])[1], (label, label), (*centre, diameter))

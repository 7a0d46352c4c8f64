"""Random fields and strokes."""

import cv2
import numpy as np
from numpy.random import Generator

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur


def smooth_noise(rng: Generator, shape: tuple[int, ...], wavelength_cells: float) -> Floats:
    """A field of about unit deviation whose bumps are `wavelength_cells` apart."""
    coarse = [int(side / max(wavelength_cells, 1.0)) + 3 for side in shape[:2]]
    return cv2.resize(rng.standard_normal(coarse, np.float32), (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def wander(rng: Generator, start: Floats, heading: float, length: float, bend: float = 0.25) -> Floats:
    """(9, 2) points along a gently bending line."""
    headings = heading + np.cumsum(rng.normal(0, bend, 8))
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * length / 8
    return np.vstack([start, start + np.cumsum(steps, axis=0)])


def strokes(shape: tuple[int, ...], lines_cells: list[Floats], softness_cells: float) -> Floats:
    """Lines drawn from 0 to about 1, with a Gaussian cross-section."""
    canvas = np.zeros(shape[:2], np.uint8)
    cv2.polylines(canvas, [np.round(line * 16).astype(np.int32) for line in lines_cells], False, (255,), shift=4)
    return np.minimum(blur(canvas / 255, softness_cells) * max(1.0, 2.5 * softness_cells), 1.3)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))

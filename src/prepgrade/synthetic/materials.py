"""The colours of plastic teeth, of natural ones, and of what lies around them. All are linear RGB albedos."""

import cv2
import numpy as np
from numpy.random import Generator

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur
from prepgrade.synthetic.noise import log_uniform, smooth_noise, strokes, wander

GUM = (0.62, 0.17, 0.18)
GLOVES = ((0.1, 0.3, 0.7), (0.25, 0.15, 0.6), (0.03, 0.03, 0.035), (0.8, 0.78, 0.7), (0.65, 0.38, 0.28))
BACKDROPS = (GUM, (0.02, 0.02, 0.02), (0.75, 0.75, 0.75), (0.4, 0.4, 0.4), (0.04, 0.14, 0.45), (0.05, 0.3, 0.15))


def varied(rng: Generator, colour: tuple[float, float, float], spread: float) -> Floats:
    return np.minimum(np.multiply(colour, np.exp(rng.normal(0, spread) + rng.normal(0, spread / 2, 3))), 0.93).astype(
        np.float32
    )


def mix(base: Floats, over: Floats, share: Floats) -> Floats:
    return np.asarray(base + (over - base) * np.clip(share, 0, 1)[..., None], np.float32)


def plastic(rng: Generator) -> Floats:
    """From white to deep ivory."""
    yellowness = rng.uniform(0, 1)
    return varied(rng, (0.87, 0.86 - 0.13 * yellowness, 0.82 - 0.36 * yellowness), 0.03)


def glove(rng: Generator) -> Floats:
    return varied(rng, GLOVES[rng.integers(len(GLOVES))], 0.15)


def backdrop(rng: Generator, shape: tuple[int, ...], cell_mm: float, gum: bool, paper: bool = False) -> Floats:
    """Cloth, paper, a bench or gum, perhaps with printing and odds and ends on it."""
    colour = varied(rng, GUM if gum else BACKDROPS[rng.integers(len(BACKDROPS))], 0.25)
    if not gum and rng.random() < 0.25:
        colour = rng.uniform(0.02, 0.85, 3).astype(np.float32)
    if paper:
        colour = varied(rng, (0.8, 0.8, 0.78), 0.04) * np.float32(rng.uniform(0.45, 1.1))
    grain = smooth_noise(rng, shape, log_uniform(rng, 0.1, 12) / cell_mm) * log_uniform(rng, 0.005, 0.25)
    canvas = np.ascontiguousarray(np.exp(grain * (0.2 if paper else 1))[..., None] * colour, np.float32)
    side = shape[0]
    for _ in range(rng.integers(1, 9) * (rng.random() < 0.35)):
        ink = (rng.uniform(0.02, 0.9) * rng.uniform(0.5, 1, 3) ** rng.choice([0.1, 2])).tolist()
        (x, y), (u, v) = rng.integers(0, side, (2, 2)).tolist()
        kind = rng.integers(4)
        if kind == 0:
            cv2.ellipse(canvas, (x, y), (u // 4 + 2, v // 4 + 2), rng.uniform(0, 180), 0, 360, ink, -1)
        elif kind == 1:
            cv2.rectangle(canvas, (x, y), (u, v), ink, -1)
        else:
            cv2.line(canvas, (x, y), (u, v), ink, int(log_uniform(rng, 1, side / 8)))
    return np.minimum(blur(canvas, 0.7), 0.93)


def blemished(rng: Generator, albedo: Floats, cell_mm: float) -> Floats:
    """Mottling, specks, dust, scratches and pencil lines."""
    shape = albedo.shape
    mottle = smooth_noise(rng, shape, log_uniform(rng, 0.3, 4) / cell_mm) * log_uniform(rng, 0.003, 0.04)
    albedo = albedo * np.exp(mottle)[..., None]
    for colour, chance, longest_mm in (((0.2, 0.17, 0.14), 0.4, 0.15), ((0.92,) * 3, 0.2, 0.3), ((0.2,) * 3, 0.1, 6)):
        if rng.random() < chance:
            starts = rng.normal(0.5, 0.2, (rng.integers(1, 5 if longest_mm > 1 else 25), 2)) * shape[0]
            lines = [wander(rng, at, rng.uniform(0, 7), rng.random() * longest_mm / cell_mm) for at in starts]
            marks = strokes(shape, lines, rng.uniform(0.02, 0.07) / cell_mm) * rng.uniform(0.3, 1)
            albedo = mix(albedo, varied(rng, colour, 0.1), marks)
    return albedo


def cut_plastic(rng: Generator, albedo: Floats, cell_mm: float) -> Floats:
    """A bur leaves plastic matt and scored; two-layer teeth show a dentine colour under the enamel."""
    scoring = smooth_noise(rng, albedo.shape, rng.uniform(0.05, 0.25) / cell_mm) * log_uniform(rng, 0.004, 0.06)
    dentine = varied(rng, (0.95, 0.8, 0.55), 0.2) if rng.random() < 0.1 else 1.0
    lighter = np.exp(rng.normal(0.015, 0.04) * (rng.random() < 0.7))
    return np.asarray(np.minimum(albedo * np.exp(scoring)[..., None] * dentine * lighter, 0.95), np.float32)


def natural(rng: Generator, albedo: Floats, heights_mm: Floats, teeth: Floats, cell_mm: float) -> Floats:
    """Enamel that darkens toward its fossae, with stained fissures and spots of caries: none of it is a preparation."""
    table = np.clip(10 * blur(teeth, 1 / cell_mm) - 9, 0, 1)
    hollow = np.clip((blur(heights_mm, 1.0 / cell_mm) - heights_mm) * rng.uniform(2, 6), 0, 1) * table
    albedo = mix(albedo, albedo * varied(rng, (0.9, 0.65, 0.35), 0.15), hollow * rng.random())
    fissure = (blur(heights_mm, 0.25 / cell_mm) - heights_mm - rng.uniform(0.005, 0.035)) * rng.uniform(10, 60)
    patchy = smooth_noise(rng, albedo.shape, 1.5 / cell_mm) + rng.uniform(-0.5, 1)
    spots = (smooth_noise(rng, albedo.shape, rng.uniform(0.4, 1.2) / cell_mm) * hollow - rng.uniform(0.2, 1.2)) * 3
    stain = np.maximum(np.clip(fissure, 0, 1) * patchy * hollow * 2, spots)
    stain = blur(np.clip(stain, 0, 1), rng.uniform(0.03, 0.12) / cell_mm)
    albedo = mix(albedo, albedo * varied(rng, (0.8, 0.45, 0.18), 0.2), blur(stain, 0.25 / cell_mm) * 2 * rng.random())
    return mix(albedo, varied(rng, (0.14, 0.06, 0.02), 0.6), stain * rng.uniform(0, 2))


def filling(rng: Generator, albedo: Floats, cell_mm: float) -> Floats:
    """Amalgam, gold or composite."""
    colour = ((0.13, 0.13, 0.14), (0.3, 0.3, 0.31), (0.7, 0.5, 0.13), (0.9, 0.87, 0.78))[rng.integers(4)]
    tarnish = smooth_noise(rng, albedo.shape, rng.uniform(0.15, 0.8) / cell_mm) * (0.02 if colour[2] > 0.5 else 0.35)
    return np.asarray(np.minimum(np.exp(tarnish)[..., None] * varied(rng, colour, 0.1), 0.93))

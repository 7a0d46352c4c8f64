"""Shading a height map as a camera would see it: lamps, shadows, sky, bounced light and gloss."""

import cv2
import numpy as np
from numpy.random import Generator

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur
from prepgrade.synthetic.noise import log_uniform, smooth_noise

SKY_DIRECTIONS = 8
HORIZON_STEPS_MM = (0.05, 0.1, 0.2, 0.35, 0.55, 0.85, 1.3, 2.0, 3.0, 4.5)


def shade(rng: Generator, heights_mm: Floats, cell_mm: float, albedo: Floats, gloss: Floats) -> Floats:
    """Linear (rows, columns, 3) radiance under a random room."""
    normals = _normals(heights_mm, cell_mm, edge_share=rng.choice([0, rng.random()]))
    sky = _sky_light(rng, heights_mm, cell_mm, normals)
    ambient = log_uniform(rng, 0.08, 1.5)
    light = sky[..., None] * ambient * _tint(rng)
    glare = np.zeros_like(sky)
    shininess, strength = log_uniform(rng, 12, 500), log_uniform(rng, 0.02, 0.35)
    rippled = _rippled(rng, normals, cell_mm)
    for direction, power, softness in _lamps(rng):
        lit = power * _unshadowed(rng, heights_mm, cell_mm, direction, softness)
        light += (lit * np.maximum(normals @ direction, 0))[..., None] * _tint(rng)
        halfway = _unit(direction + np.array([0, 0, 1], np.float32))
        glare += lit * np.exp(shininess * (rippled @ halfway - 1)) * strength * (shininess / 30) ** 0.6
    diffuse = _with_bounces(rng, light, albedo, sky, normals, cell_mm)
    translucency = rng.uniform(0, 0.65) * (rng.random() < 0.5) * (gloss > 0)[..., None].astype(np.float32)
    glow = albedo * blur(diffuse, rng.uniform(0.1, 0.7) / cell_mm) / blur(albedo + 0.01, 0.4 / cell_mm)
    sheen = rng.uniform(0, 0.06) * sky * ambient
    return np.asarray(diffuse + translucency * (glow - diffuse) + ((glare + sheen) * gloss)[..., None])


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None], np.float32)


def _tint(rng: Generator) -> Floats:
    warmth = rng.normal(0, 0.07)
    return np.exp(np.array([warmth, rng.normal(0, 0.025), -warmth], np.float32))


def _lamps(rng: Generator) -> list[tuple[Floats, float, float]]:
    """Direction, power and angular size of each lamp: a ring or flash at the lens, or one to three in the room."""
    at_lens = rng.random() < 0.25
    lamps = []
    for index in range(rng.integers(1, 4)):
        zenith = np.radians(rng.uniform(0, 14) if at_lens else rng.uniform(5, 58))
        azimuth = rng.uniform(0, 2 * np.pi)
        direction = np.array([np.sin(zenith) * np.cos(azimuth), np.sin(zenith) * np.sin(azimuth), np.cos(zenith)])
        power = rng.uniform(0.1, 0.8) if index else 1.0
        lamps.append((direction.astype(np.float32), power, rng.choice([0, rng.uniform(0.02, 0.25)])))
    return lamps


def _normals(heights_mm: Floats, cell_mm: float, edge_share: float) -> Floats:
    """With no `edge_share`, a sheer drop has no face of its own, as above an undercut wall."""
    padded = np.pad(heights_mm, 1, mode="edge")
    slopes = []
    for steps in (np.diff(padded[1:-1], axis=1).T, np.diff(padded[:, 1:-1], axis=0)):
        before, after = steps[:-1] / cell_mm, steps[1:] / cell_mm
        gentler = np.where(np.abs(before) < np.abs(after), before, after)
        slopes.append(np.where(np.abs(before - after) > 1, gentler, (before + after) / 2))
        slopes[-1] += np.clip((before + after) / 2 - slopes[-1], -3, 3) * np.float32(edge_share)
    return _unit(np.dstack([-slopes[0].T, -slopes[1], np.ones_like(heights_mm)]))


def _rippled(rng: Generator, normals: Floats, cell_mm: float) -> Floats:
    """Fine texture or a film of water breaks highlights up."""
    size, depth = log_uniform(rng, 0.08, 0.8) / cell_mm, log_uniform(rng, 0.003, 0.1)
    return _unit(normals + depth * np.dstack([smooth_noise(rng, normals.shape, size) for _ in range(3)]))


def _sky_light(rng: Generator, heights_mm: Floats, cell_mm: float, normals: Floats) -> Floats:
    """Light from the part of the sky that clears the horizon; 1 on open, level ground."""
    rows, columns = heights_mm.shape
    pad = int(HORIZON_STEPS_MM[-1] / cell_mm) + 1
    padded = np.pad(heights_mm, pad, mode="edge")
    total, brighter_side, contrast = np.zeros_like(heights_mm), rng.uniform(0, 2 * np.pi), rng.uniform(0, 0.7)
    for azimuth in (np.arange(SKY_DIRECTIONS) + rng.random()) * 2 * np.pi / SKY_DIRECTIONS:
        toward = np.array([np.cos(azimuth), np.sin(azimuth), 0], np.float32)
        horizon = np.zeros_like(heights_mm)
        for step in HORIZON_STEPS_MM:
            dx, dy = np.round(toward[:2] * max(step / cell_mm, 1)).astype(int).tolist()
            rise = padded[pad + dy : pad + dy + rows, pad + dx : pad + dx + columns] - heights_mm
            np.maximum(horizon, rise * float(1 / (np.hypot(dx, dy) * cell_mm)), out=horizon)
        open_share = 1 / (1 + horizon**2)
        seen = normals[..., 2] * open_share + (normals @ toward) * (
            np.pi / 2 - np.arctan(horizon) - horizon * open_share
        )
        total += np.maximum(seen, 0) * float(1 + contrast * np.cos(azimuth - brighter_side))
    return total / SKY_DIRECTIONS


def _unshadowed(rng: Generator, heights_mm: Floats, cell_mm: float, direction: Floats, softness: float) -> Floats:
    """The share of a lamp that each cell sees. Rows are turned to run from the lamp, where a running maximum shades."""
    side = len(heights_mm)
    wide, samples = int(side * 1.42), 4 if softness else 1
    lit = np.zeros_like(heights_mm)
    for _ in range(samples):
        x, y, z = (direction + rng.normal(0, softness, 3) * [1, 1, 0]).tolist()
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), float(np.degrees(np.arctan2(-y, -x))), 1)
        turn[:, 2] = turn[:, 2] + (wide - side) / 2
        ramp = np.arange(wide, dtype=np.float32) * float(cell_mm * z / max(np.hypot(x, y), 0.02))
        turned = cv2.warpAffine(heights_mm, turn, (wide, wide), borderMode=cv2.BORDER_REPLICATE) + ramp
        clear = np.clip(1 - (np.maximum.accumulate(turned, axis=1) - turned) / 0.08, 0, 1)
        lit += cv2.warpAffine(clear, turn, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return blur(lit / samples, 0.4 * softness / cell_mm)


def _with_bounces(
    rng: Generator, light: Floats, albedo: Floats, sky: Floats, normals: Floats, cell_mm: float
) -> Floats:
    """What the sky does not reach is lit by nearby hollows, which is why a pale cavity glows instead of going black."""
    enclosed = np.clip(1 - sky, 0, 1)[..., None]
    weight = (enclosed + 0.03) / np.maximum(normals[..., 2:], 0.3)
    reach, gain = rng.uniform(0.3, 0.9) / cell_mm, rng.uniform(0.7, 1.2)
    share = np.minimum(enclosed * gain, 1.0) / blur(weight[..., 0], reach)[..., None]
    # Walls catch light that the plan view hardly shows, and pass it on.
    spill = blur(light * albedo, 1.5 / cell_mm) * enclosed * rng.uniform(0, 0.4)
    radiance = albedo * (light + spill)
    for _ in range(4):
        radiance = albedo * (light + spill + share * blur(radiance * weight, reach))
    return np.asarray(radiance)

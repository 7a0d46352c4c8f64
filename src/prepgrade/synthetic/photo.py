"""Rendered photos of teeth, with the labels that the networks learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.height_map import blur
from prepgrade.domain.observation import CUSP_RADIUS_MM
from prepgrade.synthetic import materials
from prepgrade.synthetic.camera import develop
from prepgrade.synthetic.cavity import Cavity, prepared_heights
from prepgrade.synthetic.crown import Crown
from prepgrade.synthetic.lighting import shade
from prepgrade.synthetic.noise import smooth_noise


@dataclass(frozen=True)
class Scene:
    """One tooth, or none, and how it is framed. A `filled` cavity is flush with the surface, so it is no cavity."""

    crown: Crown | None
    cavity: Cavity | None = None
    neighbours: Sequence[Crown] = ()
    field_mm: float = 15.0
    side_px: int = 288
    offset_mm: tuple[float, float] = (0.0, 0.0)
    turn_deg: float = 0.0
    tilt_deg: float = 0.0
    natural: bool = False
    filled: bool = False
    gloved: bool = False
    on_paper: bool = False

    @property
    def mm_per_px(self) -> float:
        return self.field_mm / self.side_px


@dataclass(frozen=True)
class RenderedPhoto:
    """RGB pixels, and each pixel's cover (0 to 1) by the cavity, by a cusp's cap and by any crown."""

    pixels: Pixels
    cavity: Floats
    cusps: Floats
    crowns: Floats
    crown_circle: tuple[float, float, float]  # x, y and diameter, in pixels, around the subject


def render_photo(rng: Generator, scene: Scene) -> RenderedPhoto:
    cell = scene.mm_per_px
    points = _tooth_coordinates(scene)
    heights, tooth_number = _heights(rng, scene, points)
    fingers = _fingers(rng, points) if scene.gloved else np.full_like(heights, np.nan)
    gloves = (fingers > heights) & (tooth_number == 0)
    heights = np.where(gloves, fingers, heights)
    look = _TiltedLookup(heights, np.tan(np.radians(scene.tilt_deg)) / cell)
    heights, points = look(heights), look(points)
    teeth = np.clip(3 * look(blur(tooth_number > 0, 1.2)) - 1, 0, 1)
    tooth_number = look(tooth_number, cv2.INTER_NEAREST)
    outlined = _cavity_cover(scene, points) * (tooth_number == 1)
    albedo, gloss = _surfaces(rng, scene, heights, teeth, outlined)
    if scene.gloved:
        cover = look(blur(gloves, 0.7)) * (1 - teeth)
        albedo, gloss = materials.mix(albedo, materials.glove(rng), cover), np.maximum(gloss, cover * rng.random())
    pixels = develop(rng, shade(rng, heights, cell, albedo, gloss), tooth_number == 1)
    contacts = cv2.dilate(tooth_number, np.ones((3, 3))) > tooth_number
    (x, y), radius = cv2.minEnclosingCircle(np.argwhere(tooth_number.T == 1).astype(np.int32).reshape(-1, 1, 2))
    cavity = outlined * (not scene.filled)
    return RenderedPhoto(pixels, cavity, _cusp_cover(scene, points), teeth * ~contacts, (x, y, 2 * radius))


def _tooth_coordinates(scene: Scene) -> Floats:
    steps = (np.arange(scene.side_px, dtype=np.float32) - (scene.side_px - 1) / 2) * scene.mm_per_px
    cos, sin = np.cos(np.radians(scene.turn_deg)), np.sin(np.radians(scene.turn_deg))
    offsets = np.dstack(np.meshgrid(steps - scene.offset_mm[0], steps - scene.offset_mm[1]))
    return np.asarray(offsets @ np.array([[cos, -sin], [sin, cos]]), np.float32)


def _heights(rng: Generator, scene: Scene, points: Floats) -> tuple[Floats, Floats]:
    """The scene's height map, and which tooth covers each cell: 1 for the subject, 0 for the ground."""
    lumps = smooth_noise(rng, points.shape, rng.uniform(3, 12) / scene.mm_per_px) * rng.choice([0, rng.uniform(0, 0.8)])
    heights = (lumps - rng.uniform(6.5, 10)).astype(np.float32)
    number = np.zeros_like(heights)
    if scene.crown is None:
        return heights, number
    layers = [scene.crown.surface.at(points)]
    if scene.cavity and not scene.filled:
        layers = [prepared_heights(scene.crown, scene.cavity, points)]
    edges = {1: _extent_mm(scene.crown, 1), -1: _extent_mm(scene.crown, -1)}
    curve, side = rng.normal(0, 0.008), int(rng.choice([-1, 1]))
    for neighbour in scene.neighbours:
        along = edges[side] + _extent_mm(neighbour, -side) + rng.uniform(-0.5, 0.4)
        place = np.array([side * along, curve * along**2 + rng.normal(0, 0.3)], np.float32)
        layers.append(neighbour.surface.at(points - place) + rng.normal(0, 0.3))
        edges[side], side = along + _extent_mm(neighbour, side), -side
    for index, layer in enumerate(layers, 1):
        number[layer > heights] = index
        heights = np.fmax(heights, layer)
    # A silhouette drawn on a grid is a staircase, which a tilted view would stretch into stripes.
    silhouette = np.clip(12 * (0.5 - np.abs(blur(number > 0, 1.5) - 0.5)), 0, 1)
    heights = heights + silhouette * (blur(heights, 1.5) - heights)
    return blur(heights, rng.choice([0, 0, rng.uniform(0.02, 0.06)]) / scene.mm_per_px), number


def _fingers(rng: Generator, points: Floats) -> Floats:
    """The heights of a finger and a thumb that hold the tooth from either side; NaN elsewhere."""
    heights = np.full(points.shape[:2], np.nan, np.float32)
    for heading in rng.uniform(0, 2 * np.pi) + np.array([0, rng.normal(np.pi, 0.3)]):
        radius, toward = rng.uniform(6, 9), np.array([np.cos(heading), np.sin(heading)], np.float32)
        along, across = points @ toward - radius - rng.uniform(2, 4.5), points @ (toward[::-1] * [-1, 1])
        inside = radius**2 - across**2 - np.minimum(along, 0) ** 2
        heights = np.fmax(heights, np.where(inside > 0, 0.6 * np.sqrt(np.abs(inside)) - 7, np.nan))
    return np.asarray(heights + 0.06 * smooth_noise(rng, heights.shape, 6), np.float32)


def _extent_mm(crown: Crown, side: int) -> float:
    return float((side * crown.surface.grid()[0][np.isfinite(crown.surface.heights_mm)]).max())


class _TiltedLookup:
    """Resamples a map as a camera tilted along x sees it: nearer points shift further, and hide those behind."""

    def __init__(self, heights_mm: Floats, shift_px_per_mm: float) -> None:
        rows, columns = heights_mm.shape
        x = np.arange(columns, dtype=np.float32)
        seen_at = np.maximum.accumulate(x + (heights_mm + 1.5) * abs(shift_px_per_mm), axis=1)
        self._x = np.array([np.interp(x, row, x) for row in seen_at], np.float32)
        self._y = np.repeat(np.arange(rows, dtype=np.float32)[:, None], columns, axis=1)

    def __call__(self, values: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
        return cv2.remap(values, self._x, self._y, interpolation, borderMode=cv2.BORDER_REPLICATE)


def _cavity_cover(scene: Scene, points: Floats) -> Floats:
    if scene.cavity is None:
        return np.zeros(points.shape[:2], np.float32)
    return np.asarray(np.clip(0.5 - np.nan_to_num(scene.cavity.distance.at(points), nan=9) / scene.mm_per_px, 0, 1))


def _cusp_cover(scene: Scene, points: Floats) -> Floats:
    nearest = np.full(points.shape[:2], 99, np.float32)
    for x, y, _ in [] if scene.crown is None else scene.crown.tips_mm.tolist():
        nearest = np.minimum(nearest, np.hypot(points[..., 0] - x, points[..., 1] - y))
    return np.clip(0.5 + (CUSP_RADIUS_MM - nearest) / scene.mm_per_px, 0, 1)


def _surfaces(rng: Generator, scene: Scene, heights: Floats, teeth: Floats, outlined: Floats) -> tuple[Floats, Floats]:
    """Each cell's albedo and gloss."""
    cell = scene.mm_per_px
    tooth = np.broadcast_to(materials.plastic(rng), (*heights.shape, 3))
    if scene.natural:
        tooth = materials.natural(rng, tooth, heights, teeth, cell)
    inside = (materials.filling if scene.filled else materials.cut_plastic)(rng, tooth, cell)
    tooth = materials.blemished(rng, materials.mix(tooth, inside, outlined), cell)
    gum = scene.natural or (bool(scene.neighbours) and rng.random() < 0.7)
    albedo = materials.mix(materials.backdrop(rng, heights.shape, cell, gum, scene.on_paper), tooth, teeth)
    cut_gloss = rng.uniform(1, 5) if scene.filled else rng.uniform(0.02, 1) ** 2
    gloss = teeth * (1 + (cut_gloss - 1) * outlined) + (1 - teeth) * (gum * rng.random())
    return albedo, np.asarray(gloss * (3 if scene.natural else 1), np.float32)

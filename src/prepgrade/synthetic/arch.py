"""Generated jaws as labelled meshes: crowns in their gum, with brackets, cavities and a scan's ragged edge."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

from prepgrade.domain.arch import GUM, LabelledArch
from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur
from prepgrade.domain.scan import Scan
from prepgrade.synthetic import tooth_forms
from prepgrade.synthetic.dentition import Dentition, SetTooth, random_dentition
from prepgrade.synthetic.noise import smooth_noise
from prepgrade.synthetic.solids import blended_union, box, rounded_intersection
from prepgrade.synthetic.tooth_forms import ToothForm

FAR_MM = 4.0
LATTICE = 7  # a crown is bent through this many points along each axis


@dataclass(frozen=True)
class Style:
    """What a whole jaw has in common."""

    gum_lip_mm: float
    gum_rounding_mm: float
    gum_rise_mm: float
    fusing_mm: float
    has_brackets: bool
    cavity_share: float
    flares: Floats  # how fast the gum thickens toward the cheek, and toward the tongue

    @classmethod
    def random(cls, rng: Generator) -> "Style":
        lip, rounding, rise, fusing = rng.uniform([0.1, 0.5, 0.3, 0.15], [1.0, 1.6, 1.5, 0.7])
        flares = rng.uniform([0.2, 0.2], [0.55, 0.7])
        return cls(lip, rounding, rise, fusing, rng.random() < 0.15, 0.4 * (rng.random() < 0.3), flares)


@dataclass(frozen=True)
class Grid:
    """Coordinates that broadcast to (z, y, x)."""

    x: Floats
    y: Floats
    z: Floats
    voxel_mm: float

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.z.size, self.y.size, self.x.size

    def near(self, point_mm: Floats, reach_mm: float, depth_mm: float) -> tuple[tuple[slice, ...], "Grid"]:
        bounds = zip((self.z, self.y, self.x), point_mm[::-1], (depth_mm, reach_mm, reach_mm), strict=True)
        z, y, x = (slice(*np.searchsorted(axis.ravel(), [at - by, at + by])) for axis, at, by in bounds)
        return (z, y, x), Grid(self.x[x], self.y[y], self.z[z], self.voxel_mm)

    def along(self, direction: Floats, origin_mm: Floats) -> Floats:
        x, y, z, offset = np.append(direction, direction @ origin_mm).astype(np.float32)
        return np.asarray(self.x * x + self.y * y - offset + (self.z * z if z else 0))


def random_arch(
    rng: Generator, forms: Sequence[ToothForm], upper: bool, regular: bool = False, voxel_mm: float = 0.36
) -> LabelledArch:
    dentition, style = random_dentition(rng, forms, upper, regular), Style.random(rng)
    low, high = dentition.ridge_mm.min(axis=0) - [15, 9, 22], dentition.ridge_mm.max(axis=0) + np.array([15, 14, 3])
    x, y, z = (np.arange(start, end, voxel_mm, dtype=np.float32) for start, end in zip(low, high, strict=True))
    grid = Grid(x, y[:, None], z[:, None, None], voxel_mm)
    teeth, roots = np.full((2, *grid.shape), FAR_MM, np.float32)
    owner, nearest = np.zeros(grid.shape, np.uint8), teeth.copy()
    for tooth in dentition.teeth:
        part, around = grid.near(tooth.top_mm, 8.5, 13)
        teeth_here = _crown(rng, tooth, around)
        _add_root(rng, tooth, style, grid, roots, part, teeth_here)
        if not regular:
            teeth_here = _treated(rng, tooth, style, around, teeth_here)
        owner[part][teeth_here < nearest[part]] = tooth.fdi
        nearest[part] = np.minimum(nearest[part], teeth_here)
        teeth[part] = blended_union(teeth[part], teeth_here, style.fusing_mm)
    ridge, scanned_mm = _ridge(rng, dentition, grid)
    gum = gaussian_filter(blended_union(roots, ridge, 2.5), rng.uniform(0.5, 1.6), truncate=2)
    gum += _lumps(rng, grid, 3, 0.1 * rng.random()) + _lumps(rng, grid, 7, 0.2)
    solid = blended_union(teeth, gum, style.fusing_mm) + _lumps(rng, grid, 1.1, 0.07 * rng.random())
    cells, faces, _, _ = marching_cubes(solid, 0, allow_degenerate=False)
    at = tuple(np.round(cells[faces].mean(axis=1)).astype(int).T)
    margin = map_coordinates(np.minimum(gum - teeth, FAR_MM), cells[faces].mean(axis=1).T, order=1)
    labels = np.where(margin > 0, owner[at], GUM)
    kept = (z[at[0]] > scanned_mm[at[1:]]) | (labels > 0)
    used, faces = np.unique(faces[kept], return_inverse=True)
    return LabelledArch(Scan(cells[used, ::-1] * voxel_mm + low, faces.reshape(-1, 3)), labels[kept].astype(np.int16))


def _enlarged(values: Floats, shape: tuple[int, ...]) -> Floats:
    """Linear interpolation, axis by axis."""
    for size in shape:
        places = np.linspace(0, len(values) - 1, size, dtype=np.float32)
        weights = np.maximum(1 - np.abs(np.arange(len(values), dtype=np.float32)[:, None] - places), 0)
        values = np.tensordot(values, weights, (0, 0))
    return values


def _lumps(rng: Generator, grid: Grid, wavelength_mm: float, height_mm: float) -> Floats:
    coarse = [int(side * grid.voxel_mm / wavelength_mm) + 2 for side in grid.shape]
    return _enlarged(np.float32(height_mm) * rng.standard_normal(coarse, np.float32), grid.shape)


def _crown(rng: Generator, tooth: SetTooth, grid: Grid) -> Floats:
    form = tooth.form
    lattice = np.meshgrid(*(np.linspace(axis.min(), axis.max(), LATTICE) for axis in (grid.z, grid.y, grid.x)))
    points = np.stack(lattice[::-1], axis=-1).swapaxes(0, 1)
    sources = (points - tooth.top_mm) @ tooth.axes.T / tooth.stretch + rng.normal(0, 0.12, points.shape)
    if form.modes is not None and form.landmarks is not None:
        moved = np.tensordot(rng.normal(0, 0.9, len(form.modes)), form.modes, 1)
        sources -= moved[KDTree(form.landmarks).query(sources, 12)[1]].mean(axis=-2)
    cells = ((sources - tooth_forms.CORNER_MM) / tooth_forms.VOXEL_MM)[..., ::-1].astype(np.float32)
    solid = map_coordinates(form.solid, _enlarged(cells, grid.shape), order=1, cval=FAR_MM)
    height = grid.along(tooth.axes[2], tooth.top_mm)
    table = np.exp(-((grid.along(tooth.axes[1], tooth.top_mm) / 3) ** 2)) * (height > -3.5) * (tooth.fdi % 10 > 3)
    fissures = np.exp(-((smooth_noise(rng, grid.shape[1:], 3 / grid.voxel_mm) / 0.3) ** 2))
    worn = np.maximum(solid + np.float32(rng.uniform(0, 0.5)) * table * fissures, height + rng.normal(-0.8, 0.7))
    return np.asarray(worn, np.float32)


def _add_root(
    rng: Generator,
    tooth: SetTooth,
    style: Style,
    grid: Grid,
    roots: Floats,
    crown_part: tuple[slice, ...],
    crown: Floats,
) -> None:
    """The gum around one tooth: it meets the crown along a scalloped line, and thickens below it."""
    part, around = grid.near(tooth.top_mm, 11.5, 30)
    width, thickness, height = tooth.form.size_mm * tooth.stretch
    neck, is_front = tooth.top_mm - 0.7 * height * tooth.axes[2], tooth.fdi % 10 < 4
    distal, buccal = (around.along(axis * [1, 1, 0], neck) for axis in tooth.axes[:2])
    scallop = rng.uniform(2, 3.6) if is_front else rng.uniform(0.7, 1.9)
    line = tooth.top_mm[2] - height * tooth.axes[2, 2] + style.gum_rise_mm + rng.normal(0, 0.3) + tooth.sunk_mm
    line = line + scallop * np.minimum(np.abs(2 * distal / width) ** rng.uniform(1.8, 3), 1)
    line = line - np.clip(buccal / thickness, -0.6, 0.6) * rng.normal(0.6, 0.7)
    line += np.clip(distal / width, -0.5, 0.7) * (tooth.fdi % 10 > 6) * rng.uniform(0, 2)
    line = np.minimum(line, tooth.top_mm[2] - 2).astype(np.float32)
    rows, columns = np.indices(line.shape)
    cells = [(line - grid.z.min()) / grid.voxel_mm, rows + part[1].start, columns + part[2].start]
    section = map_coordinates(
        crown, [at - cut.start for at, cut in zip(cells, crown_part, strict=True)], order=1, cval=1
    )
    section = (section < 0) | (np.hypot(distal / width, buccal / thickness) < 0.25)
    outside = blur((distance_transform_edt(~section) - distance_transform_edt(section)) * grid.voxel_mm, 1)
    below = np.maximum(line - around.z, 0)
    cheek, tongue = style.flares + rng.normal(0, 0.06, 2) + ([-0.15, 0.25] if is_front else [0.1, 0])
    slope = (cheek + tongue) / 2 + (cheek - tongue) / 2 * np.tanh(buccal / 2)
    flare = 4.5 * np.tanh(below * slope.astype(np.float32) / 4.5)
    root = rounded_intersection(outside - style.gum_lip_mm - flare, around.z - line - 0.3, style.gum_rounding_mm)
    roots[part] = blended_union(roots[part], root, np.minimum(0.8 + 0.5 * below, 3))


def _treated(rng: Generator, tooth: SetTooth, style: Style, grid: Grid, crown: Floats) -> Floats:
    distal, buccal, up = (grid.along(axis, tooth.top_mm) for axis in tooth.axes)
    width = tooth.form.size_mm[0] * tooth.stretch[0]
    if tooth.fdi % 10 > 3 and rng.random() < style.cavity_share:
        size = (width * rng.uniform(0.22, 0.42), rng.uniform(0.6, 1.6), rng.uniform(2.5, 4.5))
        crown = np.maximum(crown, -box((distal, buccal + 0.4 * np.sin(distal + rng.uniform(0, 6)), up), size))
    if style.has_brackets and tooth.fdi % 10 < 7:
        pad = box((distal, up + 3.7, crown), (1.5, 1.4, rng.uniform(1.2, 2)))
        slot = box((distal, up + 3.7, crown - 2), (3, 0.35, 1.1))
        crown = np.minimum(crown, np.maximum(np.maximum(pad, -slot), 1 - buccal))
    return crown


def _ridge(rng: Generator, dentition: Dentition, grid: Grid) -> tuple[Floats, Floats]:
    """The bone's ridge with its cheek fold and palate, or a model's base; and the height that was scanned down to."""
    curve, shape, cells = dentition.ridge_mm, grid.shape[1:], 1 / grid.voxel_mm
    columns, rows = np.round((curve[:, :2] - [grid.x.min(), grid.y.min()]) * cells).astype(np.int32).T
    marked = np.full(shape, -1)
    marked[rows, columns] = np.arange(len(curve))
    gap, nearest = distance_transform_edt(marked < 0, return_indices=True)
    gap, along = blur(gap / cells, 1), marked[tuple(nearest)]
    inside = cv2.fillPoly(np.zeros(shape, np.uint8), [np.column_stack([columns, rows])], (1,)) > 0
    front = blur(np.exp(-(((along - len(curve) / 2) / 90) ** 2)), 2 * cells)
    behind = np.exp(-((np.minimum(along, len(curve) - along) / 40) ** 2))
    crest = blur(curve[along, 2] + behind * rng.uniform(0, 4.5), 2 * cells) - rng.uniform(6.5, 8.5) - 2 * front
    cheek_fold = rng.uniform(4, 16) + 2 * smooth_noise(rng, shape, 12 * cells) + 6 * front
    vault = rng.uniform(7, 13) if dentition.upper else 25
    breadth = (rng.uniform(9, 14) if dentition.upper else rng.uniform(11, 15)) * (1 + 0.2 * front)
    palate = vault * (1 - np.exp(-((gap / breadth) ** 2)))
    rugae = np.abs(cv2.resize(smooth_noise(rng, (shape[0], shape[1] // 3), 2.2 * cells), shape[::-1]))
    outer = gap**2 * (rng.uniform(0.08, 0.2) + 0.3 * front)
    heights = crest - blur(np.where(inside, palate, blended_union(outer, cheek_fold, 4)), 1.5)
    heights += dentition.upper * np.minimum(rugae, 0.8) * rng.uniform(0, 1.6) * np.exp(-(((grid.y + 16) / 10) ** 2))
    for _ in range(rng.integers(7)):  # the pad behind the last molar, and folds of cheek
        place = curve[rng.choice([0, -1]), :2] + rng.normal(0, 5, 2)
        away = np.hypot(grid.x - place[0], grid.y - place[1]) + 0.8 * smooth_noise(rng, shape, 3 * cells)
        clear = np.min([np.hypot(grid.x - tooth.top_mm[0], grid.y - tooth.top_mm[1]) for tooth in dentition.teeth], 0)
        heights += rng.uniform(1, 5) * np.exp(-((away / rng.uniform(2, 6)) ** 4)) * np.clip(clear / 2 - 3, 0, 1)
    ragged = smooth_noise(rng, shape, 9 * cells) + 0.3 * smooth_noise(rng, shape, 2 * cells)
    scanned = crest - rng.uniform(3, 11) - 1.5 * ragged - inside * (30 if dentition.upper and rng.random() < 0.6 else 2)
    scanned[~inside & (gap > rng.uniform(8, 13) + 1.5 * ragged)] = 99
    if rng.random() < 0.12:
        heights, scanned = np.maximum(heights, -rng.uniform(13, 19)), np.full(shape, -99)
    steepness = np.sqrt(1 + np.hypot(*np.gradient(heights, grid.voxel_mm)) ** 2)
    return (grid.z - heights.astype(np.float32)) / blur(steepness, 2), scanned

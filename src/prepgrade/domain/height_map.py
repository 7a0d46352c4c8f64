"""A surface seen from above, on a square grid."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Mask


@dataclass(frozen=True)
class HeightMap:
    """`heights_mm` is float32 (rows, columns), NaN where there is no surface; `origin_mm` is cell [0, 0]."""

    heights_mm: Floats
    origin_mm: Floats
    cell_mm: float

    def to_plan(self, cells: Floats) -> Floats:
        return np.asarray(cells * self.cell_mm + self.origin_mm)

    def to_cells(self, points_mm: Floats) -> Floats:
        return np.asarray((points_mm[..., :2] - self.origin_mm) / self.cell_mm)

    def grid(self) -> tuple[Floats, Floats]:
        """The plan x and y of every cell."""
        rows, columns = self.heights_mm.shape
        x, y = np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))
        return x * self.cell_mm + float(self.origin_mm[0]), y * self.cell_mm + float(self.origin_mm[1])

    def at(self, points_mm: Floats) -> Floats:
        """Bilinear heights under (..., 2) points; NaN off the surface."""
        cells = self.to_cells(points_mm).astype(np.float32)
        # OpenCV takes no image 32,767 wide, so a list of points is folded into rows.
        grid = cells if cells.ndim == 3 else np.resize(cells, (cells.size // 2048 + 1, 1024, 2))
        heights = cv2.remap(self.heights_mm, grid[..., 0], grid[..., 1], cv2.INTER_LINEAR, borderValue=(np.nan,))
        return heights.ravel()[: cells.size // 2].reshape(cells.shape[:-1])

    def inside(self, outline_mm: Floats) -> Mask:
        """The cells that an outline covers."""
        mask = np.zeros(self.heights_mm.shape, np.uint8)
        cv2.fillPoly(mask, [np.round(self.to_cells(outline_mm) * 16).astype(np.int32)], (1,), shift=4)
        return mask.astype(bool)

    def with_heights(self, heights_mm: Floats) -> Self:
        return replace(self, heights_mm=heights_mm.astype(np.float32))

    def smoothed(self, sigma_mm: float) -> Floats:
        """Gaussian-blurred heights that ignore, and keep, the missing cells."""
        known = np.isfinite(self.heights_mm)
        total = blur(np.where(known, self.heights_mm, 0), sigma_mm / self.cell_mm)
        weight = blur(known, sigma_mm / self.cell_mm)
        return np.where(known, total / np.maximum(weight, 1e-6), np.nan).astype(np.float32)


def blur(values: Floats, sigma_cells: float) -> Floats:
    """Gaussian blur; a wide one is done at reduced size, where it costs no more than a narrow one."""
    values = values.astype(np.float32, copy=False)
    if sigma_cells <= 6:
        return cv2.GaussianBlur(values, (0, 0), max(sigma_cells, 1e-3))
    rows, columns = values.shape[:2]
    shrink = sigma_cells / 3
    small = cv2.resize(values, (round(columns / shrink) + 1, round(rows / shrink) + 1), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 3), (columns, rows))

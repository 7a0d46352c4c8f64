"""Solids as signed distances in millimetres, negative inside."""

import numpy as np

from prepgrade.domain.arrays import Floats


def rounded_intersection(first: Floats, second: Floats, radius_mm: float) -> Floats:
    corner = np.hypot(np.maximum(first + radius_mm, 0), np.maximum(second + radius_mm, 0))
    return np.asarray(np.minimum(np.maximum(first, second), -radius_mm) + corner)


def blended_union(first: Floats, second: Floats, reach_mm: float | Floats) -> Floats:
    """Fills the crease between two solids, as a scanner or a gum does."""
    overlap = np.maximum(reach_mm - np.abs(first - second), 0)
    return np.asarray(np.minimum(first, second) - overlap * overlap / (4 * reach_mm))


def box(offsets_mm: tuple[Floats, Floats, Floats], half_sizes_mm: tuple[float, float, float]) -> Floats:
    x, y, z = (np.abs(offset) - half for offset, half in zip(offsets_mm, half_sizes_mm, strict=True))
    return np.asarray(np.maximum(rounded_intersection(x, y, 0.6 * min(half_sizes_mm[:2])), z))

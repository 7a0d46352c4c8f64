"""Whether two preparations are all but identical, as two scans of one tooth are and two students' work is not."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prepgrade.domain.observation import ScanObservation
from prepgrade.examination.examine import Examination
from prepgrade.geometry.fourier import best_match
from prepgrade.geometry.outline import area, mean_width, resampled

SAME_SIZE_SHARE = 0.04
SAME_SHAPE_PCT = 97.5
SAME_DEPTH_MM = 0.04
SAME_AS_MASTER_MM3 = 0.5


@dataclass(frozen=True)
class Fingerprint:
    """`size` is the outline's area over the square of the crown's width, so it needs no scale."""

    size: float
    outline: list[list[float]]
    depths_mm: list[float] | None

    @classmethod
    def of(cls, found: Examination) -> Self:
        outline, thirds = found.cuts[0].outline, found.measurements.outlines[0].depth_thirds_mm
        size = area(outline) / mean_width(found.tooth.silhouette) ** 2
        return cls(size, resampled(outline, 120).round(3).tolist(), sorted(thirds) if thirds else None)

    def matches(self, other: Self) -> bool:
        if abs(self.size / other.size - 1) > SAME_SIZE_SHARE:
            return False
        if self.depths_mm and other.depths_mm and not np.allclose(self.depths_mm, other.depths_mm, 0, SAME_DEPTH_MM):
            return False
        return best_match(np.array(self.outline), np.array(other.outline)).similarity_pct > SAME_SHAPE_PCT


def is_the_master(found: Examination) -> bool:
    likeness, compared = found.likeness, found.comparison
    same_outline = likeness.similarity_pct > SAME_SHAPE_PCT and abs((likeness.area_ratio or 1) - 1) < SAME_SIZE_SHARE
    if compared and isinstance(found.tooth, ScanObservation):
        return same_outline and compared.overcut_mm3 + compared.undercut_mm3 < SAME_AS_MASTER_MM3
    return same_outline and not likeness.reference.built_in

"""The Cavity Quality Score (paper 3.7)."""

import math

from prepgrade.domain.result import Measurements, Subscores
from prepgrade.scoring.rubric import Band, Rubric


def subscores(measured: Measurements, rubric: Rubric) -> Subscores:
    shape, depth, ratio, spread = (
        measured.shape_similarity_pct,
        measured.depth_mm,
        measured.ratio,
        measured.smoothness_sd_mm,
    )
    return Subscores(
        shape=None if shape is None else shape / 100,
        depth=None if depth is None else band_score(depth, rubric.depth.band_mm, rubric.depth.tolerance_mm),
        ratio=None if ratio is None else ratio_score(ratio, rubric.ratio.band, rubric.ratio.tolerance_factor),
        smoothness=None if spread is None else math.exp(-spread / rubric.smoothness.tolerance_mm),
    )


def band_score(value: float, band: Band, tolerance: float) -> float:
    """Eq. 7 and 8."""
    return max(0.0, 1 - abs(value - nearest_in(band, value)) / tolerance)


def ratio_score(ratio: float, band: Band, factor: float) -> float:
    """Eq. 9, against the nearest edge of a band."""
    return max(0.0, 1 - abs(math.log(max(ratio, 1e-9) / nearest_in(band, ratio))) / math.log(factor))


def nearest_in(band: Band, value: float) -> float:
    return min(max(value, band[0]), band[1])


def points_on_offer(scores: Subscores, rubric: Rubric) -> dict[str, float]:
    """Eq. 5 with a depth and Eq. 5′ without. A term that could not be measured is shared out among the others."""
    weights = (rubric.weights.photo if scores.depth is None else rubric.weights.scan).model_dump()
    weights = {name: weights[name] for name, score in scores if score is not None and name in weights}
    return {name: 10 * weight / (sum(weights.values()) or 1) for name, weight in weights.items()}


def cqs(scores: Subscores, rubric: Rubric) -> float:
    return round(
        float(sum(points * getattr(scores, name) for name, points in points_on_offer(scores, rubric).items())), 2
    )

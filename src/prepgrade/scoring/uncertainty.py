"""How far a photo's measurements may be off, and what that could do to its score."""

import numpy as np

from prepgrade.domain.observation import NOMINAL_CROWN_MM
from prepgrade.domain.result import Uncertainty
from prepgrade.examination.examine import Examination
from prepgrade.geometry.outline import area, mean_width, perimeter
from prepgrade.scoring.cqs import cqs, subscores
from prepgrade.scoring.rubric import Rubric

# Set so that about 9 in 10 rendered photos fall within them; docs/accuracy.md has the check.
WIDTH_PER_MARGIN_ERROR, LENGTH_PER_MARGIN_ERROR, SHAPE_PCT_PER_MM = 3.9, 4.0, 110.0
INTERCUSPAL_MM = 0.7
CROWN_SHARE = 0.025


def photo_uncertainty(found: Examination, margin_error_mm: float, rubric: Rubric) -> Uncertainty:
    measured, cuts = found.measurements, found.cuts
    size = mean_width(found.tooth.silhouette) / NOMINAL_CROWN_MM
    error_mm, between_mm = margin_error_mm * size, INTERCUSPAL_MM * size
    width_mm, length_mm = WIDTH_PER_MARGIN_ERROR * error_mm, LENGTH_PER_MARGIN_ERROR * error_mm
    area_mm2 = width_mm / 2 * sum(perimeter(cut.outline) for cut in cuts)
    mean_isthmus = float(np.mean([half.width for half in cuts[0].halves]))

    def scaled(value: float | None, *shares: float) -> float | None:
        return None if value is None else value * float(np.linalg.norm(shares))

    ratio_shares = width_mm / mean_isthmus, between_mm / np.sqrt(2) * (measured.ratio or 0) / mean_isthmus
    ratio, shape_pct = scaled(measured.ratio, *ratio_shares), SHAPE_PCT_PER_MM * margin_error_mm
    millimetres = {"isthmus_mm": width_mm, "intercuspal_mm": between_mm, "length_mm": length_mm, "area_mm2": area_mm2}
    return Uncertainty(
        **(millimetres if found.to_scale else {}),
        shape_similarity_pct=shape_pct,
        ratio=ratio,
        length_to_reference=scaled(measured.length_to_reference, length_mm / found.axis.length, CROWN_SHARE),
        area_to_reference=scaled(
            measured.area_to_reference, area_mm2 / sum(area(cut.outline) for cut in cuts), 2 * CROWN_SHARE
        ),
        cqs=_score_error(found, rubric, shape_pct, ratio or 0),
    )


def _score_error(found: Examination, rubric: Rubric, shape_pct: float, ratio: float) -> float:
    measured = found.measurements

    def change(field: str, step: float) -> float:
        if (value := getattr(measured, field)) is None:
            return 0
        scores = [
            cqs(subscores(measured.model_copy(update={field: value + way * step}), rubric), rubric)
            for way in (0, -1, 1)
        ]
        return max(abs(score - scores[0]) for score in scores)

    return float(np.hypot(change("shape_similarity_pct", shape_pct), change("ratio", ratio)))

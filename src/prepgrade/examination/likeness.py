"""The closest reference, and the preparation's shape and size against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.reference import Reference
from prepgrade.geometry.crop import transformed
from prepgrade.geometry.fourier import best_match
from prepgrade.geometry.outline import area, hull, overall_axis


@dataclass(frozen=True)
class Likeness:
    """`overlay` is the reference laid on the preparation, at its true size if its crown shows what that is."""

    reference: Reference
    similarities_pct: list[float]
    similarity_pct: float
    overlay: list[Floats]
    length_ratio: float | None
    area_ratio: float | None


def closest_reference(outlines: Sequence[Floats], crown_width: float, references: Sequence[Reference]) -> Likeness:
    """References with as many outlines as the preparation come first."""
    alike = [reference for reference in references if len(reference.outlines) == len(outlines)]
    likenesses = [_likeness(outlines, crown_width, reference) for reference in alike or references]
    return max(likenesses, key=lambda likeness: likeness.similarity_pct)


def _likeness(outlines: Sequence[Floats], crown_width: float, reference: Reference) -> Likeness:
    theirs = reference.outlines
    matches = [[best_match(outline, other) for other in theirs] for outline in outlines]
    similarities = [max(match.similarity_pct for match in row) for row in matches]
    similarity = float(np.average(similarities, weights=list(map(area, outlines))))
    single = len(outlines) == len(theirs) == 1
    matrix = (matches[0][0] if single else best_match(hull(outlines), hull(theirs))).matrix
    overlay = [transformed(other, matrix) for other in theirs]
    if reference.crown_width is None:
        return Likeness(reference, similarities, similarity, overlay, None, None)
    centre = overall_axis(overlay).centre
    resize = crown_width / reference.crown_width / np.linalg.norm(matrix[:, 0])
    overlay = [centre + resize * (other - centre) for other in overlay]
    length_ratio = overall_axis(outlines).length / overall_axis(overlay).length
    area_ratio = sum(map(area, outlines)) / sum(map(area, overlay))
    return Likeness(reference, similarities, similarity, overlay, length_ratio, area_ratio)

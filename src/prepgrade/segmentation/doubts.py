"""Whether an outline in a photo can be believed. A network's confidence says little, so this looks at other things."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.reasons import Reason
from prepgrade.geometry.outline import area, distances_to, hull, perimeter

STEADY_DICE = 0.92
GREATEST_MARGIN_ERROR_MM = 0.1
LEAST_AREA_MM2, LEAST_MEAN_WIDTH_MM = 3.0, 0.65
LEAST_RIDGE_MM = 0.6
RETAKE = "Take it again from straight above, in focus and in even light, or add a scan."


def agreement(opinions: Floats) -> float:
    """The least Dice overlap between the masks from any two views."""
    masks = opinions > 0.5
    overlaps = (2 * np.sum(one & other) / max(1, one.sum() + other.sum()) for one, other in combinations(masks, 2))
    return float(min(overlaps))


def margin_error_mm(opinions: Floats, outlines_mm: Sequence[Floats], mm_per_cell: float) -> float:
    """Half the mean width of the band along the margin in which the views are undecided, or disagree."""
    undecided = np.abs(opinions.mean(axis=0) - 0.5) < 0.35
    return float(undecided.sum() * mm_per_cell**2 / sum(map(perimeter, outlines_mm))) / 2


def outline_doubts(
    overlap: float, error_mm: float, outlines_mm: Sequence[Floats], silhouette_mm: Floats
) -> Iterator[Reason]:
    largest = outlines_mm[0]
    if overlap < STEADY_DICE or error_mm > GREATEST_MARGIN_ERROR_MM:
        yield Reason("outline_unstable", f"The cavity's margin is unclear in this photo. {RETAKE}")
    elif area(largest) < LEAST_AREA_MM2 or 2 * area(largest) / perimeter(largest) < LEAST_MEAN_WIDTH_MM:
        yield Reason("outline_implausible", f"The outline is too small or thin to be a bur's cut. {RETAKE}")
    if distances_to(np.vstack(outlines_mm)[::4], hull([silhouette_mm])).max() > -LEAST_RIDGE_MM:
        yield Reason(
            "ridge_broken",
            "The cut reaches the edge of the tooth, as in a Class II or a Class I whose marginal ridge is broken. "
            "The score is for a closed Class I, so an instructor should judge this one.",
        )

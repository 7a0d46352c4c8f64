"""Which cusps face each other across the cavity (paper 2.11 and 3.3)."""

from itertools import combinations, product

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.geometry.outline import LongAxis

GREATEST_SKEW_DEG = 70.0


def cusp_pairs(cusps: Floats, axis: LongAxis) -> list[tuple[int, int]]:
    """Indices of the two disjoint pairs of least total length, in order along the axis; fewer if two do not exist."""
    along, across = axis.to_frame(cusps).T
    lengths = {
        (int(first), int(second)): float(np.linalg.norm(cusps[first] - cusps[second]))
        for first, second in product(np.flatnonzero(across < 0), np.flatnonzero(across > 0))
        if abs(along[first] - along[second]) < np.tan(np.radians(GREATEST_SKEW_DEG)) * (across[second] - across[first])
    }
    choices = [[one, other] for one, other in combinations(lengths, 2) if not set(one) & set(other)]
    best = min(
        choices or [[pair] for pair in lengths], key=lambda pairs: sum(map(lengths.__getitem__, pairs)), default=[]
    )
    return sorted(best, key=lambda pair: along[list(pair)].sum())

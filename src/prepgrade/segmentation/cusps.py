"""Cusps from the cusp network's probabilities (paper 2.11)."""

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur
from prepgrade.geometry import regions

MOST_CUSPS, MOLAR_CUSPS = 5, 4
# A cusp that the network half sees still has a place, and a molar is known to have four.
FAINT = 0.2
LEAST_SPACING_MM = 2.0


def find_cusps(probability: Floats, mm_per_cell: float) -> tuple[Floats, Floats]:
    """Each cusp's tip and the centre of its region, in cells."""
    smooth = blur(probability, 0.3 / mm_per_cell)
    peaks = np.argwhere((smooth == cv2.dilate(smooth, np.ones((5, 5)))) & (smooth > FAINT))
    seeds: list[Floats] = []
    for peak in peaks[np.argsort(-smooth[tuple(peaks.T)], kind="stable")]:
        wanted = len(seeds) < (MOST_CUSPS if smooth[tuple(peak)] > 0.5 else MOLAR_CUSPS)
        if wanted and all(np.hypot(*(peak - seed)) * mm_per_cell > LEAST_SPACING_MM for seed in seeds):
            seeds.append(peak)
    basins = regions.basins(-smooth, np.reshape(seeds, (-1, 2)), smooth > FAINT / 2)
    tips, centres = [], []
    for number, seed in enumerate(seeds, 1):
        region = (basins == number) & (smooth > smooth[tuple(seed)] / 2)
        tips.append(np.average(np.argwhere(region), axis=0, weights=smooth[region] - smooth[tuple(seed)] / 2)[::-1])
        centres.append(regions.inscribed_centre(region))
    return np.reshape(tips, (-1, 2)), np.reshape(centres, (-1, 2))

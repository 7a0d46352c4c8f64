"""Caries on a whole panoramic, found tile by tile."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Ints, Pixels
from prepgrade.domain.findings import Lesion
from prepgrade.domain.height_map import blur
from prepgrade.inference.networks import Networks

NETWORK = "caries"
TILE_PX, OVERLAP_PX = 512, 32
CROP_PX, CHANNELS = 192, 4
LEAST_LESION_PX = 12


def standardised(grey: Pixels, width_px: int) -> Pixels:
    """At the width that the network knows: the paper's z-score (2.3.2), local contrast, and the place in the face."""
    size = (width_px, round(len(grey) * width_px / grey.shape[1]))
    scores = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    mean, deviation = cv2.meanStdDev(scores)
    scores = (scores - mean.item()) / max(deviation.item(), 1)
    across, down = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    channels = (55 * scores, 200 * (scores - blur(scores, 14)), 250 * np.abs(across) - 100, 125 * down)
    return np.asarray(cv2.merge([np.clip(128.5 + channel, 0, 255).astype(np.uint8) for channel in channels]))


def caries_map(grey: Pixels, networks: Networks, jobs: int = 1) -> Floats:
    """The network's output for each pixel of the radiograph."""
    image, step = standardised(grey, int(networks.notes(NETWORK)["width_px"])), TILE_PX - 2 * OVERLAP_PX
    rows, columns = image.shape[:2]
    padded = np.pad(image, [(OVERLAP_PX, OVERLAP_PX + -side % step) for side in (rows, columns)] + [(0, 0)], "reflect")

    def tile(top: int, left: int) -> Floats:
        answer = networks.probability(NETWORK, padded[None, top : top + TILE_PX, left : left + TILE_PX])
        return np.asarray(answer[0, OVERLAP_PX:-OVERLAP_PX, OVERLAP_PX:-OVERLAP_PX])

    with ThreadPoolExecutor(jobs) as pool:
        tiles = [[pool.submit(tile, top, left) for left in range(0, columns, step)] for top in range(0, rows, step)]
    whole = np.block([[part.result() for part in row] for row in tiles])[:rows, :columns]
    return cv2.resize(whole, grey.shape[::-1])


def lesions_in(chances: Floats, notes: Mapping[str, str], mm_per_px: float | None = None) -> tuple[list[Lesion], Ints]:
    """The surest first, and a picture in which each has its number, from 1."""
    count, regions, sizes, _ = cv2.connectedComponentsWithStats((chances > 0.5).view(np.uint8))
    inside = np.nonzero(regions)
    means = np.bincount(regions[inside], chances[inside], count) / np.maximum(sizes[:, 4], 1)
    least_px = LEAST_LESION_PX * (chances.shape[1] / int(notes["width_px"])) ** 2
    kept = [int(at) for at in np.argsort(-means, kind="stable") if at and sizes[at, 4] >= least_px]
    numbers = np.zeros(count, np.int32)
    numbers[kept] = np.arange(1, len(kept) + 1)
    found = [
        Lesion(
            box_px=(left, top, left + width, top + height),
            area_px=area,
            area_mm2=mm_per_px and area * mm_per_px**2,
            confidence=mean,
        )
        for (left, top, width, height, area), mean in zip(sizes[kept].tolist(), means[kept].tolist(), strict=True)
    ]
    return found, numbers[np.asarray(regions, np.int32)]

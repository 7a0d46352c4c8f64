"""The bitewing paper's rotation-aware split into jaws and teeth (2.2). It needs no model."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, percentile_filter
from scipy.signal import find_peaks

from prepgrade.domain.arrays import Floats, Mask, Pixels
from prepgrade.domain.findings import Jaw
from prepgrade.domain.height_map import blur
from prepgrade.domain.reasons import Refusal
from prepgrade.geometry import regions
from prepgrade.geometry.crop import transformed

SIDE_PX = 360
GREATEST_TURN_DEG = 20  # the paper's 15, and room for a film that was also placed askew
FILM_HEIGHT_MM = 27.0  # of what shows on the usual films and sensors, which gives a scale where the file has none
CROWN_MM = 9.0
LEAST_TOOTH_MM, LEAST_PART_MM = 4.5, 1.5
LEAST_NOTCH, GREATEST_GAP_LEVEL = 0.06, 0.62
BONE_SHARE = 0.44  # what is this much darker than the tooth beside it is bone or gum


@dataclass(frozen=True)
class SplitTooth:
    """`corners` run clockwise from the top left, in the radiograph's pixels. The film's edge cuts one not `whole`."""

    jaw: Jaw | None
    corners: Floats
    whole: bool


@dataclass(frozen=True)
class Split:
    """Turned anticlockwise by `turn_deg`, the radiograph's bite is level."""

    turn_deg: int
    teeth: list[SplitTooth]


def split_bitewing(grey: Pixels) -> Split:
    shrink = SIDE_PX / max(grey.shape)
    small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    film = _film(small)
    dark, bright = np.percentile(small[film], [2, 70])
    levels = np.where(film, (blur(small, 1) - dark) / max(bright - dark, 1), np.nan).astype(np.float32)
    coarse = min(range(-GREATEST_TURN_DEG, GREATEST_TURN_DEG + 1, 5), key=lambda turn: _bite(levels, turn, 0.5)[0])
    turn = min(range(coarse - 4, coarse + 5), key=lambda turn: _bite(levels, turn, 0.5)[0])
    (gap_level, row), (level, matrix) = _bite(levels, turn, 1), _turned(levels, turn, 1)
    px_per_mm = np.percentile(np.isfinite(level).sum(axis=0), 80) / FILM_HEIGHT_MM
    back, teeth = cv2.invertAffineTransform(matrix), []
    jaws: tuple[tuple[Jaw, Floats, int], ...] = (("upper", level[row::-1], -1), ("lower", level[row:], 1))
    for jaw, strip, down in jaws if gap_level < GREATEST_GAP_LEVEL else ():
        for corners, whole in _teeth(strip, px_per_mm):
            placed = transformed((corners * [1, down] + [0, row])[::down], back)
            teeth.append(SplitTooth(jaw, (placed + 0.5) / shrink, whole))
    if len({tooth.jaw for tooth in teeth}) < 2 or len(teeth) < 4:
        raise _not_a_bitewing()
    return Split(turn, teeth)


def _not_a_bitewing() -> Refusal:
    advice = "A bitewing shows both, level to within 20°, with the bite dark between them."
    return Refusal("not_a_bitewing", f"No upper and lower row of teeth was found. {advice}")


def _film(grey: Pixels) -> Mask:
    """Less the black or white border that an export, a film's corners or a turn has added."""
    border = np.ones(grey.shape, bool)
    border[2:-2, 2:-2] = False
    white = regions.grown(regions.touching(grey >= 250, border), 2)
    lit = regions.opened((grey > 0.2 * np.percentile(grey[~white], 95)) & ~white, 3) if not white.all() else ~white
    if lit.mean() < 0.1:
        raise _not_a_bitewing()
    return np.asarray(regions.clearance(np.pad(regions.convex(lit), 1))[1:-1, 1:-1] > 3) & ~white


def _turned(levels: Floats, turn_deg: int, zoom: float) -> tuple[Floats, Floats]:
    rows, columns = levels.shape
    side = round(zoom * np.hypot(rows, columns))
    matrix = cv2.getRotationMatrix2D((columns / 2, rows / 2), turn_deg, zoom)
    matrix[:, 2] += (side - columns) / 2, (side - rows) / 2
    return cv2.warpAffine(levels, matrix, (side, side), borderValue=(np.nan,)), matrix


def _bite(levels: Floats, turn_deg: int, zoom: float) -> tuple[float, int]:
    """The lowest trough of the horizontal projection over the middle of the film, and its row."""
    turned = _turned(levels, turn_deg, zoom)[0]
    counts = np.isfinite(turned).sum(axis=1)
    rows = np.flatnonzero(counts > 0.5 * counts.max())
    means = np.nansum(turned[rows].clip(0, 0.8), axis=1) / counts[rows] / 0.8
    middle = slice(len(rows) // 5, len(rows) - len(rows) // 5)
    projection = gaussian_filter1d(means, 0.04 * len(rows))[middle]
    return float(projection.min()), int(rows[middle][projection.argmin()])


def _teeth(strip: Floats, px_per_mm: float) -> list[tuple[Floats, bool]]:
    """`strip` runs from the bite at its top to the roots. Teeth lean, so the projection follows the darkest path."""
    shown = np.flatnonzero(np.isfinite(strip[: round(CROWN_MM * px_per_mm)]).mean(axis=0) > 0.35)
    if len(shown) < LEAST_TOOTH_MM * px_per_mm:
        return []
    left, strip = shown[0], strip[:, shown[0] : shown[-1] + 1]
    solid = _solidity(strip, px_per_mm)
    tips = np.where((is_tooth := _is_tooth(solid, px_per_mm)).any(axis=0), is_tooth.argmax(axis=0), len(strip))
    top = int(np.percentile(tips, 30))
    rows = np.flatnonzero(np.isfinite(strip).mean(axis=1) > 0.4)
    if top >= (bottom := min(top + round(CROWN_MM * px_per_mm), rows[-1] if len(rows) else 0)) - 3 * px_per_mm:
        return []
    projection = _darkest_paths(solid[top:bottom])
    gaps = find_peaks(-projection, prominence=LEAST_NOTCH, distance=LEAST_TOOTH_MM * px_per_mm)[0]
    teeth, levels = [], []
    for start, end in pairwise([0, *gaps, len(projection) - 1]):
        columns = start + np.flatnonzero(is_tooth[:bottom, start : end + 1].sum(axis=0) > 2 * px_per_mm)
        if len(columns) > LEAST_PART_MM * px_per_mm:
            first = columns[0] if columns[0] - start > px_per_mm else start
            last = columns[-1] if end - columns[-1] > px_per_mm else end
            tip = max(np.percentile(tips[columns], 5) - 0.5 * px_per_mm, 0)
            base = np.median(len(strip) - np.isfinite(strip[::-1, columns]).argmax(axis=0))
            corners = np.array([[first, tip], [last, tip], [last, base], [first, base]]) + np.array([left, 0])
            teeth.append((corners, bool(first > 0 and last < len(projection) - 1)))
            levels.append(np.median(np.nan_to_num(strip[top:bottom, columns])[is_tooth[top:bottom, columns]]))
    beside = np.maximum(np.r_[0, levels][:-1], np.r_[levels, 0][1:])
    return [tooth for tooth, level, other in zip(teeth, levels, beside, strict=True) if level > BONE_SHARE * other]


def _solidity(strip: Floats, px_per_mm: float) -> Floats:
    """0 for air and 1 for dentine or anything denser. Exposure fades along a film, so each part is judged alone."""
    filled = np.nan_to_num(strip[: round(15 * px_per_mm)], nan=0)
    dentine = percentile_filter(np.percentile(filled, 62, axis=0), 50, round(12 * px_per_mm), mode="nearest")
    dentine = np.maximum(gaussian_filter1d(dentine, 2 * px_per_mm, mode="nearest"), 0.3)
    return np.asarray(np.nan_to_num(strip / dentine, nan=0.8).clip(0, 1))


def _is_tooth(solid: Floats, px_per_mm: float) -> Mask:
    """A holder's bite plate is too thin to count."""
    tall = np.ones((round(3 * px_per_mm), 1), np.uint8)
    return cv2.morphologyEx((solid > 0.62).astype(np.uint8), cv2.MORPH_OPEN, tall, borderValue=(0,)) > 0


def _darkest_paths(solid: Floats) -> Floats:
    """For each column, the mean along the darkest downward path that crosses it a third of the way down."""
    costs = np.zeros(solid.shape[1])
    for rows in (solid[: len(solid) // 3], solid[: len(solid) // 3 - 1 : -1]):
        total = np.zeros(solid.shape[1])
        for number, row in enumerate(rows):
            beside = np.pad(total, 1, "edge")
            total = row + (np.minimum(total, np.minimum(beside[:-2], beside[2:]) + 0.1) if number % 2 else total)
        costs += total
    return np.asarray(gaussian_filter1d(costs / len(solid), 1))

"""Depth, and the form of the pulpal floor (paper 2.15, 3.6 and Eq. 4)."""

import numpy as np

from prepgrade.domain.arrays import Floats, Mask
from prepgrade.domain.height_map import HeightMap, blur
from prepgrade.geometry.outline import LongAxis

# Enough to keep a scanner's noise out of "the lowest point", and too little to fill in a bur's pit.
NOISE_SMOOTHING_MM = 0.06
PROFILE_OFFSETS_MM = np.linspace(-0.15, 0.15, 3)
PROFILE_STEP_MM = 0.04
WAVINESS_MM = 0.5
GROOVE_REACH_MM = 1.8


def lowest_by_third(floor: HeightMap, outline: Floats, axis: LongAxis) -> Floats:
    inside = floor.inside(outline) & np.isfinite(floor.heights_mm)
    thirds = np.clip(3 * axis.share(np.dstack(floor.grid())[inside]), 0, 2).astype(int)
    lowest = np.full(3, np.nan)
    np.fmin.at(lowest, thirds, floor.heights_mm[inside])
    return lowest


def box_cells(relief: HeightMap, outline: Floats, axis: LongAxis, margin_mm: float) -> Mask:
    """The paper's cavity box, laid along the long axis so that it does not depend on the scan's pose."""
    framed = axis.to_frame(outline)
    (left, top), (right, bottom) = framed.min(axis=0) - margin_mm, framed.max(axis=0) + margin_mm
    return relief.inside(axis.from_frame(np.array([[left, top], [right, top], [right, bottom], [left, bottom]])))


def central_groove(uncut: HeightMap, axis: LongAxis) -> Floats:
    """(n, 3) points: the lowest line of the unprepared tooth, beside the middle 70% of the cavity."""
    along = axis.start + axis.length * np.linspace(0.15, 0.85, 40)
    points = axis.from_frame(np.dstack(np.meshgrid(along, np.linspace(-GROOVE_REACH_MM, GROOVE_REACH_MM, 73))))
    heights = np.nan_to_num(uncut.at(points), nan=0)
    # A soft minimum does not leap from one side groove to the next.
    weights = np.exp(8 * (heights.min(axis=0) - heights))[..., None]
    return np.column_stack([(weights * points).sum(axis=0) / weights.sum(axis=0), heights.min(axis=0)])


def floor_profiles(floor: HeightMap, centre_line: Floats, axis: LongAxis) -> Floats:
    """(3, n, 3) points along the floor: on the centre line, and a little to each side of it."""
    along, across = axis.to_frame(centre_line).T
    wanted = np.arange(along.min(), along.max(), PROFILE_STEP_MM)
    middle = blur(np.interp(wanted, along, across)[None], 0.3 / PROFILE_STEP_MM)
    framed = np.dstack(np.broadcast_arrays(wanted, middle + PROFILE_OFFSETS_MM[:, None]))
    points = axis.from_frame(framed)
    heights = floor.at(points)
    return np.dstack([points, np.where(np.isnan(heights), np.nanmedian(heights), heights)])


def floor_roughness_mm(profiles: Floats) -> float:
    """Root mean square of what is left once each profile's slow rise and fall is taken out."""
    along = np.arange(profiles.shape[1]) * PROFILE_STEP_MM
    weights = np.exp(-0.5 * ((along[:, None] - along) / WAVINESS_MM) ** 2)
    heights = profiles[..., 2] - np.polyval(np.polyfit(along, profiles[1, :, 2], 1), along)
    return float(np.sqrt(np.mean((heights - heights @ weights / weights.sum(axis=0)) ** 2)))


def floor_tilt_deg(profiles: Floats) -> float:
    """The slope of the floor from end to end, against the occlusal plane."""
    along = np.arange(profiles.shape[1]) * PROFILE_STEP_MM
    return abs(float(np.degrees(np.arctan(np.polyfit(along, profiles[1, :, 2], 1)[0]))))

"""Operations on masks. Lengths are in cells."""

import cv2
import numpy as np
import skimage

from prepgrade.domain.arrays import Floats, Ints, Mask


def clearance(mask: Mask) -> Floats:
    """Each cell's distance to the nearest cell outside the mask."""
    room, box = np.zeros(mask.shape, np.float32), _box(mask, 1)
    room[box] = cv2.distanceTransform(mask[box].astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return room


def grown(mask: Mask, by: float) -> Mask:
    near, box = mask.copy(), _box(mask, int(by) + 1)
    if mask.any():
        near[box] = clearance(~mask[box]) <= by
    return near


def _box(mask: Mask, margin: int) -> tuple[slice, slice]:
    """Most masks fill little of their picture, and nothing beyond this box needs working out."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]


def opened(mask: Mask, radius: float) -> Mask:
    """The part of a mask that a disc can sweep."""
    return grown(clearance(mask) > radius, radius)


def without_holes(mask: Mask) -> Mask:
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), _rims(mask), -1, (1,), cv2.FILLED).astype(bool)


def _rims(mask: Mask) -> list[Ints]:
    return list(cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def convex(mask: Mask) -> Mask:
    hull = cv2.convexHull(np.vstack(_rims(mask)))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, (1,)).astype(bool)


def labelled(mask: Mask) -> Ints:
    return cv2.connectedComponents(mask.astype(np.uint8))[1]


def touching(mask: Mask, seeds: Mask) -> Mask:
    """The regions of a mask that hold a seed."""
    numbers = labelled(mask)
    return np.isin(numbers, np.unique(numbers[seeds & mask]))


def inscribed_centre(mask: Mask) -> Floats:
    """The (x, y) centre of the largest circle within a mask; the middle one where several are as large."""
    room = clearance(mask)
    return np.asarray(np.argwhere(room >= room.max() - 0.5).mean(axis=0)[::-1])


def basins(relief: Floats, seeds: Ints, mask: Mask) -> Ints:
    """The watershed basin of each (row, column) seed, numbered from 1."""
    markers = np.zeros(relief.shape, np.int32)
    markers[tuple(seeds.astype(int).T)] = np.arange(1, len(seeds) + 1)
    return np.asarray(skimage.segmentation.watershed(relief, markers, mask=mask))


def split_at_necks(mask: Mask, neck_share: float = 0.85) -> Ints:
    """Number the round bodies in a mask, parting them where it narrows to `neck_share` of a body's width."""
    room = clearance(mask)
    seeds = np.zeros(mask.shape, np.int32)
    peaks = np.argwhere((room == cv2.dilate(room, np.ones((5, 5)))) & (room > max(0.3 * room.max(), 1)))
    seen = np.zeros(mask.shape, bool)
    for row, column in peaks[np.argsort(-room[tuple(peaks.T)], kind="stable")].tolist():
        if seen[row, column]:
            continue
        core = (room >= neck_share * room[row, column]).astype(np.uint8)
        cv2.floodFill(core, None, (column, row), (2,), flags=8)
        seen |= core == 2
        if not seeds[core == 2].any():
            seeds[core == 2] = seeds.max() + 1
    return np.asarray(
        skimage.segmentation.watershed(-room, seeds, mask=mask)
        if seeds.max() > 1
        else touching(mask, seeds > 0).astype(np.int32)
    )

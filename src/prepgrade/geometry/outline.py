"""Closed plane curves, as (n, 2) points with the first not repeated."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import skimage

from prepgrade.domain.arrays import Floats, Mask

SPECK_MM2, SPECK_SHARE = 0.8, 0.06


@dataclass(frozen=True)
class LongAxis:
    """The first principal component of an outline's area. It runs from `start` to `end`, measured from `centre`."""

    centre: Floats
    direction: Floats
    start: float
    end: float
    elongation: float

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def across(self) -> Floats:
        return np.array([-self.direction[1], self.direction[0]])

    def toward(self, direction: Floats) -> "LongAxis":
        """The same axis, pointing whichever way is nearer to `direction`."""
        if self.direction @ direction >= 0:
            return self
        return LongAxis(self.centre, -self.direction, -self.end, -self.start, self.elongation)

    def to_frame(self, points: Floats) -> Floats:
        """Distances along the axis and across it."""
        return np.asarray((points - self.centre) @ np.array([self.direction, self.across]).T)

    def from_frame(self, points: Floats) -> Floats:
        return np.asarray(points @ np.array([self.direction, self.across]) + self.centre)

    def share(self, points: Floats) -> Floats:
        """How far along the axis points lie: 0 at its start, 1 at its end."""
        return np.asarray(((points - self.centre) @ self.direction - self.start) / self.length)


def long_axis(outline: Floats) -> LongAxis:
    middle, size = outline.mean(axis=0), np.ptp(outline, axis=0).max()
    moments = cv2.moments(((outline - middle) / size).astype(np.float32))
    centre = middle + size * np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    spreads, directions = np.linalg.eigh([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    direction = directions[:, 1] * (1 if directions[0, 1] >= 0 else -1)
    along = (outline - centre) @ direction
    return LongAxis(centre, direction, float(along.min()), float(along.max()), float(np.sqrt(spreads[1] / spreads[0])))


def signed_area(outline: Floats) -> float:
    x, y = (outline - outline.mean(axis=0)).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def area(outline: Floats) -> float:
    return abs(signed_area(outline))


def steps(outline: Floats) -> Floats:
    """The plan distance from each point to the next."""
    return np.asarray(np.linalg.norm(np.roll(outline, -1, axis=0)[:, :2] - outline[:, :2], axis=1))


def perimeter(outline: Floats) -> float:
    return float(steps(outline).sum())


def resampled(outline: Floats, count: int) -> Floats:
    """`count` evenly spaced points, wound so that the signed area is positive. Further columns are carried along."""
    outline = outline if signed_area(outline[:, :2]) > 0 else outline[::-1]
    travelled = np.append(0, np.cumsum(steps(outline)))
    wanted = np.linspace(0, travelled[-1], count, endpoint=False)
    return np.column_stack([np.interp(wanted, travelled, np.append(column, column[0])) for column in outline.T])


def smoothed_around(values: Floats, sigma_points: float) -> Floats:
    """Values that lie around a closed curve, Gaussian-blurred along it."""
    gain = np.exp(-2 * (np.pi * sigma_points * np.fft.rfftfreq(len(values))) ** 2)
    return np.asarray(np.fft.irfft(np.fft.rfft(values.T) * gain, len(values)).T)


def outward_normals(outline: Floats) -> Floats:
    """For an outline of positive area."""
    x, y = (np.roll(outline, -1, axis=0) - np.roll(outline, 1, axis=0)).T
    return np.asarray(np.column_stack([y, -x]) / np.maximum(np.hypot(x, y), 1e-12)[:, None])


def distances_to(points: Floats, outline: Floats) -> Floats:
    """The distance from each point to the outline, negative inside it."""
    middle = outline.mean(axis=0)
    curve = (outline - middle).astype(np.float32)
    return -np.array([cv2.pointPolygonTest(curve, point, True) for point in (points - middle).tolist()])


def enclosing_circle(outline: Floats) -> tuple[Floats, float]:
    """Centre and diameter."""
    centre, radius = cv2.minEnclosingCircle(outline.astype(np.float32))
    return np.array(centre), 2 * radius


def hull(outlines: Sequence[Floats]) -> Floats:
    points = np.vstack(outlines)
    return np.asarray(points[cv2.convexHull(points.astype(np.float32), returnPoints=False).ravel().astype(int)])


def overall_axis(outlines: Sequence[Floats]) -> LongAxis:
    """The long axis of a preparation, whether it has one outline or more."""
    return long_axis(outlines[0] if len(outlines) == 1 else hull(outlines))


def mean_width(outline: Floats) -> float:
    """The calliper width averaged over all directions, which no turn changes."""
    return perimeter(hull([outline])) / np.pi


def traced(mask: Mask) -> list[Floats]:
    """The outer boundary cells of each region, largest first."""
    curves = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return sorted((curve[:, 0].astype(float) for curve in curves if len(curve) > 3), key=area, reverse=True)


def without_specks(outlines: Sequence[Floats], mm_per_unit: float = 1.0) -> list[Floats]:
    """Of outlines given largest first."""
    least = max(SPECK_MM2 / max(mm_per_unit, 1e-9) ** 2, SPECK_SHARE * area(outlines[0])) if outlines else 0
    return [outline for outline in outlines if area(outline) > least]


def level_curves(values: Floats, level: float = 0.5) -> list[Floats]:
    """The outer boundaries of the regions above a level, to a fraction of a cell, largest first."""
    padded = np.pad(values, 1, constant_values=min(0, level - 1))
    left, top, width, height = cv2.boundingRect((padded > level).view(np.uint8))
    around = padded[top - 1 : top + height + 1, left - 1 : left + width + 1]
    found = skimage.measure.find_contours(around, level, positive_orientation="low") if width else []
    curves = (curve[:-1, ::-1] + [left - 2, top - 2] for curve in found)
    return sorted((curve for curve in curves if len(curve) > 3 and signed_area(curve) > 0), key=area, reverse=True)


def filled(outlines: Sequence[Floats], shape: tuple[int, ...]) -> Mask:
    """The cells whose centres lie within any of the outlines, which are in cells."""
    mask = np.zeros(shape[:2], np.uint8)
    for outline in outlines:
        # OpenCV also fills every cell that the boundary passes through, which is half a cell too many.
        curve = resampled(outline, len(outline))
        cv2.fillPoly(mask, [np.round((curve - 0.45 * outward_normals(curve)) * 256).astype(np.int32)], (1,), shift=8)
    return mask.view(bool)

"""The tooth from above, with the cavity's long axis level. Drawn in millimetres."""

import base64
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.height_map import blur
from prepgrade.domain.observation import PhotoObservation, ScanObservation
from prepgrade.examination.deviation import Deviation
from prepgrade.examination.examine import Examination
from prepgrade.geometry.crop import transformed
from prepgrade.geometry.outline import filled
from prepgrade.report.colours import TOOTH, Ramp

BORDER_MM = 0.7
PAPER = (246, 245, 241)


def svg_path(points: Floats, closed: bool = True) -> str:
    return "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in points.tolist()) + "Z" * closed


def jpeg_url(pixels: Pixels) -> str:
    data = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()


@dataclass(frozen=True)
class PlanView:
    found: Examination
    cell_mm: float = 0.03

    @cached_property
    def box(self) -> tuple[float, float, float]:
        """Left, top and side of the square that is shown."""
        edge = self.found.axis.to_frame(self.found.tooth.silhouette)
        side = round(float(np.ptp(edge, axis=0).max() + 2 * BORDER_MM) / self.cell_mm) * self.cell_mm
        left, top = ((edge.min(axis=0) + edge.max(axis=0) - side) / 2).round(2).tolist()
        return left, top, round(side, 2)

    def at(self, point: Floats) -> list[float]:
        return list(self.found.axis.to_frame(point).round(2).tolist())

    def path(self, points: Floats, closed: bool = True) -> str:
        return svg_path(self.found.axis.to_frame(points[:: max(1, len(points) // 200)]), closed)

    def photo(self, photo: PhotoObservation, photo_to_plan: Floats) -> Pixels:
        to_plan = photo_to_plan @ np.vstack([photo.picture_to_photo, [0, 0, 1]])
        places = transformed(self._points, cv2.invertAffineTransform(to_plan)).astype(np.float32)
        return cv2.remap(
            photo.picture, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    def plain(self, photo: PhotoObservation | None, photo_to_plan: Floats | None) -> Pixels:
        """Of whichever was measured."""
        if photo is None or photo_to_plan is None or isinstance(self.found.tooth, ScanObservation):
            return self.relief()
        return self.photo(photo, photo_to_plan)

    def to_pixels(self, points: Floats) -> Floats:
        return np.asarray((self.found.axis.to_frame(points) - self.box[:2]) / self.cell_mm - 0.5)

    def relief(self) -> Pixels:
        return self._lit(np.full((*self._heights.shape, 3), TOOTH, np.uint8))

    def depth_map(self, ramp: Ramp) -> Pixels:
        colours = np.full((*self._heights.shape, 3), TOOTH, np.uint8)
        for cut in self.found.cuts:
            inside = self._inside(cut.outline)
            colours[inside] = ramp(cut.datum_mm - self._heights[inside])
        return self._lit(colours)

    def deviation_map(self, deviation: Deviation, ramp: Ramp) -> Pixels:
        view = deviation.student.relief
        zone = deviation.zone & np.isfinite(view.heights_mm)
        values = np.full(zone.shape, np.nan)
        values[zone] = deviation.at(np.dstack([*view.grid(), view.heights_mm])[zone])
        shown = view.with_heights(values).at(self._points)
        return self._lit(np.where(np.isnan(shown)[..., None], np.array(TOOTH, np.uint8), ramp(shown)))

    @cached_property
    def _points(self) -> Floats:
        left, top, side = self.box
        steps = (np.arange(round(side / self.cell_mm)) + 0.5) * self.cell_mm
        return self.found.axis.from_frame(np.dstack(np.meshgrid(left + steps, top + steps)))

    @cached_property
    def _heights(self) -> Floats:
        assert isinstance(self.found.tooth, ScanObservation)
        return self.found.tooth.relief.at(self._points)

    def _inside(self, outline: Floats) -> Floats:
        return filled([self.to_pixels(outline)], self._heights.shape)

    @cached_property
    def _light(self) -> Floats:
        heights = blur(np.nan_to_num(self._heights, nan=-7), 1)
        down, right = np.gradient(heights, self.cell_mm)
        facing = (0.35 * right + 0.45 * down + 0.82) / np.sqrt(1 + down**2 + right**2)
        return np.asarray(np.clip(0.5 + 0.55 * facing, 0.3, 1)[..., None], np.float32)

    def _lit(self, colours: Pixels) -> Pixels:
        cover = blur(self._inside(self.found.tooth.silhouette), 0.8)[..., None]
        return np.asarray((colours * self._light * cover + np.array(PAPER, np.float32) * (1 - cover)), np.uint8)

"""One outline and the cavity under it, measured."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.observation import Wall
from prepgrade.domain.result import Datum
from prepgrade.examination import floor, walls
from prepgrade.geometry.isthmus import Isthmus, isthmuses
from prepgrade.geometry.outline import LongAxis, area, long_axis


@dataclass(frozen=True)
class Method:
    """The choices of a rubric that change what is measured, and not only how it is scored."""

    datum: Datum = "margin"
    box_margin_mm: float = 0.0
    cusp_position: Literal["tip", "centre"] = "tip"
    tolerance_mm: float = 0.3


@dataclass(frozen=True)
class Cut:
    """`figures` holds the fields of `OutlineMeasurements` that have been measured."""

    outline: Floats
    axis: LongAxis
    halves: tuple[Isthmus, Isthmus]
    figures: dict[str, Any]
    datum_mm: float | None = None

    @property
    def centre_line(self) -> Floats:
        return np.vstack([self.halves[0].path[:0:-1], self.halves[1].path])


def cut_in_plan(outline: Floats, direction: Floats) -> Cut:
    axis = long_axis(outline).toward(direction)
    halves = isthmuses(outline, axis)
    figures = {
        "length_mm": axis.length,
        "area_mm2": area(outline),
        "isthmus_mm": [half.width for half in halves],
        "outline_roughness_mm": walls.outline_roughness_mm(outline),
    }
    return Cut(outline, axis, halves, figures)


def with_depth(cut: Cut, relief: HeightMap, wall: Wall, uncut: HeightMap | None, method: Method) -> Cut:
    """`relief` has had the scanner's noise smoothed away."""
    datum = _datum_mm(cut, relief, wall, uncut, method)
    thirds = datum - floor.lowest_by_third(relief, cut.outline, cut.axis)
    thirds = np.where(np.isnan(thirds), np.nanmean(thirds), thirds)
    profiles = floor.floor_profiles(relief, cut.centre_line, cut.axis)
    angles = walls.wall_angles_deg(wall, cut.axis)
    figures = {
        "depth_mm": thirds.mean(),
        "depth_thirds_mm": thirds.tolist(),
        "smoothness_sd_mm": thirds.std(),
        "least_depth_mm": min(datum - profiles[1, :, 2].max(), thirds.min()),
        "greatest_depth_mm": thirds.max(),
        "floor_roughness_mm": floor.floor_roughness_mm(profiles),
        "floor_tilt_deg": floor.floor_tilt_deg(profiles),
        "wall_angles_deg": angles,
        "wall_divergence_deg": sum(angles) if angles else None,
        "undercut_mm": walls.undercut_mm(wall),
    }
    return replace(cut, figures=cut.figures | figures, datum_mm=datum)


def with_groove_offset(cut: Cut, groove: Floats) -> Cut:
    """The mean distance from the cut's centre line to a groove that runs beside it."""
    along, across = cut.axis.to_frame(cut.centre_line).T
    framed = cut.axis.to_frame(groove[:, :2])
    offset = np.abs(across - np.interp(along, *framed[np.argsort(framed[:, 0])].T)).mean()
    return replace(cut, figures=cut.figures | {"groove_offset_mm": offset})


def _datum_mm(cut: Cut, relief: HeightMap, wall: Wall, uncut: HeightMap | None, method: Method) -> float:
    if method.datum == "groove" and uncut:
        return float(floor.central_groove(uncut, cut.axis)[:, 2].mean())
    if method.datum == "box":
        return float(np.nanmax(relief.heights_mm[floor.box_cells(relief, cut.outline, cut.axis, method.box_margin_mm)]))
    return float(wall.margin_mm[:, 2].mean())

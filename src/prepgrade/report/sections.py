"""Upright sections through the cavity, with the master's beside the student's."""

from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats, Ints
from prepgrade.domain.observation import ScanObservation
from prepgrade.examination.examine import Examination
from prepgrade.geometry.outline import LongAxis
from prepgrade.report.plan_view import svg_path

ACROSS_REACH_MM = 3.0
BEYOND_ENDS_MM = 2.2


@dataclass(frozen=True)
class Section:
    """Drawn in millimetres, with y as depth under the datum."""

    title: str
    labels: tuple[str, str]
    box: tuple[float, float, float, float]
    student: str
    master: str | None


def sections(found: Examination, scan: ScanObservation) -> list[Section]:
    cut, sides = found.cuts[0], found.sides
    datum = cut.datum_mm or 0.0
    master = found.deviation.master.surface if found.deviation else None
    height = max(found.measurements.greatest_depth_mm or 0, 2.2) + 2.2

    def section(title: str, labels: tuple[str, str], through: Floats, direction: Floats, reach: float) -> Section:
        line = LongAxis(through, direction, -reach, reach, 1)
        theirs = _slice(master.vertices_mm, master.faces, line, datum) if master else None
        own = _slice(scan.mesh.vertices, scan.mesh.faces, line, datum)
        return Section(title, labels, (-reach, -1.7, 2 * reach, round(height, 2)), own, theirs)

    middle = cut.axis.from_frame(
        np.array([(cut.axis.start + cut.axis.end) / 2, cut.axis.to_frame(cut.centre_line)[:, 1].mean()])
    )
    reach = round(cut.axis.length / 2 + BEYOND_ENDS_MM, 2)
    return [
        section("Mesiodistal", sides.ends, middle, cut.axis.direction, reach),
        *(
            section(f"Buccolingual, at the {end} isthmus", sides.walls, half.centre, cut.axis.across, ACROSS_REACH_MM)
            for end, half in zip(sides.ends, cut.halves, strict=True)
        ),
    ]


def _slice(vertices: Floats, faces: Ints, line: LongAxis, datum_mm: float) -> str:
    along, off = line.to_frame(vertices[:, :2]).T
    beyond = (off > 0)[faces]
    crossing = faces[(beyond[:, 0] != beyond[:, 1]) | (beyond[:, 0] != beyond[:, 2])]
    edges = np.stack([crossing, np.roll(crossing, 1, axis=1)], axis=-1).reshape(-1, 2)
    first, second = edges[(off[edges[:, 0]] > 0) != (off[edges[:, 1]] > 0)].T
    points = np.column_stack([along, datum_mm - vertices[:, 2]])
    share = (off[first] / (off[first] - off[second]))[:, None]
    segments = (points[first] + share * (points[second] - points[first])).reshape(-1, 2, 2)
    shown = np.unique(segments[np.abs(segments[:, 0, 0]) < line.end + 0.3].round(2), axis=0)
    return "".join(svg_path(segment, closed=False) for segment in shown)

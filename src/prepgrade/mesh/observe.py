"""From a scan in any pose and unit to an Observation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur
from prepgrade.domain.observation import ScanObservation
from prepgrade.domain.pose import Pose
from prepgrade.domain.reasons import Refusal
from prepgrade.domain.scan import Scan
from prepgrade.geometry.outline import area, level_curves, resampled
from prepgrade.mesh.cavity import hidden_hollows, rough_outlines
from prepgrade.mesh.crown import Crown, crown_mesh, find_crown, settled
from prepgrade.mesh.cusps import cusp_centres
from prepgrade.mesh.doubts import scan_doubts, several_prepared
from prepgrade.mesh.hollows import find_hollows
from prepgrade.mesh.margin import trace_wall
from prepgrade.mesh.surface import Surface

# Millimetres, centimetres, inches, metres and microns.
MM_PER_UNIT = (1.0, 10.0, 25.4, 1000.0, 0.001)
LEAST_SCAN_MM, GREATEST_SCAN_MM = 6.0, 130.0
SAME_TOOTH_MM = 5.0
HOLLOWS_PER_TOOTH, TOOTH_AREA_MM2, MOST_HOLLOWS = 3, 300, 16


@dataclass(frozen=True)
class _Tooth:
    """`surface` is the scan times `mm_per_unit`, less `offset_mm`."""

    surface: Surface
    mm_per_unit: float
    offset_mm: Floats
    crown: Crown
    rough_outlines: list[Floats]


def observe_scan(scan: Scan) -> ScanObservation:
    """The prepared tooth of a scan."""
    observation = observe_tooth(scan)
    if not observation.outlines:
        advice = "Check that this is the prepared tooth, and that the scanner reached the floor of the cavity."
        raise Refusal("no_cavity", f"The scan shows a crown with no Class I cavity in it. {advice}")
    return observation


def observe_tooth(scan: Scan) -> ScanObservation:
    """The prepared tooth if there is one, and otherwise an uncut tooth, which has no outlines."""
    tooth, *others = _teeth(scan)
    crown = tooth.crown
    walls = tuple(trace_wall(tooth.surface, crown.pose, outline) for outline in tooth.rough_outlines)
    silhouette = _silhouette(crown)
    return ScanObservation(
        outlines=tuple(wall.margin_mm[:, :2] for wall in walls),
        silhouette=silhouette,
        tips=crown.tips_mm[:, :2],
        cusp_centres=cusp_centres(crown.view, crown.cells, crown.tips_mm),
        doubts=(*scan_doubts(crown, walls), *several_prepared(sum(bool(other.rough_outlines) for other in others))),
        relief=crown.view,
        hidden=hidden_hollows(tooth.surface, crown, tooth.rough_outlines),
        mesh=crown_mesh(tooth.surface, crown),
        walls=walls,
        pose=Pose(crown.pose.origin_mm + tooth.offset_mm, crown.pose.axes),
        mm_per_unit=tooth.mm_per_unit,
    )


def _teeth(scan: Scan) -> list[_Tooth]:
    """The teeth found in the first unit that gives a prepared one, or else any; the likeliest first."""
    corners = scan.vertices[scan.faces[:: len(scan.faces) // 5000 + 1, 0]].astype(float)
    low, middle, high = np.percentile(corners, [0.5, 50, 99.5], axis=0)
    uncut: list[_Tooth] = []
    for mm_per_unit in MM_PER_UNIT:
        if LEAST_SCAN_MM < (high - low).max() * mm_per_unit < GREATEST_SCAN_MM:
            surface = Surface((scan.vertices - middle) * mm_per_unit, scan.faces)
            teeth = [
                _Tooth(surface, mm_per_unit, middle * mm_per_unit, crown, rough_outlines(crown))
                for crown in _crowns(surface)
            ]
            if any(tooth.rough_outlines for tooth in teeth):
                return sorted(teeth, key=_likeness, reverse=True)
            uncut = uncut or sorted(teeth, key=_likeness, reverse=True)
    if not uncut:
        sizes = "8 to 15 mm across, in millimetres, centimetres, metres, inches or microns"
        raise Refusal("no_crown", f"No crown with cusps ({sizes}) is in the scan. Scan the whole biting surface.")
    return uncut


def _likeness(tooth: _Tooth) -> tuple[bool, int, float]:
    """The screw hole in a typodont's root is a cavity too, but it has no cusps around it."""
    return bool(tooth.rough_outlines), min(len(tooth.crown.tips_mm), 4), sum(map(area, tooth.rough_outlines))


def _crowns(surface: Surface) -> Iterator[Crown]:
    most = min(MOST_HOLLOWS, HOLLOWS_PER_TOOTH + int(surface.areas_mm2.sum() / TOOTH_AREA_MM2))
    seen: list[Floats] = []

    def is_new(point_mm: Floats) -> bool:
        return all(np.linalg.norm(point_mm - other) > SAME_TOOTH_MM for other in seen)

    for hollow in find_hollows(surface, most):
        rough = find_crown(surface, hollow) if is_new(hollow.origin_mm) else None
        if rough and len(rough.tips_mm) > 1 and is_new(centre := rough.pose.to_scan(rough.tips_mm.mean(axis=0))):
            seen.append(centre)
            yield settled(surface, rough)


def _silhouette(crown: Crown) -> Floats:
    return resampled(crown.view.to_plan(level_curves(blur(crown.cells, 1.5))[0]), 256)

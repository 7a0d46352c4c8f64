"""The teeth in a scan of unknown unit, and which of them is the prepared one."""

from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import Wall
from prepgrade.domain.reasons import Refusal
from prepgrade.domain.scan import MM_PER_UNIT, Scan
from prepgrade.geometry.outline import area, distances_to
from prepgrade.mesh.cavity import rough_outlines
from prepgrade.mesh.crown import Crown, find_crown, settled
from prepgrade.mesh.doubts import runs_out, scan_doubts
from prepgrade.mesh.hollows import find_hollows
from prepgrade.mesh.margin import trace_wall
from prepgrade.mesh.surface import Surface

LEAST_SCAN_MM, GREATEST_SCAN_MM = 6.0, 130.0
SAME_TOOTH_MM = 6.0
SIDE_BY_SIDE = np.cos(np.radians(38))
HOLLOWS_PER_TOOTH, TOOTH_AREA_MM2, MOST_HOLLOWS = 3, 300, 16
MOLAR_CUSPS = 4
# The gap between two teeth has walls and a floor too, but it lies far from the middle of either.
OFF_CENTRE_MM, LEAST_OPEN_CUT_MM2 = 1.5, 6.0
LEAST_CLEAR_CUT_MM2 = 3.0


@dataclass(frozen=True)
class Tooth:
    """`surface` is the scan times `mm_per_unit`, less `offset_mm`. An uncut tooth has no walls."""

    surface: Surface
    mm_per_unit: float
    offset_mm: Floats
    crown: Crown
    walls: tuple[Wall, ...]

    @property
    def has_clear_cut(self) -> bool:
        """A worn pit or the gap beside a neighbour can pass for a cut, but not for one with no doubt about it."""
        return _cut_mm2(self.walls) > LEAST_CLEAR_CUT_MM2 and not any(scan_doubts(self.crown, self.walls))

    @property
    def cusps(self) -> int:
        return min(len(self.crown.tips_mm), MOLAR_CUSPS)


def find_teeth(scan: Scan) -> list[Tooth]:
    """In the smallest unit that gives a molar or a cut tooth; the likeliest to be the prepared one first."""
    corners = scan.vertices[scan.faces[:: len(scan.faces) // 5000 + 1, 0]].astype(float)
    low, middle, high = np.percentile(corners, [0.5, 50, 99.5], axis=0)
    uncut: list[Tooth] = []
    for mm_per_unit in MM_PER_UNIT:
        if LEAST_SCAN_MM < (high - low).max() * mm_per_unit < GREATEST_SCAN_MM:
            surface = Surface((scan.vertices - middle) * mm_per_unit, scan.faces)
            offset, crowns = middle * mm_per_unit, _crowns(surface)
            if not crowns:  # a wide, hollow base can outweigh the teeth's own bulge
                surface.turn_inside_out()
                crowns = _crowns(surface)
            teeth = _ranked([Tooth(surface, mm_per_unit, offset, crown, _walls(surface, crown)) for crown in crowns])
            if teeth and (teeth[0].walls or teeth[0].cusps == MOLAR_CUSPS):
                return teeth
            uncut = uncut or teeth
    if not uncut:
        sizes = "8 to 15 mm across, in millimetres, centimetres, metres, inches or microns"
        raise Refusal("no_crown", f"No crown with cusps ({sizes}) is in the scan. Scan the whole biting surface.")
    return uncut


def _ranked(teeth: list[Tooth]) -> list[Tooth]:
    """A screw hole or the fork of the roots is a cavity too, but it faces away from the side with the most cusps."""
    if not teeth:
        return []
    up = max(teeth, key=lambda tooth: (tooth.cusps, -tooth.crown.tips_mm[:, 2].std())).crown.pose.up
    upright = [tooth for tooth in teeth if tooth.crown.pose.up @ up > SIDE_BY_SIDE]
    return sorted(upright, key=lambda tooth: (tooth.has_clear_cut, _cut_mm2(tooth.walls), tooth.cusps), reverse=True)


def _walls(surface: Surface, crown: Crown) -> tuple[Wall, ...]:
    outlines = rough_outlines(crown)
    middle = crown.view.to_plan(np.argwhere(crown.cells).mean(axis=0)[None, ::-1])
    if not any(distances_to(middle, outline)[0] < OFF_CENTRE_MM for outline in outlines):
        return ()
    walls = tuple(trace_wall(surface, crown.pose, outline) for outline in outlines)
    return () if runs_out(walls) and _cut_mm2(walls) < LEAST_OPEN_CUT_MM2 else walls


def _cut_mm2(walls: tuple[Wall, ...]) -> float:
    return sum(area(wall.margin_mm[:, :2]) for wall in walls)


def _crowns(surface: Surface) -> list[Crown]:
    """Of several looks at one tooth, the one that shows the most cusps."""
    most = min(MOST_HOLLOWS, HOLLOWS_PER_TOOTH + int(surface.areas_mm2.sum() / TOOTH_AREA_MM2))
    found: list[Crown] = []

    def near(point_mm: Floats) -> list[Crown]:
        return [crown for crown in found if np.linalg.norm(point_mm - _middle(crown)) < SAME_TOOTH_MM]

    for hollow in find_hollows(surface, most):
        if any(len(crown.tips_mm) >= MOLAR_CUSPS for crown in near(hollow.origin_mm)):
            continue
        rough = find_crown(surface, hollow)
        rivals = near(_middle(rough)) if rough else []
        if rough and len(rough.tips_mm) > max((len(rival.tips_mm) for rival in rivals), default=1):
            found = [crown for crown in found if not any(crown is rival for rival in rivals)] + [rough]
    return [settled(surface, rough) for rough in found]


def _middle(crown: Crown) -> Floats:
    return crown.pose.to_scan(crown.tips_mm.mean(axis=0))

"""How the cut differs from a master's, and how much of the tooth it removed."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from prepgrade.domain.arrays import Floats, Mask
from prepgrade.domain.observation import ScanObservation
from prepgrade.domain.result import Comparison
from prepgrade.examination.companion import Companion
from prepgrade.geometry import regions
from prepgrade.geometry.outline import filled
from prepgrade.mesh.surface import Surface

MASTER_POINTS_PER_MM2 = 130
STUDENT_POINTS_PER_MM2 = 50
BEYOND_MARGIN_MM = 0.15


class Deviation:
    """Signed distance to the master's surface: positive where the student cut too far, negative where too little."""

    def __init__(self, master: Companion) -> None:
        from scipy.spatial import KDTree  # slow to import, and plain grading does without it

        self.master, self.student = master, master.student
        count = round(MASTER_POINTS_PER_MM2 * float(master.surface.areas_mm2.sum()))
        self._points, self._normals = master.surface.spread_points(count)
        self._tree = KDTree(self._points, balanced_tree=False, compact_nodes=False)

    def at(self, points_mm: Floats) -> Floats:
        distances, nearest = self._tree.query(points_mm)
        inward = np.einsum("ij,ij->i", self._points[nearest] - points_mm, self._normals[nearest])
        # Close by, most of the distance is only the gap between samples.
        beyond_gap = np.sqrt(np.maximum(distances**2 - 3 / MASTER_POINTS_PER_MM2, 0))
        return np.asarray(np.copysign(np.maximum(np.abs(inward), beyond_gap), inward))

    @cached_property
    def zone(self) -> Mask:
        """The cells that either cut touches. Uncut surface always agrees, and would only flatter the share."""
        return _cut_cells(self.student, [*self.student.outlines, *self.master.outlines]) | (self.master.hidden_mm > 0)

    def summary(self, tolerance_mm: float) -> Comparison:
        view, surface = self.student.relief, Surface(self.student.mesh.vertices, self.student.mesh.faces)
        points, _ = surface.spread_points(round(STUDENT_POINTS_PER_MM2 * float(surface.areas_mm2.sum())))
        in_zone = view.with_heights(self.zone).at(points) > 0.5
        deviations = self.at(points[in_zone & (points[:, 2] > np.nanmin(view.heights_mm[self.zone]) - 0.5)])
        deeper = _deeper_than(self.master)[self.zone] * view.cell_mm**2
        return Comparison(
            fit_mm=self.master.registration.fit_mm,
            mirrored=self.master.registration.mirrored,
            tolerance_mm=tolerance_mm,
            within_tolerance_pct=100 * float(np.mean(np.abs(deviations) <= tolerance_mm)),
            overcut_mm2=float(np.sum(deviations > tolerance_mm)) / STUDENT_POINTS_PER_MM2,
            undercut_mm2=float(np.sum(deviations < -tolerance_mm)) / STUDENT_POINTS_PER_MM2,
            overcut_mm3=deeper[deeper > 0].sum(),
            undercut_mm3=-deeper[deeper < 0].sum(),
        )


def removed_mm3(unprepared: Companion) -> float:
    student = unprepared.student
    return float(_deeper_than(unprepared)[_cut_cells(student, student.outlines)].sum() * student.relief.cell_mm**2)


def _cut_cells(student: ScanObservation, outlines: Sequence[Floats]) -> Mask:
    view = student.relief
    cut = filled([view.to_cells(outline) for outline in outlines], view.heights_mm.shape)
    return np.asarray(regions.grown(cut, BEYOND_MARGIN_MM / view.cell_mm) | (student.hidden.heights_mm > 0))


def _deeper_than(other: Companion) -> Floats:
    """How much less tooth the student left in each cell's column."""
    student = other.student
    lower = other.relief.heights_mm - student.relief.heights_mm
    return np.asarray(np.nan_to_num(lower + student.hidden.heights_mm - other.hidden_mm), float)

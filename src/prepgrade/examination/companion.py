"""A second scan of the same tooth type, brought into the student's frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.observation import ScanObservation
from prepgrade.domain.pose import Pose
from prepgrade.mesh.registration import Registration
from prepgrade.mesh.surface import Surface

PLAN = Pose(np.zeros(3), np.eye(3))


@dataclass(frozen=True)
class Companion:
    """A master or an unprepared tooth. Every property is in the plan coordinates of `student`."""

    own: ScanObservation
    student: ScanObservation
    registration: Registration

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.registration(self.own.mesh.vertices), self.own.mesh.faces)

    @cached_property
    def relief(self) -> HeightMap:
        """On the student's own grid."""
        grid = self.student.relief
        return grid.with_heights(self.surface.heights_under(PLAN, np.dstack(grid.grid())))

    @cached_property
    def outlines(self) -> list[Floats]:
        return [self.registration(wall.margin_mm)[:, :2] for wall in self.own.walls]

    @cached_property
    def tips(self) -> Floats:
        return self.registration(np.column_stack([self.own.tips, self.own.relief.at(self.own.tips)]))[:, :2]

    @cached_property
    def hidden_mm(self) -> Floats:
        points = np.dstack([*self.relief.grid(), np.nan_to_num(self.relief.heights_mm)])
        return np.nan_to_num(self.own.hidden.at((points - self.registration.shift_mm) @ self.registration.linear))

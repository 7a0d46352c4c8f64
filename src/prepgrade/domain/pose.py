"""Where a tooth lies in its scan."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prepgrade.domain.arrays import Floats


@dataclass(frozen=True)
class Pose:
    """The plan frame in the scan's own coordinates. The rows of `axes` are plan x, plan y and the occlusal direction.

    Plan y runs down the picture, so the frame is left-handed and its plan shows the tooth as a camera would.
    """

    origin_mm: Floats
    axes: Floats

    @classmethod
    def facing(cls, origin_mm: Floats, up: Floats, along: Floats | None = None) -> Self:
        """The frame whose z is `up` and whose x is as near to `along` as that allows."""
        up = up / np.linalg.norm(up)
        along = np.eye(3)[np.argmin(np.abs(up))] if along is None else along
        x = along - (along @ up) * up
        x /= np.linalg.norm(x)
        return cls(np.asarray(origin_mm, float), np.array([x, np.cross(x, up), up], float))

    @property
    def up(self) -> Floats:
        return np.asarray(self.axes[2])

    def to_plan(self, points_mm: Floats) -> Floats:
        return np.asarray((points_mm - self.origin_mm) @ self.axes.T)

    def to_scan(self, points_mm: Floats) -> Floats:
        return np.asarray(points_mm @ self.axes + self.origin_mm)

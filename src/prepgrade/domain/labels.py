"""What is known of a case besides its files."""

from dataclasses import dataclass, fields
from typing import Self

from prepgrade.domain.calibration import Calibration
from prepgrade.domain.reasons import SetupError
from prepgrade.domain.tooth_number import ToothNumber


@dataclass(frozen=True)
class Labels:
    student: str | None = None
    exercise: str | None = None
    tooth: ToothNumber | None = None
    mm_per_px: float | None = None
    calibration: Calibration | None = None

    def filled_from(self, other: Self) -> Self:
        return type(self)(*(getattr(self, field.name) or getattr(other, field.name) for field in fields(self)))


def checked_scale(mm_per_px: float | None) -> float | None:
    if mm_per_px is not None and not 0.0001 < mm_per_px < 1:
        raise SetupError(f"A scale of {mm_per_px:g} mm per pixel cannot be right: it is usually near 0.02.")
    return mm_per_px

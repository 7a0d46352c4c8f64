"""What a preparation is held against."""

from dataclasses import dataclass

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import ScanObservation


@dataclass(frozen=True)
class Reference:
    """Outlines, largest first, and the crown's mean width in the same unit; a bare mask has no crown."""

    name: str
    version: str
    outlines: tuple[Floats, ...]
    crown_width: float | None = None
    scan: ScanObservation | None = None
    built_in: bool = False

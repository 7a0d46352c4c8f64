"""Tooth numbers, in FDI or Universal notation."""

import re
from dataclasses import dataclass

from prepgrade.domain.reasons import SetupError


@dataclass(frozen=True)
class ToothNumber:
    """FDI: quadrants 1 to 4 run upper right, upper left, lower left, lower right; positions 1 to 8 from the midline."""

    quadrant: int
    position: int

    @property
    def is_upper(self) -> bool:
        return self.quadrant <= 2

    def __str__(self) -> str:
        return f"{self.quadrant}{self.position}"


def parse_tooth(text: str) -> ToothNumber:
    """'46' and '4.6' are FDI. Universal numbers overlap those, so they need their '#'."""
    text = text.strip()
    if fdi := re.fullmatch(r"([1-4])\.?([1-8])(?:[.,]0+)?", text):
        return ToothNumber(int(fdi[1]), int(fdi[2]))
    if (universal := re.fullmatch(r"#\s*(\d\d?)", text)) and 1 <= int(universal[1]) <= 32:
        quadrant, step = divmod(int(universal[1]) - 1, 8)
        return ToothNumber(quadrant + 1, step + 1 if quadrant % 2 else 8 - step)
    raise SetupError(f"{text!r} is not a tooth number. Write FDI as 46, or Universal as #30.")

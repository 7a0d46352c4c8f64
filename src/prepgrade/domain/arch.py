"""A jaw whose faces are labelled with their teeth."""

from dataclasses import dataclass

from prepgrade.domain.arrays import Ints
from prepgrade.domain.scan import Scan

GUM, UNLABELLED = 0, -1
# Anticlockwise, seen from the biting side.
LOWER_ORDER = (*range(48, 40, -1), *range(31, 39))
UPPER_ORDER = (*range(28, 20, -1), *range(11, 19))
# Mean mesiodistal crown widths, from the central incisor to the third molar.
LOWER_WIDTHS_MM = (5.4, 6.0, 6.9, 7.2, 7.3, 11.3, 10.8, 10.5)
UPPER_WIDTHS_MM = (8.6, 7.0, 7.9, 7.3, 6.9, 10.4, 9.8, 9.2)


@dataclass(frozen=True)
class LabelledArch:
    """In millimetres, with an FDI number for each face."""

    scan: Scan
    face_fdi: Ints


def order_of(upper: bool) -> tuple[int, ...]:
    return UPPER_ORDER if upper else LOWER_ORDER


def typical_width_mm(fdi: int) -> float:
    return (UPPER_WIDTHS_MM if fdi < 30 else LOWER_WIDTHS_MM)[fdi % 10 - 1]

"""What is found in a jaw's scan or a radiograph, as result.json holds it."""

from typing import Literal, TypeAlias

from pydantic import Field

from prepgrade.domain.reasons import Reason
from prepgrade.domain.result import Number, Record, Version

Analysis: TypeAlias = Literal["arch", "bitewing", "panoramic"]
Jaw: TypeAlias = Literal["upper", "lower"]
NOT_A_DIAGNOSIS = "For teaching and research only. This is not a diagnosis."


class ArchTooth(Record):
    fdi: int
    confidence: Number
    doubtful: bool


class Half(Record):
    """`score` runs from 0 to 1, and is not a calibrated probability."""

    side: Literal["left", "right"]
    score: Number
    suspected: bool


class BitewingTooth(Record):
    """`box_px` is left, top, right and bottom. `halves` is None if no classifier was at hand."""

    jaw: Jaw | None
    box_px: tuple[int, int, int, int]
    corners_px: list[tuple[int, int]]
    whole: bool
    halves: list[Half] | None = None


class Lesion(Record):
    """`confidence` is the network's mean output over it, which is not a calibrated probability."""

    box_px: tuple[int, int, int, int]
    area_px: int
    area_mm2: Number | None = None
    confidence: Number


class Findings(Record):
    """A list that is None was not looked for. Only an empty one means that nothing was found."""

    schema_version: Literal[1] = Field(1, alias="schema")
    kind: Analysis
    status: Literal["done", "needs_review", "incomplete", "refused"]
    reasons: list[Reason] = []
    notice: str | None = None
    jaw: Jaw | None = None
    teeth: list[ArchTooth] | list[BitewingTooth] | None = None
    lesions: list[Lesion] | None = None
    mm_per_unit: float | None = None
    size_px: tuple[int, int] | None = None
    turn_deg: int | None = None
    prepgrade: str
    sha256: str | None = None
    models: list[Version] = []

"""A fixed camera's scale and lens correction."""

from typing import Annotated, Literal

from pydantic import Field

from prepgrade.domain.result import Record


class Calibration(Record):
    """`mm_per_px` holds at the crown's height, in the middle of a photo of `size_px`.

    `radial` are the lens's k1 and k2, with radii in half-diagonals, so they hold for the photo turned or shrunk too.
    """

    schema_version: Literal[1] = Field(1, alias="schema")
    size_px: tuple[Annotated[int, Field(gt=0, lt=10**6)], Annotated[int, Field(gt=0, lt=10**6)]]
    mm_per_px: Annotated[float, Field(gt=0.0001, lt=1)]
    radial: tuple[Annotated[float, Field(gt=-0.5, lt=0.5)], Annotated[float, Field(gt=-0.5, lt=0.5)]]
    crown_height_mm: Annotated[float, Field(allow_inf_nan=False)] = 0
    distance_mm: Annotated[float, Field(allow_inf_nan=False)] | None = None
    error_px: Annotated[float, Field(allow_inf_nan=False)] = 0

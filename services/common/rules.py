"""An exercise's own rules, beside its rubric."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from prepgrade.inputs.sources import Medium


class Rules(BaseModel):
    """A scan is required unless the school says otherwise, since a cut that is too deep scores higher without one."""

    tooth: str | None = None
    required_inputs: list[Medium] = ["scan"]
    pass_mark: Annotated[float, Field(ge=0, le=10)] = 6.0
    attempt: Literal["latest", "first", "best"] = "latest"
    crown_mm: Annotated[float, Field(ge=7, le=15)] | None = None

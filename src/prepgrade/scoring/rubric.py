"""What a rubric holds."""

import hashlib
import math
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from prepgrade.domain.result import Datum, Level, Version
from prepgrade.examination.cut import Method

CriterionName: TypeAlias = Literal[
    "depth",
    "isthmus",
    "marginal_ridge",
    "length",
    "area",
    "wall_divergence",
    "undercut",
    "floor_roughness",
    "floor_tilt",
    "outline_roughness",
    "groove_offset",
    "outline_count",
]


def _number(value: Any) -> float:
    try:
        number = float(Fraction(value) if isinstance(value, str) and "/" in value else value)
    except (ValueError, TypeError, ZeroDivisionError):
        number = math.nan
    if isinstance(value, bool) or math.isnan(number):
        raise ValueError(f'{value!r} is not a number, or a fraction such as "1/3"')
    return number


def _ordered(band: tuple[float, float]) -> tuple[float, float]:
    if band[0] > band[1]:
        raise ValueError(f"the low end comes first, as in [{band[1]:g}, {band[0]:g}]")
    return band


Amount: TypeAlias = Annotated[float, BeforeValidator(_number)]
Positive: TypeAlias = Annotated[Amount, Field(gt=0, allow_inf_nan=False)]
Weight: TypeAlias = Annotated[Amount, Field(ge=0, le=1)]
Band: TypeAlias = Annotated[tuple[Amount, Amount], AfterValidator(_ordered)]
PositiveBand: TypeAlias = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]
FoldCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")


class PhotoWeights(_Table):
    shape: Weight
    ratio: Weight

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        if abs((total := sum(self.model_dump().values())) - 1) > 1e-3:
            raise ValueError(f"the weights add up to {total:g}, and must add up to 1")
        return self


class ScanWeights(PhotoWeights):
    depth: Weight
    smoothness: Weight


class Weights(_Table):
    scan: ScanWeights
    photo: PhotoWeights


class DepthRule(_Table):
    band_mm: PositiveBand
    tolerance_mm: Positive
    datum: Annotated[Datum, FoldCase] = "margin"
    box_margin_mm: Annotated[Amount, Field(ge=0, le=3)] = 0.0


class RatioRule(_Table):
    band: PositiveBand
    tolerance_factor: Annotated[Positive, Field(gt=1)]
    cusp_position: Annotated[Literal["tip", "centre"], FoldCase] = "tip"


class Tolerance(_Table):
    tolerance_mm: Positive


class GradeRule(_Table):
    critical_cap: Annotated[Amount, Field(ge=0, le=10)] = 4.0


class Bands(_Table):
    ideal: Band
    acceptable: Band
    substandard: Band = (-math.inf, math.inf)

    @model_validator(mode="after")
    def _nest(self) -> Self:
        for (name, inner), (outer_name, outer) in pairwise(self):
            if inner[0] < outer[0] or inner[1] > outer[1]:
                raise ValueError(f"`{name}` must lie within `{outer_name}`")
        return self

    def level(self, value: float) -> Level:
        bands: dict[Level, Band] = {"ideal": self.ideal, "acceptable": self.acceptable, "substandard": self.substandard}
        return next((level for level, (low, high) in bands.items() if low <= value <= high), "critical")


class Rubric(_Table):
    name: Annotated[str, Field(min_length=1, max_length=100)]
    weights: Weights
    depth: DepthRule
    ratio: RatioRule
    smoothness: Tolerance
    comparison: Tolerance = Tolerance(tolerance_mm=0.3)
    grade: GradeRule = GradeRule()
    criteria: dict[CriterionName, Bands] = {}

    @property
    def method(self) -> Method:
        depth = self.depth
        return Method(depth.datum, depth.box_margin_mm, self.ratio.cusp_position, self.comparison.tolerance_mm)

    @property
    def version(self) -> Version:
        """Of the rules alone, so that a comment or a changed order leaves it as it is."""
        rules = self.model_copy(update={"criteria": dict(sorted(self.criteria.items()))})
        return Version(name=self.name, sha256=hashlib.sha256(rules.model_dump_json().encode()).hexdigest())

"""The result of grading one case, as result.json holds it. What could not be measured is None, never 0."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from prepgrade.domain.reasons import Reason

# Microns are finer than any scanner, and rounding once here keeps every interface's numbers the same.
Number: TypeAlias = Annotated[float, Field(allow_inf_nan=False), AfterValidator(lambda value: round(value, 3) + 0.0)]
Status: TypeAlias = Literal["graded", "needs_review", "refused"]
Level: TypeAlias = Literal["ideal", "acceptable", "substandard", "critical", "not assessed"]
Datum: TypeAlias = Literal["margin", "box", "groove"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)


class Cusp(Record):
    """Along the cavity's long axis and across it, from the outline's centre. `photo_px` is its place in a photo."""

    along_mm: Number | None = None
    across_mm: Number | None = None
    photo_px: tuple[Number, Number] | None = None
    name: str | None = None


class OutlineMeasurements(Record):
    """One outline. Lists run from the left of the report's picture to the right, or from its top to its bottom."""

    shape_similarity_pct: Number | None = None
    length_mm: Number | None = None
    area_mm2: Number | None = None
    isthmus_mm: list[Number] | None = None
    outline_roughness_mm: Number | None = None
    depth_mm: Number | None = None
    depth_thirds_mm: list[Number] | None = None
    least_depth_mm: Number | None = None
    greatest_depth_mm: Number | None = None
    smoothness_sd_mm: Number | None = None
    floor_roughness_mm: Number | None = None
    floor_tilt_deg: Number | None = None
    wall_divergence_deg: Number | None = None
    wall_angles_deg: list[Number] | None = None
    undercut_mm: Number | None = None
    groove_offset_mm: Number | None = None


class Measurements(OutlineMeasurements):
    """The whole preparation. `outlines` has each outline's own figures."""

    intercuspal_mm: list[Number] | None = None
    ratio: Number | None = None
    worst_ratio: Number | None = None
    marginal_ridge_mm: list[Number] | None = None
    removed_mm3: Number | None = None
    length_to_reference: Number | None = None
    area_to_reference: Number | None = None
    depth_datum: Datum | None = None
    cusps: list[Cusp] = []
    outlines: list[OutlineMeasurements] = []


class Uncertainty(Record):
    """For a photo: how far each measurement may be off either way, about 19 times in 20."""

    shape_similarity_pct: Number | None = None
    isthmus_mm: Number | None = None
    intercuspal_mm: Number | None = None
    length_mm: Number | None = None
    area_mm2: Number | None = None
    ratio: Number | None = None
    length_to_reference: Number | None = None
    area_to_reference: Number | None = None
    cqs: Number | None = None


class Comparison(Record):
    """The cut against a scanned master's. `fit_mm` is the median gap between their uncut surfaces."""

    fit_mm: Number
    mirrored: bool
    tolerance_mm: Number
    within_tolerance_pct: Number
    overcut_mm2: Number
    undercut_mm2: Number
    overcut_mm3: Number
    undercut_mm3: Number


class Sides(Record):
    """The names of the left and right ends, and of the top and bottom sides, of the report's picture."""

    ends: tuple[str, str] = ("left", "right")
    walls: tuple[str, str] = ("upper", "lower")
    anatomical: bool = False


class Subscores(Record):
    shape: Number | None = None
    depth: Number | None = None
    ratio: Number | None = None
    smoothness: Number | None = None


class Component(Record):
    """One term of the CQS: the points that it offers, those that it cost, and what to do about them."""

    name: str
    points: Number
    cost: Number
    advice: str


class Verdict(Record):
    """One criterion. `fault` is a stable code, set when the level is substandard or critical."""

    criterion: str
    title: str
    level: Level
    value: Number | None = None
    fault: str | None = None
    message: str


class Scale(Record):
    photo_source: Literal["scan", "given", "calibration", "reference", "none"] | None = None
    mm_per_px: float | None = None
    scan_mm_per_unit: float | None = None


class Version(Record):
    """A name, and a SHA-256 digest (or its start) of the content."""

    name: str
    sha256: str


class Versions(Record):
    prepgrade: str
    photo: Version | None = None
    scan: Version | None = None
    model: Version | None = None
    jaw_model: Version | None = None
    reference: Version | None = None
    unprepared: Version | None = None
    rubric: Version


class Result(Record):
    """`grade` is the CQS capped by critical errors. It is None unless the status is `graded`."""

    schema_version: Literal[1] = Field(1, alias="schema")
    case: str
    student: str | None = None
    exercise: str | None = None
    tooth: str | None = None
    status: Status
    reasons: list[Reason] = []
    basis: Literal["photo", "scan", "photo and scan"] | None = None
    practice_estimate: bool = False
    cqs: float | None = None
    grade: float | None = None
    grade_reason: str | None = None
    subscores: Subscores = Subscores()
    components: list[Component] = []
    criteria: list[Verdict] = []
    measurements: Measurements = Measurements()
    uncertainty: Uncertainty | None = None
    comparison: Comparison | None = None
    sides: Sides = Sides()
    scale: Scale = Scale()
    versions: Versions

"""What the API takes and gives."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from sqlalchemy import Select
from sqlalchemy.orm import Session

from prepgrade.domain.calibration import Calibration
from prepgrade.domain.findings import Analysis, Findings
from prepgrade.domain.reasons import Reason
from prepgrade.domain.result import Result, Status

from ..common.roster import LONGEST_NAME
from ..common.rules import Rules
from ..common.tables import Role, State, Table

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Table)
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00-\x1f]*$")
]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]
Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$", examples=["18f3a2c4d5e6f7089a1b2c3d4e5f6071"])]
EitherDecimal = BeforeValidator(lambda value: value.replace(",", ".") if isinstance(value, str) else value)
Mark = Annotated[float, Field(ge=0, le=10, examples=[7.5]), EitherDecimal]
Scale = Annotated[float, Field(gt=0.0001, lt=1, examples=[0.0149]), EitherDecimal]


class Paging(BaseModel):
    limit: Annotated[int, Field(ge=1, le=500)] = 50
    before: Annotated[Id | None, Field(description="The `next` of the page before.")] = None


Pages = Annotated[Paging, Query()]


class Page(BaseModel, Generic[Item]):
    """Newest first."""

    items: list[Item]
    next: Id | None


def page_of(
    session: Session, table: type[Row], query: Select[Row], paging: Paging, shown: Callable[[Row], Item]
) -> Page[Item]:
    """By id and not by offset, so that a late page costs no more than the first."""
    query = query.where(table.id < paging.before) if paging.before else query
    rows: Sequence[Row] = session.scalars(query.order_by(table.id.desc()).limit(paging.limit + 1)).all()
    more = len(rows) > paging.limit
    return Page(items=[shown(row) for row in rows[: paging.limit]], next=rows[paging.limit - 1].id if more else None)


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Stored(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: Id
    created: datetime


class Hold(BaseModel):
    """Why a graded result has no grade yet. Staff also see the `other` submission that it concerns."""

    code: str
    message: str
    other: Id | None = None


class OverrideShown(Stored):
    grade: Mark | None
    reason: str
    author: str


class SubmissionSummary(Stored):
    name: Annotated[str, Field(examples=["IMG_0412"])]
    student: Annotated[str | None, Field(examples=["s1042"])]
    exercise: Annotated[str | None, Field(examples=["class1-46"])]
    batch_id: Id | None
    state: State
    status: Status | None
    basis: Annotated[str | None, Field(examples=["scan"])]
    cqs: Mark | None
    grade: Annotated[
        Mark | None, Field(description="What goes in the gradebook: an override, else the result's grade.")
    ]
    inputs: list[str]
    holds: list[Hold]


class RunShown(Stored):
    state: State
    exercise_version: int | None
    result: Result | None
    error: Reason | None
    artefacts: list[str]
    author: Annotated[str | None, Field(description="Who asked for it, if it is not the first.")]
    change: str | None


class AppealShown(Stored):
    reason: str
    second_marker: Annotated[str | None, Field(description="Set once it is decided.")]


class SubmissionShown(SubmissionSummary):
    result: Result | None
    error: Reason | None
    artefacts: list[str]
    incomplete: bool
    passed: bool | None
    override: OverrideShown | None
    self_mark: Mark | None
    signed_by: Annotated[str | None, Field(description="The examiner who released an exam's grade.")]
    appeal: AppealShown | None


class JobShown(Stored):
    kind: Analysis
    state: State
    result: Findings | None
    error: Reason | None
    artefacts: list[str]


class History(BaseModel):
    results: list[RunShown]
    overrides: list[OverrideShown]


class BatchShown(Stored):
    state: State
    total: int
    counts: Annotated[dict[State, int], Field(examples=[{"queued": 12, "running": 2, "done": 86, "failed": 0}])]
    notes: Annotated[list[dict[str, str]], Field(description="What was not graded, file by file.")]


class CourseShown(Stored):
    name: str


class VersionShown(Stored, Rules):
    number: int
    rubric: str
    files: list[dict[str, Any]]


class ExerciseShown(Stored):
    code: str
    course_id: Id
    is_exam: bool
    is_anonymous: bool
    closes: datetime | None
    versions: list[VersionShown]


class PersonShown(Stored):
    identifier: str
    name: str | None
    email: str | None
    role: Role


class KeyShown(Stored):
    name: str
    role: Role
    person_id: Id | None
    mm_per_px: float | None
    calibration: Calibration | None
    revoked: datetime | None


class NewKey(KeyShown):
    key: Annotated[str, Field(description="Shown this once.")]


class EventShown(Stored):
    key_id: str | None
    action: Annotated[str, Field(examples=["submission.override"])]
    subject_id: str | None

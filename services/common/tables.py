"""The database's tables. Times are seconds since 1970, and ids sort by age."""

import secrets
import time
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, String, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

Role: TypeAlias = Literal["admin", "instructor", "station", "student"]
State: TypeAlias = Literal["queued", "running", "done", "failed"]
Stage: TypeAlias = Literal["segmentation", "mesh", "geometry", "unpack"]
KeyKind: TypeAlias = Literal["api", "session", "invitation"]
Kind: TypeAlias = Literal["preparation", "arch", "bitewing", "panoramic"]
TaskState: TypeAlias = Literal["blocked", "ready", "released", "running"]
Json: TypeAlias = dict[str, Any]
School = Annotated[str, mapped_column(ForeignKey("institutions.id"))]


def new_id() -> str:
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        float: Double,
        int: BigInteger,
        Json: JSON(none_as_null=True),
        list[Json]: JSON,
        list[str]: JSON,
        **dict.fromkeys((Role, State, Stage, TaskState, KeyKind, Kind), String),
    }

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id, sort_order=-2)
    created: Mapped[float] = mapped_column(default=time.time, sort_order=-1)


class Institution(Table):
    """`model` names its own networks, and `single_sign_on` its OpenID Connect provider."""

    __tablename__ = "institutions"

    name: Mapped[str] = mapped_column(unique=True)
    requests_per_minute: Mapped[int] = mapped_column(default=12_000)
    upload_mb: Mapped[int] = mapped_column(default=500)
    archive_mb: Mapped[int] = mapped_column(default=20_000)
    model: Mapped[Json | None]
    single_sign_on: Mapped[Json | None]
    retention_days: Mapped[int | None]
    radiographs: Mapped[bool] = mapped_column(default=False)


class Person(Table):
    """`identifier` is the school's own, such as a student number. It is matched in its `folded` form."""

    __tablename__ = "people"
    __table_args__ = (UniqueConstraint("institution_id", "folded"),)

    institution_id: Mapped[School]
    identifier: Mapped[str]
    folded: Mapped[str]
    name: Mapped[str | None]
    email: Mapped[str | None]
    role: Mapped[Role]


class Key(Table):
    """A program's key, a browser's session, or a link that starts one session."""

    __tablename__ = "keys"

    institution_id: Mapped[School] = mapped_column(index=True)
    person_id: Mapped[str | None] = mapped_column(ForeignKey("people.id", ondelete="CASCADE"), index=True)
    role: Mapped[Role]
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    mm_per_px: Mapped[float | None]
    calibration: Mapped[Json | None]
    revoked: Mapped[float | None]
    kind: Mapped[KeyKind] = mapped_column(default="api")
    expires: Mapped[float | None]

    institution: Mapped[Institution] = relationship(lazy="joined", innerjoin=True)
    person: Mapped[Person | None] = relationship(lazy="joined")


class Course(Table):
    __tablename__ = "courses"

    institution_id: Mapped[School] = mapped_column(index=True)
    name: Mapped[str]


class Member(Table):
    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("person_id", "course_id"),)

    course_id: Mapped[str] = mapped_column(ForeignKey("courses.id"), index=True)
    person_id: Mapped[str] = mapped_column(ForeignKey("people.id", ondelete="CASCADE"))


class Exercise(Table):
    """An exam keeps to the networks in `pinned`, and to one version once work has come."""

    __tablename__ = "exercises"
    __table_args__ = (UniqueConstraint("institution_id", "folded"),)

    institution_id: Mapped[School]
    course_id: Mapped[str] = mapped_column(ForeignKey("courses.id"), index=True)
    code: Mapped[str]
    folded: Mapped[str]
    is_exam: Mapped[bool] = mapped_column(default=False)
    is_anonymous: Mapped[bool] = mapped_column(default=False)
    closes: Mapped[float | None]
    pinned: Mapped[Json | None]

    versions: Mapped[list["ExerciseVersion"]] = relationship(order_by="ExerciseVersion.number")


class ExerciseVersion(Table):
    """Never changed. `files` are the references and the unprepared tooth, and `observed` is what they show."""

    __tablename__ = "exercise_versions"
    __table_args__ = (UniqueConstraint("exercise_id", "number"),)

    exercise_id: Mapped[str] = mapped_column(ForeignKey("exercises.id"))
    number: Mapped[int]
    rules: Mapped[Json]
    rubric: Mapped[str]
    files: Mapped[list[Json]]
    observed: Mapped[str]


class Batch(Table):
    """`state` is that of its unpacking. `notes` names what was not graded, file by file."""

    __tablename__ = "batches"
    __table_args__ = (UniqueConstraint("key_id", "idempotency_key"),)

    institution_id: Mapped[School] = mapped_column(index=True)
    key_id: Mapped[str]
    uploader_id: Mapped[str | None]
    idempotency_key: Mapped[str | None]
    sha256: Mapped[str]
    exercise_code: Mapped[str | None]
    state: Mapped[State] = mapped_column(default="queued")
    notes: Mapped[list[Json]] = mapped_column(default=list)


class Submission(Table):
    """One tooth, or one job of another `kind`.

    `state`, `status`, `cqs`, `grade` and `faults` follow its latest run, its holds and its overrides. `is_exam`,
    `is_anonymous` and `sort_name` follow its exercise and its student. `received` is when its last file came.
    """

    __tablename__ = "submissions"
    __table_args__ = (
        UniqueConstraint("key_id", "idempotency_key"),
        Index(None, "institution_id", "id"),
        Index(None, "exercise_id", "id"),
        Index(None, "exercise_id", "size"),
        Index(None, "exercise_id", "status", "id", postgresql_ops={"status": "NULLS FIRST"}),
        Index(None, "exercise_id", "grade", "id", postgresql_ops={"grade": "NULLS FIRST"}),
        Index(None, "exercise_id", "sort_name", "id", postgresql_ops={"sort_name": "NULLS FIRST"}),
        Index(None, "institution_id", "status", "id"),
        Index(None, "student_id", "id"),
        Index(None, "batch_id", "state"),
    )

    institution_id: Mapped[School]
    key_id: Mapped[str]
    uploader_id: Mapped[str | None]
    from_station: Mapped[bool]
    idempotency_key: Mapped[str | None]
    batch_id: Mapped[str | None] = mapped_column(ForeignKey("batches.id"))
    name: Mapped[str]
    student_id: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    exercise_id: Mapped[str | None] = mapped_column(ForeignKey("exercises.id"))
    exercise_code: Mapped[str | None]
    tooth: Mapped[str | None]
    mm_per_px: Mapped[float | None]
    calibration: Mapped[Json | None]
    inputs: Mapped[Json]
    correction: Mapped[Json | None] = mapped_column(deferred=True)
    run_id: Mapped[str | None]
    state: Mapped[State] = mapped_column(default="queued")
    status: Mapped[str | None]
    basis: Mapped[str | None]
    cqs: Mapped[float | None]
    grade: Mapped[float | None]
    holds: Mapped[list[Json]] = mapped_column(default=list)
    size: Mapped[float | None]
    fingerprint: Mapped[Json | None] = mapped_column(deferred=True)
    kind: Mapped[Kind] = mapped_column(default="preparation")
    received: Mapped[float] = mapped_column(default=time.time)
    faults: Mapped[list[str]] = mapped_column(default=list)
    self_mark: Mapped[float | None]
    sort_name: Mapped[str | None]
    is_exam: Mapped[bool] = mapped_column(default=False)
    is_anonymous: Mapped[bool] = mapped_column(default=False)
    signed_by: Mapped[str | None]

    student: Mapped[Person | None] = relationship(lazy="joined")

    @property
    def is_sealed(self) -> bool:
        """An exam's work that no examiner has signed off."""
        return self.is_exam and self.signed_by is None

    @property
    def script_name(self) -> str:
        """What it is called while its student's name is hidden."""
        return f"Script {self.id[-6:].upper()}"


class Run(Table):
    """One grading, with all that it depends on. `observed` holds each medium's stored observation."""

    __tablename__ = "runs"

    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id", ondelete="CASCADE"), index=True)
    exercise_version_id: Mapped[str | None] = mapped_column(ForeignKey("exercise_versions.id"))
    inputs: Mapped[Json]
    observed: Mapped[Json]
    state: Mapped[State] = mapped_column(default="queued")
    result: Mapped[Json | None]
    error: Mapped[Json | None]
    artefacts: Mapped[Json] = mapped_column(default=dict)
    author: Mapped[str | None]
    change: Mapped[str | None]

    exercise_version: Mapped[ExerciseVersion | None] = relationship()


class Override(Table):
    """The latest one stands. One with no grade withdraws those before it."""

    __tablename__ = "overrides"

    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id", ondelete="CASCADE"), index=True)
    grade: Mapped[float | None]
    reason: Mapped[str]
    author: Mapped[str]


class Appeal(Table):
    """One for each submission. Anyone but the `first_marker` may decide it."""

    __tablename__ = "appeals"

    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id", ondelete="CASCADE"), unique=True)
    reason: Mapped[str]
    first_marker: Mapped[str | None]
    second_marker: Mapped[str | None]


class Task(Table):
    """A stage that has still to end. Until `due`, it is leased if released or running, and resting if ready."""

    __tablename__ = "tasks"
    __table_args__ = (Index(None, "state", "stage", "institution_id", "in_bulk", "id"),)

    institution_id: Mapped[School]
    run_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    batch_id: Mapped[str | None] = mapped_column(ForeignKey("batches.id"))
    stage: Mapped[Stage]
    state: Mapped[TaskState] = mapped_column(default="ready")
    in_bulk: Mapped[bool]
    attempt: Mapped[int] = mapped_column(default=0)
    failures: Mapped[int] = mapped_column(default=0)
    due: Mapped[float] = mapped_column(default=0.0)


class Worker(Table):
    __tablename__ = "workers"

    stage: Mapped[Stage]
    slots: Mapped[int]
    seen: Mapped[float]


class Litter(Table):
    """Files to delete once `due`. Recorded before they are orphaned, so that a crash leaves none behind."""

    __tablename__ = "litter"

    prefix: Mapped[str] = mapped_column(index=True)
    due: Mapped[float] = mapped_column(index=True)


class Event(Table):
    """The audit trail. It holds ids and no names, so it can outlive an erasure."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "institution_id", "id"),)

    institution_id: Mapped[School]
    key_id: Mapped[str | None]
    action: Mapped[str]
    subject_id: Mapped[str | None]

"""A submission's life: its files are stored, runs are started for it, and its grade is settled."""

import hashlib
import time
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import IO, Any

from sqlalchemy import select
from sqlalchemy.orm import Session, lazyload

from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import Reason
from prepgrade.inputs.photo_tags import strip_tags
from prepgrade.inputs.sources import Medium

from .roster import exercise_coded, person_named, tidy
from .store import Store
from .tables import Exercise, ExerciseVersion, Json, Key, Override, Run, Stage, Submission, Task, new_id

STAGE_OF: dict[Medium, Stage] = {"photo": "segmentation", "scan": "mesh"}
UNKNOWN_EXERCISE = Reason("unknown_exercise", "No exercise has this code, so there is no grade until it is assigned.")


LATE = Reason("late", "This came after the exam had closed. An examiner decides whether it counts.")
JAW_OBSERVED = "jaw.npz"


def prefix_of(institution_id: str, submission_id: str) -> str:
    return f"{institution_id}/submissions/{submission_id}/"


def store_input(store: Store, prefix: str, medium: Medium, name: str, file: IO[bytes]) -> Json:
    """`file` is a temporary file on disk. A photo loses its place and device tags before it is stored."""
    if medium == "photo":
        strip_tags(file)
    store.put(key := f"{prefix}{medium}", file)
    return {"name": tidy(PurePosixPath(name.replace("\\", "/")).name) or medium, "key": key, "sha256": digest_of(file)}


def digest_of(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def new_submission(session: Session, key: Key, labels: Labels, **columns: Any) -> Submission:
    submission = Submission(
        institution_id=key.institution_id,
        key_id=key.id,
        uploader_id=key.person_id,
        from_station=key.role == "station",
        tooth=str(labels.tooth) if labels.tooth else None,
        mm_per_px=labels.mm_per_px or key.mm_per_px,
        calibration=key.calibration,
        student_id=key.person_id if key.role == "student" else None,
        holds=[],
        sort_name=key.person.folded if key.role == "student" and key.person else None,
        **{"received": time.time()} | columns,
    )
    assign(session, key, submission, labels.student, labels.exercise)
    session.add(submission)
    session.flush()
    return submission


def assign(session: Session, key: Key, submission: Submission, student: str | None, exercise_code: str | None) -> None:
    """An unknown exercise code is kept, and holds the grade back: a slip must not be graded by the wrong rubric."""
    if student and tidy(student):
        submission.student = person_named(session, key.institution_id, student)
        submission.sort_name = submission.student.folded
    if exercise_code:
        exercise = exercise_coded(session, key, exercise_code)
        submission.exercise_id = exercise.id if exercise else None
        submission.exercise_code = exercise.code if exercise else tidy(exercise_code)
        submission.is_exam = bool(exercise and exercise.is_exam)
        submission.is_anonymous = bool(exercise and exercise.is_anonymous)
        _hold(submission, UNKNOWN_EXERCISE, exercise is None)
    if submission.is_anonymous:
        submission.sort_name = None
    check_time(session, submission)


def check_time(session: Session, submission: Submission) -> None:
    """Late work is kept and held, since a station may only have lost its network."""
    closes = session.get_one(Exercise, submission.exercise_id).closes if submission.is_exam else None
    _hold(submission, LATE, bool(closes and submission.received > closes))


def _hold(submission: Submission, reason: Reason, applies: bool) -> None:
    others = [hold for hold in submission.holds if hold["code"] != reason.code]
    submission.holds = [*others, asdict(reason)] if applies else others


def locked(session: Session, submission_id: str) -> Submission | None:
    """Whatever changes a submission, its runs or its tasks takes this lock first."""
    query = select(Submission).where(Submission.id == submission_id).options(lazyload(Submission.student))
    return session.scalar(query.with_for_update(key_share=True).execution_options(populate_existing=True))


def latest_version_id(session: Session, exercise_id: str | None) -> str | None:
    versions = select(ExerciseVersion.id).where(ExerciseVersion.exercise_id == exercise_id)
    return session.scalar(versions.order_by(ExerciseVersion.number.desc()).limit(1)) if exercise_id else None


def start_run(session: Session, submission: Submission, in_bulk: bool = False, observed: Json | None = None) -> Run:
    """Earlier runs stay. What they observed is used again, unless it was picked from a jaw by a tooth's number."""
    earlier = session.get(Run, submission.run_id) if submission.run_id else None
    known = {medium: key for medium, key in (earlier.observed if earlier else {}).items() if JAW_OBSERVED not in key}
    run = Run(
        id=new_id(),
        submission_id=submission.id,
        exercise_version_id=latest_version_id(session, submission.exercise_id),
        inputs=submission.inputs,
        observed=known | (observed or {}),
        state="queued",
    )
    session.add(run)
    session.flush()
    common = {"institution_id": submission.institution_id, "run_id": run.id, "in_bulk": in_bulk}
    branches = [
        Task(stage=STAGE_OF[medium], **common)
        for medium in STAGE_OF
        if medium in run.inputs.keys() - run.observed.keys()
    ]
    if submission.kind == "preparation":
        session.add_all([*branches, Task(stage="geometry", state="blocked" if branches else "ready", **common)])
    else:
        session.add(Task(stage="mesh" if submission.kind == "arch" else "segmentation", **common))
    submission.run_id, submission.signed_by = run.id, None
    settle(session, submission)
    return run


def fail_run(session: Session, submission: Submission, run: Run, reason: Reason) -> None:
    run.state, run.error = "failed", asdict(reason)
    for task in session.scalars(select(Task).where(Task.run_id == run.id)):
        session.delete(task)
    settle(session, submission)


def standing_override(session: Session, submission: Submission) -> Override | None:
    overrides = select(Override).where(Override.submission_id == submission.id)
    latest = session.scalar(overrides.order_by(Override.id.desc()).limit(1))
    return latest if latest and latest.grade is not None else None


def settle(session: Session, submission: Submission) -> None:
    """The one place that decides what goes in the gradebook. An exam's grade waits until it is signed off."""
    run = session.get_one(Run, submission.run_id)
    result = run.result or {}
    submission.state, submission.cqs, submission.basis = run.state, result.get("cqs"), result.get("basis")
    submission.faults = [verdict["fault"] for verdict in result.get("criteria", []) if verdict["fault"]]
    submission.status, submission.grade = standing(session, submission)
    if submission.is_sealed and submission.status == "graded":
        submission.status, submission.grade = "needs_review", None


def standing(session: Session, submission: Submission) -> tuple[str | None, float | None]:
    """The status and the grade: an override, else the result's unless it is held."""
    if override := standing_override(session, submission):
        return "graded", override.grade
    result = session.get_one(Run, submission.run_id).result or {}
    status = "needs_review" if submission.holds and result.get("status") == "graded" else result.get("status")
    return status, result["grade"] if status == "graded" else None

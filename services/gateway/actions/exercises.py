"""Exercises, their versions and their gradebooks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.datastructures import UploadFile

from prepgrade.domain.reasons import SetupError
from prepgrade.domain.tooth_number import parse_tooth
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.sources import medium_of
from prepgrade.pipeline.standard import Standard, read_reference, read_unprepared
from prepgrade.pipeline.stored import from_npz, to_npz
from prepgrade.scoring.rubric import Rubric
from prepgrade.scoring.rubric_file import SHIPPED, parse_rubric, rubric_text

from ...common.backend import keep
from ...common.models import networks_for, pinned
from ...common.roster import folded, record
from ...common.rules import Rules
from ...common.store import get_bytes, put_bytes
from ...common.submissions import check_time, locked, settle, store_input
from ...common.tables import Course, Exercise, ExerciseVersion, Json, Submission, new_id
from ..caller import Caller
from ..problems import Problem
from ..shapes import ExerciseShown

MOST_REFERENCES = 10


@dataclass(frozen=True)
class Changes:
    """What a new version changes. Whatever is left out stays as it was."""

    rules: dict[str, Any]
    rubric: str | None = None
    references: Sequence[UploadFile] = field(default_factory=list)
    unprepared: UploadFile | None = None


@dataclass(frozen=True)
class Exam:
    closes: datetime
    is_anonymous: bool


def create_exercise(caller: Caller, course_id: str, code: str, changes: Changes, exam: Exam | None = None) -> str:
    school = caller.key.institution_id
    with caller.read() as session:
        caller.find(session, Course, course_id)
        if session.scalar(select(Exercise.id).filter_by(institution_id=school, folded=folded(code))):
            raise Problem(409, "Another exercise has this code.", "code")
    version = _version(caller, None, changes)
    model = pinned(caller.backend.settings, caller.key.institution.model) if exam else None
    with caller.write() as session:
        exercise = Exercise(
            id=new_id(), institution_id=school, course_id=course_id, code=code, folded=folded(code), versions=[version]
        )
        if exam:
            exercise.is_exam, exercise.is_anonymous, exercise.pinned = True, exam.is_anonymous, model
            exercise.closes = _seconds(exam.closes)
        session.add(exercise)
        keep(session, _prefix(caller, version.id))
        record(session, caller.key, "exercise.create", exercise.id)
    return exercise.id


def revise_exercise(caller: Caller, exercise_id: str, changes: Changes) -> None:
    with caller.read() as session:
        earlier = caller.find(session, Exercise, exercise_id).versions[-1]
        if is_frozen(session, session.get_one(Exercise, exercise_id)):
            raise Problem(409, "This exam has work in it, so its master, rubric and rules are fixed.")
    version = _version(caller, earlier, changes)
    with caller.write() as session:
        version.exercise_id = exercise_id
        session.add(version)
        keep(session, _prefix(caller, version.id))
        record(session, caller.key, "exercise.revise", exercise_id)


def is_frozen(session: Session, exercise: Exercise) -> bool:
    return exercise.is_exam and bool(session.scalar(select(Submission.id).filter_by(exercise_id=exercise.id).limit(1)))


def move_closing(caller: Caller, exercise_id: str, closes: datetime) -> None:
    """What has been signed off stays as it is."""
    with caller.write() as session:
        if not (exercise := caller.find(session, Exercise, exercise_id)).is_exam:
            raise Problem(409, "Only an exam has a closing time.")
        exercise.closes = _seconds(closes)
        unsigned = select(Submission.id).filter_by(exercise_id=exercise_id, signed_by=None).order_by(Submission.id)
        for submission in filter(None, (locked(session, own_id) for own_id in session.scalars(unsigned).all())):
            check_time(session, submission)
            settle(session, submission)
        record(session, caller.key, "exercise.move_closing", exercise_id)


def _seconds(moment: datetime) -> float:
    """One with no time zone is in UTC."""
    if not 2000 <= moment.year <= 2200:
        raise Problem(422, "Check the year.", "closes")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def exercise_shown(caller: Caller, exercise: Exercise) -> ExerciseShown:
    versions = [
        {
            "id": version.id,
            "created": version.created,
            "number": version.number,
            "rubric": version.rubric,
            **version.rules,
        }
        | {
            "files": [
                {part: file[part] for part in ("role", "name", "sha256")} for file in version.files if caller.is_staff
            ]
        }
        for version in exercise.versions
    ]
    plain = ("id", "created", "code", "course_id", "is_exam", "is_anonymous", "closes")
    return ExerciseShown.model_validate({name: getattr(exercise, name) for name in plain} | {"versions": versions})


def _prefix(caller: Caller, version_id: str) -> str:
    return f"{caller.key.institution_id}/exercises/{version_id}/"


def _version(caller: Caller, earlier: ExerciseVersion | None, changes: Changes) -> ExerciseVersion:
    """The files are examined here, so that a master that cannot serve is refused before any student meets it."""
    backend, version_id = caller.backend, new_id()
    rules = Rules(**(earlier.rules if earlier else {}) | changes.rules)
    named = changes.rubric or (earlier.rubric if earlier else "class1")
    text, rubric = checked_rubric(named)
    tooth = _checked("tooth", parse_tooth, rules.tooth) if rules.tooth else None
    rules.tooth = str(tooth) if tooth else None
    if len(changes.references) > MOST_REFERENCES:
        raise Problem(422, f"An exercise may have {MOST_REFERENCES} references at most.", "reference")
    references, unprepared = from_npz(get_bytes(backend.store, earlier.observed)) if earlier else ((), None)
    files = {
        role: [file for file in (earlier.files if earlier else []) if file["role"] == role]
        for role in ("reference", "unprepared")
    }
    backend.reserve(prefix := _prefix(caller, version_id))

    def stored(role: str, upload: UploadFile) -> Json:
        name = upload.filename or role
        return store_input(backend.store, f"{prefix}{new_id()}-", medium_of(name) or "photo", name, upload.file) | {
            "role": role
        }

    if changes.references:
        files["reference"] = [stored("reference", upload) for upload in changes.references]
        networks = networks_for(backend.settings, caller.key.institution.model)
        references = tuple(
            _checked(
                "reference",
                read_reference,
                file["name"],
                get_bytes(backend.store, file["key"]),
                networks,
                Limits(),
                tooth,
            )
            for file in files["reference"]
        )
    if changes.unprepared:
        files["unprepared"] = [file := stored("unprepared", changes.unprepared)]
        unprepared = _checked(
            "unprepared", read_unprepared, file["name"], get_bytes(backend.store, file["key"]), Limits(), tooth
        )
    _checked("unprepared", Standard, rubric, references, unprepared)
    return ExerciseVersion(
        id=version_id,
        number=earlier.number + 1 if earlier else 1,
        rules=rules.model_dump(),
        rubric=text,
        files=files["reference"] + files["unprepared"],
        observed=put_bytes(backend.store, prefix + "observed.npz", to_npz((references, unprepared))),
    )


def checked_rubric(name_or_text: str) -> tuple[str, Rubric]:
    name = name_or_text.strip().lower()
    text = rubric_text(name) if name in SHIPPED else name_or_text.removeprefix("\ufeff")
    return text, _checked("rubric", parse_rubric, text, "The rubric")


def _checked(input_name: str, read: Any, *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except SetupError as fault:
        raise Problem(422, str(fault), input_name) from None

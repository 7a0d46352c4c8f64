"""Exercises, their versions and their gradebooks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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
from prepgrade.scoring.rubric_file import SHIPPED, parse_rubric, rubric_text

from ...common.backend import keep
from ...common.models import networks_for
from ...common.roster import folded, record
from ...common.rules import Rules
from ...common.store import get_bytes, put_bytes
from ...common.submissions import store_input
from ...common.tables import Course, Exercise, ExerciseVersion, Json, Member, Person, Submission, new_id
from ..caller import Caller
from ..problems import Problem
from ..shapes import ExerciseShown

GRADEBOOK_COLUMNS = ("student", "name", "grade", "passed", "status", "basis", "attempts", "submission")
MOST_REFERENCES = 10


@dataclass(frozen=True)
class Changes:
    """What a new version changes. Whatever is left out stays as it was."""

    rules: dict[str, Any]
    rubric: str | None = None
    references: Sequence[UploadFile] = field(default_factory=list)
    unprepared: UploadFile | None = None


def create_exercise(caller: Caller, course_id: str, code: str, changes: Changes) -> str:
    school = caller.key.institution_id
    with caller.read() as session:
        caller.find(session, Course, course_id)
        if session.scalar(select(Exercise.id).filter_by(institution_id=school, folded=folded(code))):
            raise Problem(409, "Another exercise has this code.", "code")
    version = _version(caller, None, changes)
    with caller.write() as session:
        exercise = Exercise(
            id=new_id(), institution_id=school, course_id=course_id, code=code, folded=folded(code), versions=[version]
        )
        session.add(exercise)
        keep(session, _prefix(caller, version.id))
        record(session, caller.key, "exercise.create", exercise.id)
    return exercise.id


def revise_exercise(caller: Caller, exercise_id: str, changes: Changes) -> None:
    with caller.read() as session:
        earlier = caller.find(session, Exercise, exercise_id).versions[-1]
    version = _version(caller, earlier, changes)
    with caller.write() as session:
        version.exercise_id = exercise_id
        session.add(version)
        keep(session, _prefix(caller, version.id))
        record(session, caller.key, "exercise.revise", exercise_id)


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
    return ExerciseShown.model_validate(
        {
            "id": exercise.id,
            "created": exercise.created,
            "code": exercise.code,
            "course_id": exercise.course_id,
            "versions": versions,
        }
    )


def gradebook(session: Session, exercise: Exercise) -> Iterator[dict[str, Any]]:
    """One row for each student who is enrolled or has sent work."""
    rules = Rules(**exercise.versions[-1].rules)
    sent = select(
        Submission.student_id, Submission.id, Submission.grade, Submission.status, Submission.state, Submission.basis
    )
    attempts = defaultdict(list)
    for attempt in session.execute(sent.filter_by(exercise_id=exercise.id).order_by(Submission.id)):
        attempts[attempt.student_id].append(attempt)
    enrolled = Person.id.in_(select(Member.person_id).filter_by(course_id=exercise.course_id)) & (
        Person.role == "student"
    )
    senders = Person.id.in_(select(Submission.student_id).filter_by(exercise_id=exercise.id))
    for person in session.scalars(select(Person).where(enrolled | senders).order_by(Person.folded)):
        row: dict[str, Any] = {"student": person.identifier, "name": person.name, "attempts": len(attempts[person.id])}
        if counted := _counted(attempts[person.id], rules):
            passed = None if counted.grade is None else "yes" if counted.grade >= rules.pass_mark else "no"
            basis = "photo only" if counted.basis == "photo" else counted.basis
            row |= {
                "grade": counted.grade,
                "passed": passed,
                "status": counted.status or counted.state,
                "basis": basis,
                "submission": counted.id,
            }
        yield row


def _counted(attempts: Sequence[Any], rules: Rules) -> Any:
    """A file that could not be read uses up no attempt."""
    real = [
        attempt for attempt in attempts if attempt.status != "refused" and (attempt.status or attempt.state != "failed")
    ] or attempts
    if not real:
        return None
    if rules.attempt == "best":
        return max(reversed(real), key=lambda attempt: -1 if attempt.grade is None else attempt.grade)
    return real[0] if rules.attempt == "first" else real[-1]


def _prefix(caller: Caller, version_id: str) -> str:
    return f"{caller.key.institution_id}/exercises/{version_id}/"


def _version(caller: Caller, earlier: ExerciseVersion | None, changes: Changes) -> ExerciseVersion:
    """The files are examined here, so that a master that cannot serve is refused before any student meets it."""
    backend, version_id = caller.backend, new_id()
    rules = Rules(**(earlier.rules if earlier else {}) | changes.rules)
    named = changes.rubric or (earlier.rubric if earlier else "class1")
    text = rubric_text(named.strip()) if named.strip().lower() in SHIPPED else named.removeprefix("\ufeff")
    rubric = _checked("rubric", parse_rubric, text, "The rubric")
    if rules.tooth:
        rules.tooth = str(_checked("tooth", parse_tooth, rules.tooth))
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
                "reference", read_reference, file["name"], get_bytes(backend.store, file["key"]), networks, Limits()
            )
            for file in files["reference"]
        )
    if changes.unprepared:
        files["unprepared"] = [file := stored("unprepared", changes.unprepared)]
        unprepared = _checked(
            "unprepared", read_unprepared, file["name"], get_bytes(backend.store, file["key"]), Limits()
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


def _checked(input_name: str, read: Any, *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except SetupError as fault:
        raise Problem(422, str(fault), input_name) from None

"""The attempt that counts for each student, and how a class is doing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from fastapi.responses import StreamingResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from ...common.rules import Rules
from ...common.tables import Exercise, Member, Person, Submission
from ..caller import Caller
from ..downloads import csv_download

Layout = Literal["full", "lms"]
COLUMNS = ("student", "name", "grade", "passed", "status", "basis", "attempts", "submission")
# Canvas wants these first and in this order. Moodle asks which column is which.
LMS_COLUMNS = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
RECENT = 500


@dataclass(frozen=True)
class Overview:
    """Of each student's latest grade among the exercise's recent work. `bands` counts 0 to 1, 1 to 2 and so on."""

    grades: list[float]
    bands: list[int]
    faults: list[tuple[str, int]]


def overview(session: Session, exercise: Exercise) -> Overview:
    sent = select(Submission.id, Submission.student_id, Submission.grade, Submission.faults)
    recent = session.execute(sent.filter_by(exercise_id=exercise.id).order_by(Submission.id.desc()).limit(RECENT)).all()
    latest = {row.student_id or row.id: row for row in reversed(recent) if row.grade is not None}.values()
    bands, faults = (
        Counter(min(int(row.grade), 9) for row in latest),
        Counter(fault for row in latest for fault in row.faults),
    )
    return Overview(sorted(row.grade for row in latest), [bands[band] for band in range(10)], faults.most_common(5))


def gradebook_csv(caller: Caller, exercise_id: str, layout: Layout) -> StreamingResponse:
    with caller.read() as session:
        exercise = caller.find(session, Exercise, exercise_id)
        rows = list(gradebook(session, exercise))
    caller.audit("exercise.export", exercise_id)
    if layout == "full":
        return csv_download(COLUMNS, rows, f"{exercise.code}.csv")
    title = f"prepgrade {exercise.code}"
    for_lms = [
        {"Student": row["name"] or row["student"], "SIS User ID": row["student"], title: row.get("grade")}
        for row in rows
    ]
    return csv_download((*LMS_COLUMNS, title), for_lms, f"{exercise.code}.csv")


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
            if exercise.is_anonymous and counted.grade is None:
                yield row | {"status": "not signed off"}
                continue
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

"""Who is asking, and the one statement of what each role may see."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Select, and_, exists, false, or_, select, true
from sqlalchemy.orm import Session

from ..common.backend import Backend
from ..common.roster import own_courses, reaches_course, reaches_exercise, record
from ..common.tables import Batch, Course, Event, Exercise, Key, Member, Person, Submission, Table
from .problems import not_found

Row = TypeVar("Row", bound=Table)


def is_id(text: str) -> bool:
    return text.isalnum() and text.isascii()


@dataclass(frozen=True)
class Caller:
    key: Key
    backend: Backend
    wake_dispatcher: Callable[[], None]

    @property
    def is_staff(self) -> bool:
        return self.key.role in ("admin", "instructor")

    def read(self) -> Session:
        return self.backend.database.read()

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self.backend.database.write() as session:
            yield session
        self.wake_dispatcher()

    def audit(self, action: str, subject_id: str | None = None) -> None:
        """For a read that is worth recording. A change records itself in its own transaction."""
        with self.backend.database.write() as session:
            record(session, self.key, action, subject_id)

    def visible(self, table: type[Row]) -> Select[Row]:
        return select(table).where(self.sees(table))

    def find(self, session: Session, table: type[Row], row_id: str) -> Row:
        row = session.scalar(self.visible(table).where(table.id == row_id)) if is_id(row_id) else None
        if row is None:
            raise not_found(table.__name__.lower())
        return row

    def sees(self, table: type[Table]) -> ColumnElement[bool]:
        key = self.key
        if table is Course:
            return reaches_course(key)
        if table is Exercise:
            return reaches_exercise(key)
        owned: Any = table
        of_kind = {Submission: Submission.kind == "preparation", Key: Key.kind == "api"}.get(table, true())
        within = true() if key.role == "admin" else self._within(table)
        return and_(owned.institution_id == key.institution_id, of_kind, within)

    def sees_jobs(self) -> ColumnElement[bool]:
        """A jaw or a radiograph is in no course, so it is its sender's alone."""
        key = self.key
        own = Submission.uploader_id == key.person_id if key.person_id else Submission.key_id == key.id
        in_school = (Submission.institution_id == key.institution_id) & (Submission.kind != "preparation")
        return in_school if key.role == "admin" else in_school & own

    def hides_name(self, submission: Submission) -> bool:
        return self.is_staff and submission.is_anonymous and submission.is_sealed

    def hides_result(self, submission: Submission) -> bool:
        """A station's screen is in the students' room."""
        return not self.is_staff and submission.is_sealed

    def _within(self, table: type[Table]) -> ColumnElement[bool]:
        key = self.key
        if table is Batch:
            return Batch.uploader_id == key.person_id if key.role == "instructor" else Batch.key_id == key.id
        if table is Person and key.role == "instructor":
            return Person.id.in_(select(Member.person_id).where(Member.course_id.in_(own_courses(key))))
        if table in (Person, Key, Event):
            return false()
        if key.role == "station":
            return Submission.key_id == key.id
        if key.role == "student":
            return (Submission.student_id == key.person_id) & self._released()
        # What a station could not place belongs to no course yet, and any instructor may be the one to place it.
        unplaced = Submission.exercise_id.is_(None) & (
            Submission.from_station | (Submission.uploader_id == key.person_id)
        )
        return or_(Submission.exercise_id.in_(select(Exercise.id).where(reaches_exercise(key))), unplaced)

    def _released(self) -> ColumnElement[bool]:
        """Work that someone else sent under no known exercise may be an exam's, if the student sits any."""
        sits_exams = exists().where(reaches_exercise(self.key), Exercise.is_exam)
        placed = Submission.exercise_id.is_not(None) | (Submission.uploader_id == self.key.person_id) | ~sits_exams
        return placed & (~Submission.is_exam | Submission.signed_by.is_not(None))

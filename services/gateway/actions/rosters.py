"""A course's roster from a spreadsheet, and the links by which its people sign in."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from prepgrade.domain.reasons import SetupError
from prepgrade.inputs.table import NoSuchTable, Row, read_table

from ...common.roster import folded, issue_key, own_courses, person_named, record, tidy
from ...common.tables import Course, Key, Member, Person
from ..caller import Caller
from ..problems import Problem
from .people import members

# Whichever of these comes first in this list identifies a student. Canvas and Moodle export several.
IDENTIFIERS = {
    "student id": ("student number", "student no", "identifier", "matriculation number"),
    "sis user id": (),
    "id number": (),
    "id": (),
    "username": ("login", "sis login id"),
    "student": (),
    "email": ("email address", "e-mail", "mail"),
}
NAMES = {"name": ("full name", "student name"), "first name": ("given name",), "last name": ("surname", "family name")}
NOT_PEOPLE = ("points possible", "student, test", "test student")
MOST_ROWS = 5_000
INVITATION_S = 14 * 86_400


@dataclass(frozen=True)
class Entry:
    identifier: str
    name: str | None
    email: str | None


def read_roster(data: bytes, source: str) -> list[Entry]:
    for column in IDENTIFIERS:
        try:
            rows = read_table(data, source, IDENTIFIERS | NAMES, column)
        except NoSuchTable:
            continue
        rows = [row for row in rows if row.cells.get("student", "").casefold() not in NOT_PEOPLE]
        if len(rows) > MOST_ROWS:
            raise SetupError(f"{source} has over {MOST_ROWS:,} rows. Import it in parts.")
        if any(column in row.cells for row in rows):
            return _entries(rows, column)
    raise SetupError(
        f"{source} has no students. It needs a column headed 'Student ID', and may have 'Name' and 'Email'."
    )


def _entries(rows: Sequence[Row], column: str) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for row in rows:
        cells = row.cells
        if not any(map(str.isalnum, cells.get(column, ""))):
            raise SetupError(f"{row.place}: the {column} is missing. Fill it in, or remove the row.")
        parts = " ".join(cells[part] for part in ("first name", "last name") if part in cells)
        name = cells.get("name") or parts or (cells.get("student", "") if column != "student" else "")
        entry = Entry(tidy(cells[column]), tidy(name) or None, folded(cells.get("email", "")) or None)
        if entries.setdefault(folded(entry.identifier), entry) != entry:
            raise SetupError(f"{row.place}: {entry.identifier} is listed twice, with different details.")
    return list(entries.values())


def import_roster(caller: Caller, course_id: str, entries: Sequence[Entry]) -> None:
    """Adds people, and removes none."""
    with caller.write() as session:
        enrolled = set(session.scalars(members(caller.find(session, Course, course_id))))
        for entry in entries:
            person = person_named(session, caller.key.institution_id, entry.identifier)
            if person not in enrolled:
                enrolled.add(person)
                session.add(Member(course_id=course_id, person_id=person.id))
                record(session, caller.key, "course.enrol", person.id)
            if may_speak_for(caller, session, person):
                person.name, person.email = entry.name or person.name, entry.email or person.email


def may_speak_for(caller: Caller, session: Session, person: Person) -> bool:
    """A link or an email address opens a person's account. So an instructor sets them only for their own students."""
    if caller.key.role == "admin" or person.id == caller.key.person_id:
        return True
    elsewhere = exists().where(Member.person_id == person.id, Member.course_id.not_in(own_courses(caller.key)))
    return caller.key.role == "instructor" and person.role == "student" and not session.scalar(select(elsewhere))


def invite(caller: Caller, person_ids: Sequence[str]) -> list[tuple[Person, str]]:
    """Each person, with the path of their link."""
    with caller.write() as session:
        own = caller.key.person_id
        people = [
            session.get_one(Person, own) if one == own else caller.find(session, Person, one) for one in person_ids
        ]
        people = [person for person in people if may_speak_for(caller, session, person)]
        if person_ids and not people:
            raise Problem(403, "They are staff, or are also in someone else's course. Ask an admin for the link.")
        for person in people:
            record(session, caller.key, "person.invite", person.id)
        return [(person, invitation(session, person)) for person in people]


def invitation(session: Session, person: Person) -> str:
    """It replaces any earlier link of theirs."""
    session.execute(update(Key).filter_by(person_id=person.id, kind="invitation").values(expires=0))
    secret = issue_key(session, person.institution_id, person.role, "link", person.id, "invitation", INVITATION_S)[1]
    return f"/join/{secret}"

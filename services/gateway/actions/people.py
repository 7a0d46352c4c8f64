"""Courses, the people in them, and keys."""

import time
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from sqlalchemy import Select, delete, func, select, update

from prepgrade.domain.calibration import Calibration

from ...common.roster import folded, issue_key, person_named, record
from ...common.tables import Course, Institution, Key, Member, Person, Role, Submission, new_id
from ..caller import Caller
from ..problems import Problem
from ..shapes import Input


class SchoolSettings(Input):
    retention_days: Annotated[int | None, Field(ge=1, le=36_500, description="Older work is erased. Null keeps all.")]
    radiographs: bool


def put_settings(caller: Caller, settings: SchoolSettings) -> None:
    with caller.write() as session:
        school = session.get_one(Institution, caller.key.institution_id)
        school.retention_days, school.radiographs = settings.retention_days, settings.radiographs
        record(session, caller.key, "institution.put_settings", school.id)


def older_than(caller: Caller, days: int | None) -> int:
    own = select(func.count()).select_from(Submission).filter_by(institution_id=caller.key.institution_id)
    with caller.read() as session:
        return session.scalars(own.where(Submission.received < time.time() - days * 86_400)).one() if days else 0


def create_course(caller: Caller, name: str) -> Course:
    with caller.write() as session:
        session.add(course := Course(id=new_id(), institution_id=caller.key.institution_id, name=name))
        record(session, caller.key, "course.create", course.id)
        session.flush()
        if caller.key.person_id:
            session.add(Member(course_id=course.id, person_id=caller.key.person_id))
    return course


def members(course: Course) -> Select[Person]:
    return select(Person).join(Member).where(Member.course_id == course.id)


def enrol(caller: Caller, course_id: str, identifiers: Sequence[str]) -> list[Person]:
    with caller.write() as session:
        enrolled = set(session.scalars(members(caller.find(session, Course, course_id))))
        people = [person_named(session, caller.key.institution_id, identifier) for identifier in identifiers]
        for person in set(people) - enrolled:
            session.add(Member(course_id=course_id, person_id=person.id))
            record(session, caller.key, "course.enrol", person.id)
    return people


def unenrol(caller: Caller, course_id: str, person_id: str) -> None:
    with caller.write() as session:
        course, person = caller.find(session, Course, course_id), caller.find(session, Person, person_id)
        session.execute(delete(Member).filter_by(course_id=course.id, person_id=person.id))
        record(session, caller.key, "course.unenrol", person.id)


def put_person(caller: Caller, identifier: str, name: str | None, role: Role, email: str | None = None) -> Person:
    """A change of role revokes the keys that were issued for the old one."""
    with caller.write() as session:
        person = person_named(session, caller.key.institution_id, identifier, role)
        if person.id == caller.key.person_id and role != person.role:
            raise Problem(409, "You cannot change your own role. Ask another admin.", "role")
        person.name, person.email, person.role = name or person.name, folded(email or "") or person.email, role
        for key in session.scalars(select(Key).where(Key.person_id == person.id, Key.role != role)):
            key.revoked = key.revoked or time.time()
        record(session, caller.key, "person.put", person.id)
    return person


def create_key(
    caller: Caller, role: Role, name: str | None, person: str | None, mm_per_px: float | None
) -> tuple[Key, str]:
    if (role == "station") == bool(person) and role != "admin":
        raise Problem(422, "An instructor's or a student's key belongs to a person, and a station's to none.", "person")
    _check_scale(role, mm_per_px)
    with caller.write() as session:
        holder = person_named(session, caller.key.institution_id, person, role) if person else None
        if holder and holder.role != role:
            raise Problem(409, f"This person's role is {holder.role}. Change it first.", "role")
        key, secret = issue_key(session, caller.key.institution_id, role, name or role, holder.id if holder else None)
        key.mm_per_px = mm_per_px
        record(session, caller.key, "key.create", key.id)
    return key, secret


def set_scale(caller: Caller, key_id: str, mm_per_px: float | None, calibration: Calibration | None) -> Key:
    with caller.write() as session:
        key = caller.find(session, Key, key_id)
        _check_scale(key.role, calibration.mm_per_px if calibration else mm_per_px)
        key.mm_per_px, key.calibration = (None, calibration.model_dump()) if calibration else (mm_per_px, None)
        record(session, caller.key, "key.set_scale", key.id)
    return key


def revoke_key(caller: Caller, key_id: str) -> None:
    with caller.write() as session:
        key = caller.find(session, Key, key_id)
        key.revoked = key.revoked or time.time()
        record(session, caller.key, "key.revoke", key.id)


def end_sessions(caller: Caller, person_id: str, only_key_id: str | None = None) -> None:
    """Their browsers and their links. Their keys for the API stay."""
    with caller.write() as session:
        if person_id != caller.key.person_id:
            caller.find(session, Person, person_id)
        own = update(Key).filter_by(person_id=person_id, revoked=None).where(Key.kind != "api")
        session.execute((own.filter_by(id=only_key_id) if only_key_id else own).values(revoked=time.time()))
        record(session, caller.key, "person.sign_out", person_id)


def _check_scale(role: Role, mm_per_px: float | None) -> None:
    if mm_per_px and role != "station":
        raise Problem(422, "Only a station has a fixed camera, and so a scale.", "mm_per_px")

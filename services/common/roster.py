"""Institutions, people and keys, and what a key's holder may reach."""

import hashlib
import re
import secrets
import time
import unicodedata

from sqlalchemy import ColumnElement, Select, and_, select, true
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from .tables import Course, Event, Exercise, Institution, Key, KeyKind, Member, Person, Role

LONGEST_NAME = 200


def tidy(text: str) -> str:
    """A name that came from a file or a label, made fit to store."""
    spaced = re.sub(r"\s", " ", text.strip("\0"))
    printable = "".join("_" if unicodedata.category(character) in ("Cc", "Cs") else character for character in spaced)
    return unicodedata.normalize("NFC", printable).strip()[:LONGEST_NAME]


def folded(name: str) -> str:
    """Letter case and the kind of space make no difference."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().split())


def key_digest(secret: str) -> str:
    """A secret is 256 random bits, so a quick hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode()).hexdigest()


def issue_key(
    session: Session,
    institution_id: str,
    role: Role,
    name: str,
    person_id: str | None = None,
    kind: KeyKind = "api",
    lasts_s: float | None = None,
) -> tuple[Key, str]:
    """The key and its secret, which is not kept."""
    secret = f"pg_{secrets.token_urlsafe(32)}"
    key = Key(institution_id=institution_id, role=role, name=name, person_id=person_id, digest=key_digest(secret))
    key.kind, key.expires = kind, lasts_s and time.time() + lasts_s
    session.add(key)
    session.flush()
    return key, secret


def live_key(session: Session, secret: str, kind: KeyKind) -> Key | None:
    unexpired = Key.expires.is_(None) | (Key.expires > time.time())
    return session.scalar(select(Key).filter_by(digest=key_digest(secret), kind=kind, revoked=None).where(unexpired))


def signature(key: Key) -> str:
    """How a change that is made with this key is signed."""
    return key.person.identifier if key.person else key.name


def institution_named(session: Session, name: str) -> Institution | None:
    return session.scalar(select(Institution).where(Institution.name == tidy(name)))


def person_named(session: Session, institution_id: str, identifier: str, role: Role = "student") -> Person:
    """Added with this role if new. Two stations may name a new student at the same moment."""
    identity = {"institution_id": institution_id, "folded": folded(identifier)}
    if known := session.scalar(select(Person).filter_by(**identity)):
        return known
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    session.execute(insert(Person).values(**identity, identifier=tidy(identifier), role=role).on_conflict_do_nothing())
    return session.scalars(select(Person).filter_by(**identity)).one()


def own_courses(key: Key) -> Select[str]:
    return select(Member.course_id).where(Member.person_id == key.person_id)


def reaches_course(key: Key) -> ColumnElement[bool]:
    return and_(
        Course.institution_id == key.institution_id, true() if key.role == "admin" else Course.id.in_(own_courses(key))
    )


def reaches_exercise(key: Key) -> ColumnElement[bool]:
    everywhere = key.role in ("admin", "station")
    return and_(
        Exercise.institution_id == key.institution_id,
        true() if everywhere else Exercise.course_id.in_(own_courses(key)),
    )


def exercise_coded(session: Session, key: Key, code: str) -> Exercise | None:
    return session.scalar(
        select(Exercise).where(reaches_exercise(key), (Exercise.folded == folded(code)) | (Exercise.id == tidy(code)))
    )


def record(session: Session, key: Key, action: str, subject_id: str | None = None) -> None:
    session.add(Event(institution_id=key.institution_id, key_id=key.id, action=action, subject_id=subject_id))

"""Removing rows and their files together: one person's, or all that an institution no longer keeps."""

import time

from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.orm import Session

from .backend import Backend, discard
from .store import Store, put_bytes
from .submissions import prefix_of
from .tables import Appeal, Batch, Institution, Override, Person, Run, Submission

# A stage that was running may still write a file, so the folder is cleared again once none can be.
LATE_WRITES_S = 3600
EXPIRED_AT_ONCE = 200
ERASED = "erased/"
SIGNATURES = (Override.author, Run.author, Appeal.first_marker, Appeal.second_marker)


def erase_submissions(session: Session, which: ColumnElement[bool]) -> int:
    """Their runs, tasks and overrides go with them. `Backend.sweep` then deletes the files."""
    gone = session.execute(delete(Submission).where(which).returning(Submission.institution_id, Submission.id)).all()
    for institution_id, submission_id in gone:
        discard(session, prefix_of(institution_id, submission_id))
        discard(session, prefix_of(institution_id, submission_id), LATE_WRITES_S)
    return len(gone)


def belongs_to(person: Person) -> ColumnElement[bool]:
    sent_job = (Submission.kind != "preparation") & (Submission.uploader_id == person.id)
    return (Submission.student_id == person.id) | sent_job


def erase_person(session: Session, person: Person) -> None:
    erase_submissions(session, belongs_to(person))
    in_school = Submission.institution_id == person.institution_id
    for column in SIGNATURES:
        theirs = (column == person.identifier) & column.class_.submission_id.in_(select(Submission.id).where(in_school))
        session.execute(update(column.class_).where(theirs).values({column: "erased"}))
    session.execute(
        update(Submission).where(in_school, Submission.signed_by == person.identifier).values(signed_by="erased")
    )
    session.execute(delete(Person).where(Person.id == person.id))


def mark_erased(store: Store, person_id: str) -> None:
    """Kept outside the database, so that restoring the database cannot undo it."""
    put_bytes(store, ERASED + person_id, b"")


def erased_ids(store: Store) -> set[str]:
    return {key.removeprefix(ERASED) for key in store.keys(ERASED)}


def expire(backend: Backend) -> int:
    """Erases some of the work that is past its institution's retention, and says how much."""
    with backend.database.read() as session:
        schools = session.execute(select(Institution.id, Institution.retention_days)).all()
    erased = 0
    for school, cutoff in ((school, time.time() - days * 86_400) for school, days in schools if days):
        old = select(Submission.id).filter_by(institution_id=school).where(Submission.received < cutoff)
        with backend.database.write() as session:
            erased += erase_submissions(session, Submission.id.in_(old.limit(EXPIRED_AT_ONCE)))
            ended = Batch.state.in_(("done", "failed")) & ~exists().where(Submission.batch_id == Batch.id)
            session.execute(delete(Batch).where(Batch.institution_id == school, Batch.created < cutoff, ended))
    if erased:
        backend.database.forget_deleted()
    return erased

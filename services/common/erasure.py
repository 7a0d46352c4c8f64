"""Removing rows and their files together."""

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from .backend import discard
from .submissions import prefix_of
from .tables import Override, Person, Submission

# A stage that was running may still write a file, so the folder is cleared again once none can be.
LATE_WRITES_S = 3600


def erase_submissions(session: Session, which: ColumnElement[bool]) -> int:
    """Their runs, tasks and overrides go with them. `Backend.sweep` then deletes the files."""
    gone = session.execute(delete(Submission).where(which).returning(Submission.institution_id, Submission.id)).all()
    for institution_id, submission_id in gone:
        discard(session, prefix_of(institution_id, submission_id))
        discard(session, prefix_of(institution_id, submission_id), LATE_WRITES_S)
    return len(gone)


def erase_person(session: Session, person: Person) -> None:
    erase_submissions(session, Submission.student_id == person.id)
    in_school = Override.submission_id.in_(select(Submission.id).filter_by(institution_id=person.institution_id))
    session.execute(update(Override).where(Override.author == person.identifier, in_school).values(author="erased"))
    session.execute(delete(Person).where(Person.id == person.id))

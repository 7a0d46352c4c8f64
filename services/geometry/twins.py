"""Holds the grades of two students who handed in the same tooth."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from prepgrade.examination.twins import SAME_SIZE_SHARE, Fingerprint

from ..common.submissions import locked, settle
from ..common.tables import Exercise, Submission

CODE = "same_as_another"
MESSAGE = "This preparation is all but identical to another student's, so an instructor will look at both."


def lock_exercise(exercise_id: str | None, session: Session) -> None:
    """Twins that end at the same moment would otherwise each miss the other."""
    if exercise_id:
        session.execute(select(Exercise.id).where(Exercise.id == exercise_id).with_for_update(key_share=True))


def flag_twins(session: Session, submission: Submission, fingerprint: Fingerprint | None) -> None:
    twin_id = _twin_of(session, submission, fingerprint) if fingerprint else None
    submission.holds = [hold for hold in submission.holds if hold["code"] != CODE]
    if twin_id and (twin := locked(session, twin_id)):
        _hold(submission, twin)
        _hold(twin, submission)
        settle(session, twin)


def _twin_of(session: Session, submission: Submission, fingerprint: Fingerprint) -> str | None:
    if not (submission.exercise_id and submission.student_id):
        return None
    low, high = (fingerprint.size * (1 + side * SAME_SIZE_SHARE) for side in (-1, 1))
    alike = select(Submission.id, Submission.fingerprint).where(
        Submission.exercise_id == submission.exercise_id,
        Submission.size.between(low, high),
        Submission.student_id != submission.student_id,
    )
    with session.execute(alike.execution_options(yield_per=50)) as rows:
        return next((other_id for other_id, other in rows if other and fingerprint.matches(Fingerprint(**other))), None)


def _hold(submission: Submission, twin: Submission) -> None:
    if all(hold["code"] != CODE for hold in submission.holds):
        submission.holds = [*submission.holds, {"code": CODE, "message": MESSAGE, "other": twin.id}]

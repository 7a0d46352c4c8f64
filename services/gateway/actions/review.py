"""What staff change: whose a tooth is, its grade, and grading it again. Results are only ever added to."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...common.roster import exercise_coded, record
from ...common.submissions import assign, latest_version_id, locked, settle, start_run
from ...common.tables import Exercise, Override, Person, Run, Submission
from ..caller import Caller
from ..problems import Problem, not_found

REGRADES_AT_ONCE = 100


def reassign(caller: Caller, submission_id: str, student: str | None, exercise_code: str | None) -> None:
    with caller.write() as session:
        submission = _to_change(caller, session, submission_id, "submission.assign")
        if exercise_code and not exercise_coded(session, caller.key, exercise_code):
            raise Problem(422, "None of your courses has this exercise.", "exercise")
        assign(session, caller.key, submission, student, exercise_code)
        start_run(session, submission)


def override(caller: Caller, submission_id: str, grade: float | None, reason: str) -> None:
    with caller.write() as session:
        submission = _to_change(caller, session, submission_id, "submission.override")
        author = session.get_one(Person, caller.key.person_id).identifier if caller.key.person_id else caller.key.name
        session.add(Override(submission_id=submission.id, grade=grade, reason=reason, author=author))
        settle(session, submission)


def regrade(caller: Caller, submission_id: str) -> None:
    with caller.write() as session:
        start_run(session, _to_change(caller, session, submission_id, "submission.regrade"))


def regrade_exercise(caller: Caller, exercise_id: str) -> int:
    """Those that the latest version has not graded, so asking twice does no harm. Returns how many."""
    with caller.write() as session:
        version_id = latest_version_id(session, caller.find(session, Exercise, exercise_id).id)
        record(session, caller.key, "exercise.regrade", exercise_id)
        behind = Run.exercise_version_id.is_distinct_from(version_id) | (Run.state == "failed")
        query = (
            select(Submission.id)
            .join(Run, Run.id == Submission.run_id)
            .where(Submission.exercise_id == exercise_id, behind)
        )
        ids = session.scalars(query.order_by(Submission.id)).all()
    for start in range(0, len(ids), REGRADES_AT_ONCE):
        with caller.write() as session:
            for submission in filter(
                None, (locked(session, own_id) for own_id in ids[start : start + REGRADES_AT_ONCE])
            ):
                start_run(session, submission, in_bulk=True)
    return len(ids)


def _to_change(caller: Caller, session: Session, submission_id: str, action: str) -> Submission:
    if (submission := locked(session, caller.find(session, Submission, submission_id).id)) is None:
        raise not_found("submission")
    record(session, caller.key, action, submission_id)
    return submission

"""What staff change: whose a tooth is, its grade, and grading it again. Results are only ever added to."""

from typing import Literal, get_args

from sqlalchemy import Select, func, select, union_all
from sqlalchemy.orm import Session

from prepgrade.domain.result import Result
from prepgrade.scoring.criteria import capped
from prepgrade.scoring.rubric_file import parse_rubric, rubric_text

from ...common.roster import exercise_coded, folded, record, signature
from ...common.submissions import assign, latest_version_id, locked, settle, standing, standing_override, start_run
from ...common.tables import Appeal, Exercise, Override, Person, Run, Submission
from ..caller import Caller
from ..problems import Problem, not_found

Queue = Literal["review", "appeals", "unassigned", "refused"]
REGRADES_AT_ONCE, MOST_COUNTED = 100, 1000


def reassign(caller: Caller, submission_id: str, student: str | None, exercise_code: str | None) -> None:
    with caller.write() as session:
        submission = _to_change(caller, session, submission_id, "submission.assign")
        if exercise_code and not exercise_coded(session, caller.key, exercise_code):
            raise Problem(422, "None of your courses has this exercise.", "exercise")
        assign(session, caller.key, submission, student, exercise_code)
        signed(caller, start_run(session, submission), "assigned it")


def override(caller: Caller, submission_id: str, grade: float | None, reason: str, signs: bool = False) -> None:
    with caller.write() as session:
        submission = _to_change(caller, session, submission_id, "submission.override")
        author, appeal = signature(caller.key), _appeal_of(session, submission)
        if appeal and appeal.second_marker is None:
            if author == appeal.first_marker or grade is None:
                raise Problem(409, "This is under appeal, so another marker must set its grade.", "grade")
            appeal.second_marker = author
        session.add(Override(submission_id=submission.id, grade=grade, reason=reason, author=author))
        if submission.signed_by or (signs and submission.is_exam):
            submission.signed_by = None if grade is None else author
        settle(session, submission)


def proposed_grade(session: Session, submission: Submission) -> float | None:
    """What stands, or else what would if a person dismissed every doubt. A missing input is no mere doubt."""
    run = session.get_one(Run, submission.run_id)
    if (grade := standing(session, submission)[1]) is not None or not run.result or run.result["cqs"] is None:
        return grade
    result, version = Result.model_validate(run.result), run.exercise_version
    if any(reason.code == "incomplete" for reason in result.reasons) or (submission.exercise_code and not version):
        return None
    rubric = parse_rubric(version.rubric if version else rubric_text("class1"), "the rubric")
    return capped(run.result["cqs"], result.criteria, rubric)[0]


def accept(caller: Caller, submission_id: str, seen_grade: float) -> None:
    """Lets the proposed grade stand, if it is still the one that the marker saw."""
    with caller.read() as session:
        submission = caller.find(session, Submission, submission_id)
        if proposed_grade(session, submission) != seen_grade:
            raise Problem(409, "The grade has changed since this page was opened. Reload it.")
        needs_only_a_signature = submission.is_sealed and standing(session, submission)[1] is not None
    if needs_only_a_signature:
        sign_off(caller, submission_id)
    else:
        override(caller, submission_id, seen_grade, "Checked, and agreed with the grade.", signs=True)


def check_known(caller: Caller, student: str | None) -> None:
    """A slip of the finger must not make a new student."""
    named = select(Person.id).filter_by(institution_id=caller.key.institution_id, folded=folded(student or ""))
    with caller.read() as session:
        if student and not session.scalar(named):
            raise Problem(422, "No one has this identifier. Check it, or add them to the course first.", "student")


def sign_off(caller: Caller, submission_id: str) -> None:
    with caller.write() as session:
        submission = _to_change(caller, session, submission_id, "submission.sign_off")
        if not submission.is_exam or submission.state not in ("done", "failed"):
            raise Problem(409, "Only an exam's work is signed off, once it has been graded.")
        if standing(session, submission)[1] is None:
            raise Problem(409, "There is no grade to sign off. Set one, with your reason.", "grade")
        submission.signed_by = submission.signed_by or signature(caller.key)
        settle(session, submission)


def appeal(caller: Caller, submission_id: str, reason: str) -> None:
    with caller.write() as session:
        submission = _to_change(caller, session, submission_id, "submission.appeal")
        if submission.grade is None or submission.exercise_id is None or _appeal_of(session, submission):
            raise Problem(409, "Only an exercise's grade can be appealed, and only once.", "reason")
        marked = standing_override(session, submission)
        first_marker = marked.author if marked else submission.signed_by
        session.add(Appeal(submission_id=submission.id, reason=reason, first_marker=first_marker))


def _appeal_of(session: Session, submission: Submission) -> Appeal | None:
    return session.scalar(select(Appeal).filter_by(submission_id=submission.id))


def signed(caller: Caller, run: Run, change: str) -> None:
    run.author, run.change = signature(caller.key), change


def regrade(caller: Caller, submission_id: str) -> None:
    with caller.write() as session:
        submission = _to_change(caller, session, submission_id, "submission.regrade")
        signed(caller, start_run(session, submission), "graded it again")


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
                signed(caller, start_run(session, submission, in_bulk=True), "graded the exercise again")
    return len(ids)


def queue(caller: Caller, which: Queue) -> Select[Submission]:
    """What waits for a person, oldest first."""
    open_appeals = select(Appeal.submission_id).where(Appeal.second_marker.is_(None))
    own = select(Submission.id).filter_by(institution_id=caller.key.institution_id)
    failed = own.filter_by(status=None, state="failed")
    # Unions, since an OR would have the database read every row where each half has an index.
    unassigned = union_all(*(select(Submission.id).filter_by(**{name: None}) for name in ("student_id", "exercise_id")))
    which_rows = {
        "review": Submission.status == "needs_review",
        "appeals": Submission.id.in_(open_appeals.where(Appeal.first_marker.is_distinct_from(signature(caller.key)))),
        "unassigned": Submission.id.in_(unassigned),
        "refused": Submission.id.in_(union_all(own.filter_by(status="refused"), failed)),
    }
    return caller.visible(Submission).where(which_rows[which]).order_by(Submission.id)


def waiting(caller: Caller, session: Session) -> dict[Queue, int]:
    """Counted up to a limit, so that a long queue does not slow every page."""
    queues = {
        which: queue(caller, which).with_only_columns(Submission.id).limit(MOST_COUNTED) for which in get_args(Queue)
    }
    return {
        which: session.scalars(select(func.count()).select_from(ids.subquery())).one() for which, ids in queues.items()
    }


def _to_change(caller: Caller, session: Session, submission_id: str, action: str) -> Submission:
    if (submission := locked(session, caller.find(session, Submission, submission_id).id)) is None:
        raise not_found("submission")
    record(session, caller.key, action, submission_id)
    return submission

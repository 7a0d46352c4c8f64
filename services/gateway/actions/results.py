"""Finding submissions, and showing them as the caller may see them."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi.responses import StreamingResponse
from pydantic import Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from prepgrade.domain.result import Result, Status
from prepgrade.report.summary import COLUMNS, summary_row

from ...common.roster import folded
from ...common.submissions import standing_override
from ...common.tables import Appeal, Batch, Exercise, Override, Person, Run, State, Submission
from ..caller import Caller
from ..downloads import SHOWN_IN_PLACE, download
from ..problems import not_found
from ..shapes import (
    AppealShown,
    BatchShown,
    History,
    Id,
    Name,
    OverrideShown,
    Paging,
    RunShown,
    SubmissionShown,
    SubmissionSummary,
)

EXPORT_COLUMNS = ("id", "state", *COLUMNS)
EXPORT_PAGE = 200


class Filters(Paging):
    student: Name | None = None
    exercise: Annotated[Name | None, Field(description="Its code.")] = None
    course: Id | None = None
    batch: Id | None = None
    idempotency_key: Annotated[Name | None, Field(description="One that this key sent.")] = None
    state: State | None = None
    status: Status | None = None
    unassigned: Annotated[bool, Field(description="Only those with no student, or no known exercise.")] = False


def matching(caller: Caller, filters: Filters) -> Select[Submission]:
    query, school = caller.visible(Submission), caller.key.institution_id
    if filters.student:
        named = select(Person.id).filter_by(institution_id=school, folded=folded(filters.student))
        query = query.where(Submission.student_id == named.scalar_subquery())
        query = query.where(~Submission.is_anonymous | Submission.signed_by.is_not(None))
    if filters.exercise:
        coded = select(Exercise.id).filter_by(institution_id=school, folded=folded(filters.exercise))
        query = query.where(Submission.exercise_id == coded.scalar_subquery())
    if filters.course:
        query = query.where(Submission.exercise_id.in_(select(Exercise.id).filter_by(course_id=filters.course)))
    if filters.idempotency_key:
        query = query.filter_by(key_id=caller.key.id, idempotency_key=filters.idempotency_key)
    if filters.unassigned:
        query = query.where(Submission.student_id.is_(None) | Submission.exercise_id.is_(None))
    equal = {"batch_id": filters.batch, "state": filters.state, "status": filters.status}
    return query.filter_by(**{column: value for column, value in equal.items() if value})


def summary_of(caller: Caller, submission: Submission) -> SubmissionSummary:
    plain = ("id", "created", "name", "batch_id", "state", "status", "basis", "cqs", "grade")
    fields = {field: getattr(submission, field) for field in plain} | {
        "student": _student(caller, submission),
        "exercise": submission.exercise_code,
        "inputs": sorted(submission.inputs),
        "holds": [hold if caller.is_staff else hold | {"other": None} for hold in submission.holds],
    }
    if caller.hides_name(submission):
        fields |= {"name": submission.script_name, "batch_id": None}
    if caller.hides_result(submission):
        fields |= {"cqs": None, "holds": []}
    return SubmissionSummary.model_validate(fields)


def listed(caller: Caller, submissions: Sequence[Submission]) -> list[dict[str, Any]]:
    """For a page's table."""
    return [
        dict(summary_of(caller, one))
        | {"faults": one.faults, "is_sealed": one.is_sealed, "person": None if caller.hides_name(one) else one.student}
        for one in submissions
    ]


def shown(caller: Caller, session: Session, submission: Submission) -> SubmissionShown:
    run = session.get_one(Run, submission.run_id)
    latest, rules = _run_shown(caller, submission, run), run.exercise_version.rules if run.exercise_version else None
    override = None if caller.hides_result(submission) else standing_override(session, submission)
    appeal = session.scalar(select(Appeal).filter_by(submission_id=submission.id))
    return SubmissionShown(
        **dict(summary_of(caller, submission)),
        result=latest.result,
        error=latest.error,
        artefacts=latest.artefacts,
        incomplete=bool(rules and set(rules["required_inputs"]) - submission.inputs.keys()),
        passed=submission.grade >= rules["pass_mark"] if rules and submission.grade is not None else None,
        override=OverrideShown.model_validate(override) if override else None,
        self_mark=submission.self_mark,
        signed_by=submission.signed_by,
        appeal=AppealShown.model_validate(appeal) if appeal else None,
    )


def history_of(caller: Caller, session: Session, submission: Submission) -> History:
    runs = session.scalars(select(Run).filter_by(submission_id=submission.id).order_by(Run.id))
    overrides = session.scalars(select(Override).filter_by(submission_id=submission.id).order_by(Override.id))
    return History(
        results=[_run_shown(caller, submission, run) for run in runs],
        overrides=list(map(OverrideShown.model_validate, overrides)),
    )


def artefact_key(session: Session, submission: Submission, name: str, run_id: str | None) -> str:
    run = session.scalar(select(Run).filter_by(submission_id=submission.id, id=run_id or submission.run_id))
    keys = {medium: file["key"] for medium, file in run.inputs.items()} | run.artefacts if run else {}
    if name not in keys:
        raise not_found("artefact")
    return str(keys[name])


def artefact(caller: Caller, submission: Submission, name: str, run_id: str | None = None) -> StreamingResponse:
    with caller.read() as session:
        chunks = caller.backend.store.chunks(artefact_key(session, submission, name, run_id))
    if name in SHOWN_IN_PLACE:
        return download(chunks, name, SHOWN_IN_PLACE[name], in_place=True)
    caller.audit("submission.download", submission.id)
    own_name = submission.inputs.get(name, {"name": name})["name"]
    hidden_name = submission.script_name + PurePosixPath(own_name).suffix
    return download(chunks, hidden_name if caller.hides_name(submission) else own_name)


def batch_shown(session: Session, batch: Batch) -> BatchShown:
    by_state = select(Submission.state, func.count()).filter_by(batch_id=batch.id).group_by(Submission.state)
    counts: dict[Any, int] = dict.fromkeys(("queued", "running", "done", "failed"), 0)
    counts |= dict(list(session.execute(by_state).tuples()))
    state = "running" if batch.state == "done" and counts["queued"] + counts["running"] else batch.state
    shape = {"id": batch.id, "created": batch.created, "notes": batch.notes}
    return BatchShown.model_validate(shape | {"state": state, "total": sum(counts.values()), "counts": counts})


def export_rows(caller: Caller, filters: Filters) -> Iterator[dict[str, Any]]:
    """The columns of summary.csv, with the gradebook's grade. Read a page at a time."""
    query = matching(caller, filters).add_columns(Run.result, Run.error).join(Run, Run.id == Submission.run_id)
    last = ""
    while True:
        with caller.read() as session:
            rows = session.execute(query.where(Submission.id > last).order_by(Submission.id).limit(EXPORT_PAGE)).all()
        if not rows:
            return
        for submission, result, error in rows:
            row = (
                summary_row(Result.model_validate(result)) if result else {"reasons": error["message"] if error else ""}
            )
            reasons = " ".join([row["reasons"], *(hold["message"] for hold in submission.holds)]).strip()
            own = {field: getattr(submission, field) for field in ("id", "state", "status", "grade")}
            named = summary_of(caller, submission)
            yield (
                row
                | own
                | {"case": named.name, "student": named.student, "exercise": named.exercise, "reasons": reasons}
            )
        last = rows[-1][0].id


def _student(caller: Caller, submission: Submission) -> str | None:
    return submission.student.identifier if submission.student and not caller.hides_name(submission) else None


def _run_shown(caller: Caller, submission: Submission, run: Run) -> RunShown:
    """A refusal is shown even on a station, so that the tooth can be captured again."""
    result = run.result and run.result | {"student": _student(caller, submission)}
    is_hidden = caller.hides_result(submission) and submission.status != "refused"
    return RunShown.model_validate(
        {
            "id": run.id,
            "created": run.created,
            "state": run.state,
            "exercise_version": run.exercise_version.number if run.exercise_version else None,
            "result": None if is_hidden else result,
            "author": run.author,
            "change": run.change,
            "error": run.error,
            "artefacts": sorted([*run.inputs, *run.artefacts]),
        }
    )

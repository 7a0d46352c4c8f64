"""The review queue, and marking one case."""

from typing import Annotated, Any

import cv2
import numpy as np
from fastapi import Form, Request, Response

from prepgrade.domain.observation import ScanObservation
from prepgrade.geometry.crop import transformed
from prepgrade.geometry.outline import resampled
from prepgrade.pipeline.redraw import as_drawn
from prepgrade.report.plan_view import PlanView, jpeg_url

from ...common.tables import Exercise, Submission
from ..actions import corrections, results, review
from ..actions.review import Queue
from ..caller import Caller
from ..guard import STAFF, Who, allow
from ..shapes import Mark, Name, Prose
from .pages import ROWS, PageNumber, go, page
from .sessions import page_router
from .work import work_values

OUTLINE_POINTS = 240

router = page_router()


@router.get("/review")
@allow(*STAFF)
def queue_page(who: Who, request: Request, queue: Queue = "review", number: PageNumber = 1) -> Response:
    with who.read() as session:
        found = session.scalars(review.queue(who, queue).offset((number - 1) * ROWS).limit(ROWS + 1)).all()
        waiting = review.waiting(who, session)
    return page(request, "queue", queue=queue, rows=results.listed(who, found), number=number, waiting=waiting)


@router.get("/review/{submission_id}")
@allow(*STAFF)
def marking(who: Who, request: Request, submission_id: str, queue: Queue = "review") -> Response:
    values = work_values(who, submission_id)
    with who.read() as session:
        submission = who.find(session, Submission, submission_id)
        values |= {
            "history": results.history_of(who, session, submission),
            "exercises": session.scalars(who.visible(Exercise).order_by(Exercise.id.desc())).all(),
            "proposed": review.proposed_grade(session, submission),
        }
    before, after = (_beside(who, queue, submission_id, forward) for forward in (False, True))
    editor = _editor(who, submission_id) if values["work"].cqs is not None else None
    return page(request, "marking", queue=queue, before=before, after=after, editor=editor, **values)


def _beside(who: Caller, queue: Queue, submission_id: str, forward: bool) -> str | None:
    waiting = review.queue(who, queue).with_only_columns(Submission.id)
    before = waiting.where(Submission.id < submission_id).order_by(None).order_by(Submission.id.desc())
    with who.read() as session:
        found = session.scalar((waiting.where(Submission.id > submission_id) if forward else before).limit(1))
    return found and f"/review/{found}?queue={queue}"


def _onward(who: Caller, request: Request, queue: Queue, submission_id: str) -> Response:
    return go(request, _beside(who, queue, submission_id, True) or f"/review?queue={queue}")


def _editor(who: Caller, submission_id: str) -> dict[str, Any] | None:
    """The report's picture, the points on it, and the map from it back to what a correction is given in."""
    subject = (job := corrections.current_job(who, submission_id)).assessed()
    if subject.examination is None:
        return None
    plan, seen = PlanView(subject.examination), corrections.measured(job)[1].seen
    corners = np.array([[0, 0], [10, 0], [0, 10]], float)

    def placed(points: Any) -> Any:
        is_plan = isinstance(seen, ScanObservation) or subject.photo_to_plan is None
        return plan.to_pixels(points if is_plan else transformed(points, subject.photo_to_plan)) + 0.5  # type: ignore[arg-type]

    picture = plan.plain(subject.photo, subject.photo_to_plan)
    cusps = seen.tips if subject.rubric.ratio.cusp_position == "tip" else seen.cusp_centres
    back = cv2.getAffineTransform(placed(corners).astype(np.float32), as_drawn(seen, corners).astype(np.float32))
    outlines = [placed(resampled(outline, OUTLINE_POINTS)).round(2).tolist() for outline in seen.outlines[:2]]
    points = {"outlines": outlines, "cusps": placed(cusps).round(2).tolist(), "back": back.tolist()}
    return {"picture": jpeg_url(picture), "side": len(picture), "points": points}


@router.post("/review/{submission_id}/preview")
@allow(*STAFF)
def preview(who: Who, request: Request, submission_id: str, correction: corrections.Correction) -> Response:
    return page(request, "new_score", result=corrections.preview(who, submission_id, correction))


@router.post("/review/{submission_id}/correction")
@allow(*STAFF)
def correct(
    who: Who, request: Request, submission_id: str, correction: corrections.Correction, queue: Queue = "review"
) -> Response:
    corrections.correct(who, submission_id, correction)
    return go(request, f"/review/{submission_id}?queue={queue}")


@router.post("/review/{submission_id}/grade")
@allow(*STAFF)
def set_grade(
    who: Who,
    request: Request,
    submission_id: str,
    grade: Annotated[Mark, Form()],
    reason: Annotated[Prose, Form()],
    queue: Queue = "review",
) -> Response:
    """In an exam, an examiner who sets the grade signs it off too."""
    review.override(who, submission_id, grade, reason, signs=True)
    return _onward(who, request, queue, submission_id)


@router.post("/review/{submission_id}/accept")
@allow(*STAFF)
def accept(
    who: Who, request: Request, submission_id: str, grade: Annotated[Mark, Form()], queue: Queue = "review"
) -> Response:
    review.accept(who, submission_id, grade)
    return _onward(who, request, queue, submission_id)


@router.post("/review/{submission_id}/withdraw")
@allow(*STAFF)
def withdraw(who: Who, request: Request, submission_id: str) -> Response:
    review.override(who, submission_id, None, "The grade that was set by hand was withdrawn.")
    return go(request, f"/review/{submission_id}")


@router.post("/review/{submission_id}/assign")
@allow(*STAFF)
def assign(
    who: Who,
    request: Request,
    submission_id: str,
    student: Annotated[Name | None, Form()] = None,
    exercise: Annotated[Name | None, Form()] = None,
    queue: Queue = "review",
) -> Response:
    review.check_known(who, student)
    review.reassign(who, submission_id, student, exercise)
    return (
        _onward(who, request, queue, submission_id)
        if queue == "unassigned"
        else go(request, f"/review/{submission_id}")
    )

"""The home page, handing in a tooth, and seeing how it did."""

import io
from typing import Annotated, Any

from fastapi import Form, Request, Response
from markupsafe import Markup
from PIL import Image

from prepgrade.domain.labels import Labels
from prepgrade.domain.result import Result
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo

from ...common.store import get_bytes
from ...common.tables import Course, Exercise, Role, Run, Submission
from ..actions import people, results, review, rosters, uploads
from ..caller import Caller
from ..guard import STAFF, Who, allow, upload_mb
from ..problems import Problem
from ..routes.submissions import Upload
from ..shapes import Mark, Name, Prose
from .pages import go, page
from .sessions import COOKIE, page_router, public_url

PEOPLE: tuple[Role, ...] = (*STAFF, "student")
RECENT, COMPARED, SHOWN_PX = 20, 12, 1000

router = page_router()


@router.get("/")
@allow(*PEOPLE)
def home(who: Who, request: Request) -> Response:
    with who.read() as session:
        exercises = session.scalars(who.visible(Exercise).order_by(Exercise.id.desc())).all()
        if who.is_staff:
            courses = session.scalars(who.visible(Course).order_by(Course.id.desc())).all()
            return page(request, "courses", courses=courses, exercises=exercises, waiting=review.waiting(who, session))
        recent = session.scalars(who.visible(Submission).order_by(Submission.id.desc()).limit(RECENT))
        practice = [exercise for exercise in exercises if not exercise.is_exam]
        return page(request, "hand_in", exercises=practice, recent=[results.summary_of(who, one) for one in recent])


@router.post("/work")
@allow("student", body_mb=upload_mb)
def hand_in(
    who: Who,
    request: Request,
    exercise: Annotated[Name, Form()],
    once: Annotated[Name, Form()],
    photo: Upload = None,
    scan: Upload = None,
    self_mark: Annotated[Mark | None, Form()] = None,
) -> Response:
    submission = uploads.submit(who, {"photo": photo, "scan": scan}, Labels(exercise=exercise), once, self_mark)
    return go(request, f"/work/{submission.id}")


@router.get("/work/{submission_id}")
@allow(*PEOPLE)
def work(who: Who, request: Request, submission_id: str) -> Response:
    return page(request, "work", **work_values(who, submission_id))


def work_values(who: Caller, submission_id: str) -> dict[str, Any]:
    """`findings` is the stored report's own body, which was escaped when it was written."""
    with who.read() as session:
        submission = who.find(session, Submission, submission_id)
        shown, run = results.shown(who, session, submission), session.get_one(Run, submission.run_id)
    report = get_bytes(who.backend.store, run.artefacts["report.html"]).decode() if run.artefacts else ""
    findings = report.partition("<!--findings-->")[2].partition("<!--/findings-->")[0]
    person = None if who.hides_name(submission) else submission.student
    return {"work": shown, "submission": submission, "person": person, "findings": Markup(findings)}


@router.post("/work/{submission_id}/files")
@allow(*PEOPLE, body_mb=upload_mb)
def add_file(who: Who, request: Request, submission_id: str, photo: Upload = None, scan: Upload = None) -> Response:
    if not any(file and file.filename for file in (photo, scan)):
        raise Problem(422, "Choose a file.", "scan" if scan else "photo")
    uploads.complete(who, submission_id, {"photo": photo, "scan": scan}, Labels())
    return go(request, f"/work/{submission_id}")


@router.post("/work/{submission_id}/appeal")
@allow("student")
def appeal(who: Who, request: Request, submission_id: str, reason: Annotated[Prose, Form()]) -> Response:
    review.appeal(who, submission_id, reason)
    return go(request, f"/work/{submission_id}")


@router.get("/work/{submission_id}/files/{name}")
@allow(*PEOPLE)
def artefact(who: Who, submission_id: str, name: str) -> Response:
    with who.read() as session:
        submission = who.find(session, Submission, submission_id)
    return results.artefact(who, submission, name)


@router.get("/work/{submission_id}/photo")
@allow(*PEOPLE)
def photo_as_jpeg(who: Who, submission_id: str) -> Response:
    """Browsers cannot show HEIC or TIFF."""
    with who.read() as session:
        key = results.artefact_key(session, who.find(session, Submission, submission_id), "photo", None)
    Image.fromarray(Photo(get_bytes(who.backend.store, key), Limits()).pixels(SHOWN_PX)).save(
        file := io.BytesIO(), "JPEG"
    )
    return Response(file.getvalue(), media_type="image/jpeg")


@router.get("/progress/{exercise_id}")
@allow("student")
def progress(who: Who, request: Request, exercise_id: str) -> Response:
    with who.read() as session:
        exercise = who.find(session, Exercise, exercise_id)
        own = who.visible(Submission).filter_by(exercise_id=exercise.id).where(Submission.cqs.is_not(None))
        query = own.add_columns(Run.result).join(Run, Run.id == Submission.run_id).order_by(Submission.id.desc())
        rows = session.execute(query.limit(COMPARED)).all()[::-1]
    attempts = [(results.summary_of(who, submission), Result.model_validate(result)) for submission, result in rows]
    criteria = {verdict.criterion: verdict.title for _, result in attempts for verdict in result.criteria}
    return page(request, "progress", exercise=exercise, attempts=attempts, criteria=criteria)


@router.get("/account")
@allow(*PEOPLE)
def account(who: Who, request: Request) -> Response:
    return page(request, "account")


@router.post("/people/{person_id}/link")
@allow(*PEOPLE)
def link(who: Who, request: Request, person_id: str) -> Response:
    ((person, path),) = rosters.invite(who, [person_id])
    about = f"A sign-in link for {person.name or person.identifier}. It works once, within 14 days."
    return page(request, "secret", about=about, secret=public_url(request) + path)


@router.post("/sign-out")
@allow(*PEOPLE)
def sign_out(who: Who, request: Request, everywhere: Annotated[bool, Form()] = False) -> Response:
    people.end_sessions(who, str(who.key.person_id), None if everywhere else who.key.id)
    response = go(request, "/sign-in")
    response.delete_cookie(COOKIE)
    return response

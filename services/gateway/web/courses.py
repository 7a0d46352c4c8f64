"""A course's people, and setting up its exercises."""

from datetime import datetime
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from prepgrade.domain.reasons import SetupError
from prepgrade.scoring.rubric_file import GREATEST_BYTES, rubric_text

from ...common.rules import Rules
from ...common.tables import Course, Exercise, Person
from ..actions import exercises, people, review, rosters, rubric_trial
from ..downloads import csv_download
from ..guard import STAFF, Who, allow, upload_mb
from ..problems import Problem
from ..routes.courses import Changes, ExamRules
from ..shapes import Name
from .pages import go, page
from .sessions import page_router, public_url

ROSTER_MB = 5

router = page_router()


@router.post("/courses")
@allow(*STAFF)
def create_course(who: Who, request: Request, name: Annotated[Name, Form()]) -> Response:
    return go(request, f"/courses/{people.create_course(who, name).id}")


@router.get("/courses/{course_id}")
@allow(*STAFF)
def course(who: Who, request: Request, course_id: str) -> Response:
    with who.read() as session:
        found = who.find(session, Course, course_id)
        members = session.scalars(people.members(found).order_by(Person.role, Person.folded)).all()
        own = session.scalars(who.visible(Exercise).filter_by(course_id=course_id).order_by(Exercise.id.desc())).all()
    return page(request, "course", course=found, members=members, exercises=own)


@router.post("/courses/{course_id}/roster")
@allow(*STAFF, body_mb=lambda _: ROSTER_MB)
def import_roster(who: Who, request: Request, course_id: str, roster: UploadFile) -> Response:
    try:
        entries = rosters.read_roster(roster.file.read(), roster.filename or "The file")
    except SetupError as fault:
        raise Problem(422, str(fault), "roster") from None
    rosters.import_roster(who, course_id, entries)
    return go(request, f"/courses/{course_id}")


@router.post("/courses/{course_id}/members")
@allow(*STAFF)
def enrol(who: Who, request: Request, course_id: str, identifier: Annotated[Name, Form()]) -> Response:
    people.enrol(who, course_id, [identifier])
    return go(request, f"/courses/{course_id}")


@router.post("/courses/{course_id}/members/{person_id}/remove")
@allow(*STAFF)
def unenrol(who: Who, request: Request, course_id: str, person_id: str) -> Response:
    people.unenrol(who, course_id, person_id)
    return go(request, "/" if person_id == who.key.person_id else f"/courses/{course_id}")


@router.post("/courses/{course_id}/links")
@allow(*STAFF)
def links(who: Who, request: Request, course_id: str) -> Response:
    """For a mail merge. A student whom this instructor may not speak for is listed with no link."""
    with who.read() as session:
        students = session.scalars(
            people.members(who.find(session, Course, course_id)).where(Person.role == "student")
        ).all()
    given = {
        person.id: public_url(request) + path for person, path in rosters.invite(who, [one.id for one in students])
    }
    rows = [
        {"student": one.identifier, "name": one.name, "email": one.email, "link": given.get(one.id, "Ask an admin")}
        for one in students
    ]
    return csv_download(("student", "name", "email", "link"), rows, "sign-in links.csv")


@router.get("/courses/{course_id}/exercises/new")
@allow(*STAFF)
def new_exercise(who: Who, request: Request, course_id: str) -> Response:
    with who.read() as session:
        found = who.find(session, Course, course_id)
    return page(request, "exercise", course=found, exercise=None, rules=Rules(), rubric=rubric_text("class1"), files=[])


@router.post("/courses/{course_id}/exercises/new")
@allow(*STAFF, body_mb=upload_mb)
def create_exercise(
    who: Who, request: Request, course_id: str, code: Annotated[Name, Form()], changes: Changes, exam: ExamRules
) -> Response:
    return go(request, f"/exercises/{exercises.create_exercise(who, course_id, code, changes, exam)}")


@router.get("/exercises/{exercise_id}/setup")
@allow(*STAFF)
def exercise_form(who: Who, request: Request, exercise_id: str) -> Response:
    with who.read() as session:
        exercise = who.find(session, Exercise, exercise_id)
        latest, frozen = exercise.versions[-1], exercises.is_frozen(session, exercise)
        values = {"course": session.get_one(Course, exercise.course_id), "rubric": latest.rubric, "files": latest.files}
    return page(request, "exercise", exercise=exercise, rules=Rules(**latest.rules), frozen=frozen, **values)


@router.post("/exercises/{exercise_id}/setup")
@allow(*STAFF, body_mb=upload_mb)
def revise_exercise(
    who: Who, request: Request, exercise_id: str, changes: Changes, regrade: Annotated[bool, Form()] = False
) -> Response:
    exercises.revise_exercise(who, exercise_id, changes)
    if regrade:
        review.regrade_exercise(who, exercise_id)
    return go(request, f"/exercises/{exercise_id}")


@router.post("/exercises/{exercise_id}/closing")
@allow(*STAFF)
def move_closing(who: Who, request: Request, exercise_id: str, closes: Annotated[datetime, Form()]) -> Response:
    exercises.move_closing(who, exercise_id, closes)
    return go(request, f"/exercises/{exercise_id}")


@router.post("/rubric-preview")
@allow(*STAFF)
def rubric_preview(
    who: Who, request: Request, rubric: Annotated[str, Form(max_length=GREATEST_BYTES)], exercise: str | None = None
) -> Response:
    """A rubric that is half typed is no failure, so its fault is the preview."""
    try:
        text, parsed = exercises.checked_rubric(rubric)
        trials = rubric_trial.tried(who, exercise, text)
    except (Problem, SetupError) as fault:
        return page(request, "rubric_preview", fault=fault.detail if isinstance(fault, Problem) else str(fault))
    return page(request, "rubric_preview", fault=None, rubric=parsed, trials=trials)

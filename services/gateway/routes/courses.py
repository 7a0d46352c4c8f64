from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import Depends, File, Form, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from prepgrade.inputs.sources import Medium
from prepgrade.scoring.rubric_file import GREATEST_BYTES

from ...common.tables import Course, Exercise, Person
from ..actions import exercises, gradebooks, people, review
from ..caller import Caller
from ..downloads import documented_as, download
from ..guard import EVERYONE, STAFF, Who, allow, api_router, upload_mb
from ..problems import Problem, not_found
from ..shapes import CourseShown, ExerciseShown, Id, Input, Mark, Name, Page, Pages, PersonShown, page_of

router = api_router("courses")


class NewCourse(Input):
    name: Annotated[Name, Field(examples=["Operative dentistry 1"])]


class NewMember(Input):
    identifier: Annotated[Name, Field(description="Someone new is added as a student.", examples=["s1042"])]


class Closing(Input):
    closes: datetime


class Regraded(BaseModel):
    queued: int


async def _changes(
    tooth: Annotated[Name | None, Form(examples=["46"])] = None,
    rubric: Annotated[
        str | None,
        Form(description="class1, paper, or a rubric's TOML text.", max_length=GREATEST_BYTES, pattern=r"^[^\x00]*$"),
    ] = None,
    reference: Annotated[list[UploadFile] | None, File()] = None,
    unprepared: Annotated[UploadFile | None, File()] = None,
    required_inputs: Annotated[list[Medium] | None, Form(description="A scan, unless this is given.")] = None,
    pass_mark: Annotated[Mark | None, Form()] = None,
    attempt: Annotated[Literal["latest", "first", "best"] | None, Form(description="Which one counts.")] = None,
    crown_mm: Annotated[
        float | None, Form(ge=7, le=15, description="The crown's mean width, if no master is a scan.")
    ] = None,
) -> exercises.Changes:
    rules = {
        "tooth": tooth,
        "required_inputs": required_inputs,
        "pass_mark": pass_mark,
        "attempt": attempt,
        "crown_mm": crown_mm,
    }
    given = {name: value for name, value in rules.items() if value is not None}
    references = [file for file in reference or [] if file.filename]
    return exercises.Changes(given, rubric, references, unprepared if unprepared and unprepared.filename else None)


async def _exam(
    exam: Annotated[bool, Form(description="Takes no student's upload, and releases only what is signed off.")] = False,
    closes: Annotated[datetime | None, Form(description="An exam's closing time; in UTC if it has no zone.")] = None,
    anonymous: Annotated[bool, Form(description="Hides names and file names until each grade is signed off.")] = False,
) -> exercises.Exam | None:
    if exam and closes is None:
        raise Problem(422, "An exam needs a closing time.", "closes")
    if not exam and (closes or anonymous):
        raise Problem(422, "Only an exam has a closing time and hidden names. Mark it as one, or clear those.", "exam")
    return exercises.Exam(closes, anonymous) if closes else None


Changes = Annotated[exercises.Changes, Depends(_changes)]
ExamRules = Annotated[exercises.Exam | None, Depends(_exam)]


@router.post("/courses", status_code=201)
@allow(*STAFF)
def create_course(who: Who, body: NewCourse) -> CourseShown:
    return CourseShown.model_validate(people.create_course(who, body.name))


@router.get("/courses")
@allow(*STAFF, "student")
def list_courses(who: Who, paging: Pages) -> Page[CourseShown]:
    with who.read() as session:
        return page_of(session, Course, who.visible(Course), paging, CourseShown.model_validate)


@router.post("/courses/{course_id}/members", status_code=201)
@allow(*STAFF)
def add_member(who: Who, course_id: str, body: NewMember) -> PersonShown:
    return PersonShown.model_validate(people.enrol(who, course_id, [body.identifier])[0])


@router.get("/courses/{course_id}/members")
@allow(*STAFF)
def list_members(who: Who, course_id: str, paging: Pages) -> Page[PersonShown]:
    with who.read() as session:
        return page_of(
            session, Person, people.members(who.find(session, Course, course_id)), paging, PersonShown.model_validate
        )


@router.delete("/courses/{course_id}/members/{person_id}", status_code=204)
@allow(*STAFF)
def remove_member(who: Who, course_id: str, person_id: str) -> None:
    """Their submissions stay."""
    people.unenrol(who, course_id, person_id)


@router.post("/exercises", status_code=201)
@allow(*STAFF, body_mb=upload_mb)
def create_exercise(
    who: Who,
    course: Annotated[Id, Form()],
    code: Annotated[Name, Form(examples=["class1-46"])],
    changes: Changes,
    exam: ExamRules,
) -> ExerciseShown:
    """Stations, manifests and labels name an exercise by its code."""
    return _shown(who, exercises.create_exercise(who, course, code, changes, exam))


@router.get("/exercises")
@allow(*EVERYONE)
def list_exercises(who: Who, paging: Pages) -> Page[ExerciseShown]:
    with who.read() as session:
        return page_of(session, Exercise, who.visible(Exercise), paging, partial(exercises.exercise_shown, who))


@router.get("/exercises/{exercise_id}")
@allow(*STAFF, "student")
def get_exercise(who: Who, exercise_id: str) -> ExerciseShown:
    return _shown(who, exercise_id)


@router.post("/exercises/{exercise_id}/versions", status_code=201)
@allow(*STAFF, body_mb=upload_mb)
def revise_exercise(who: Who, exercise_id: str, changes: Changes) -> ExerciseShown:
    """What is left out stays as it was. Work that is graded already keeps its result until it is regraded."""
    exercises.revise_exercise(who, exercise_id, changes)
    return _shown(who, exercise_id)


@router.patch("/exercises/{exercise_id}")
@allow(*STAFF)
def move_closing(who: Who, exercise_id: str, body: Closing) -> ExerciseShown:
    """Change an exam's closing time."""
    exercises.move_closing(who, exercise_id, body.closes)
    return _shown(who, exercise_id)


@router.get("/exercises/{exercise_id}/files/{sha256}", **documented_as("application/octet-stream"))
@allow(*STAFF)
def exercise_file(who: Who, exercise_id: str, sha256: str) -> StreamingResponse:
    """A master or an unprepared tooth, of any version."""
    with who.read() as session:
        files = {
            file["sha256"]: file
            for version in who.find(session, Exercise, exercise_id).versions
            for file in version.files
        }
    if sha256 not in files:
        raise not_found("file")
    who.audit("exercise.download", exercise_id)
    return download(who.backend.store.chunks(files[sha256]["key"]), files[sha256]["name"])


@router.post("/exercises/{exercise_id}/regrade", status_code=202)
@allow(*STAFF)
def regrade_exercise(who: Who, exercise_id: str) -> Regraded:
    """Everything that the latest version has not graded. Earlier results and overrides stay."""
    return Regraded(queued=review.regrade_exercise(who, exercise_id))


@router.get("/exercises/{exercise_id}/gradebook.csv", **documented_as("text/csv"))
@allow(*STAFF)
def gradebook(who: Who, exercise_id: str, layout: gradebooks.Layout = "full") -> StreamingResponse:
    """The attempt that counts, for each student. A grade that is not settled is blank, never 0.

    Canvas and Moodle import the `lms` layout.
    """
    return gradebooks.gradebook_csv(who, exercise_id, layout)


def _shown(who: Caller, exercise_id: str) -> ExerciseShown:
    with who.read() as session:
        return exercises.exercise_shown(who, who.find(session, Exercise, exercise_id))

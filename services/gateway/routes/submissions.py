from functools import partial
from typing import Annotated

from fastapi import File, Form, Header, Query, Request, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field

from prepgrade.domain.labels import Labels
from prepgrade.domain.tooth_number import parse_tooth

from ...common.tables import Batch, Submission
from ..actions import corrections, results, review, uploads
from ..actions.training_export import training_export
from ..caller import Caller
from ..downloads import csv_download, documented_as, download
from ..guard import EVERYONE, STAFF, Who, allow, api_router, upload_mb
from ..shapes import (
    BatchShown,
    History,
    Id,
    Input,
    Mark,
    Name,
    Page,
    Pages,
    Prose,
    Scale,
    SubmissionShown,
    SubmissionSummary,
    page_of,
)

router = api_router("submissions")
Once = Annotated[
    Name | None, Header(description="Sending the same one again returns the first answer, and adds nothing.")
]
Upload = Annotated[UploadFile | None, File()]
Student = Annotated[Name | None, Form(description="Their identifier. Someone new is added.", examples=["s1042"])]
ExerciseCode = Annotated[Name | None, Form(description="The exercise's code.", examples=["class1-46"])]


class Assignment(Input):
    student: Annotated[Name | None, Field(examples=["s1042"])] = None
    exercise: Annotated[Name | None, Field(examples=["class1-46"])] = None


class NewAppeal(Input):
    reason: Annotated[Prose, Field(examples=["The scan missed part of the distal wall."])]


class NewOverride(Input):
    grade: Annotated[Mark | None, Field(description="Null withdraws an earlier override.")]
    reason: Annotated[Prose, Field(examples=["The ridge was chipped before the exercise."])]


@router.post("/submissions", status_code=202)
@allow(*EVERYONE, body_mb=upload_mb)
def submit(
    who: Who,
    request: Request,
    photo: Upload = None,
    scan: Upload = None,
    student: Student = None,
    exercise: ExerciseCode = None,
    mm_per_px: Annotated[Scale | None, Form()] = None,
    tooth: Annotated[Name | None, Form(description="In place of the exercise's.", examples=["46"])] = None,
    idempotency_key: Once = None,
) -> SubmissionSummary:
    """Send one tooth. The answer comes once its files are durably stored."""
    labels = Labels(student, exercise, parse_tooth(tooth) if tooth else None, mm_per_px)
    submission = uploads.submit(who, {"photo": photo, "scan": scan}, labels, idempotency_key)
    request.state.submission = submission.id
    with who.read() as session:
        return results.summary_of(who, who.find(session, Submission, submission.id))


@router.get("/submissions")
@allow(*EVERYONE)
def list_submissions(who: Who, filters: Annotated[results.Filters, Query()]) -> Page[SubmissionSummary]:
    with who.read() as session:
        return page_of(session, Submission, results.matching(who, filters), filters, partial(results.summary_of, who))


@router.get("/submissions.csv", **documented_as("text/csv"))
@allow(*STAFF)
def export_submissions(who: Who, filters: Annotated[results.Filters, Query()]) -> StreamingResponse:
    """Every match, not only a page."""
    who.audit("submissions.export")
    return csv_download(results.EXPORT_COLUMNS, results.export_rows(who, filters), "submissions.csv")


@router.get("/submissions/{submission_id}")
@allow(*EVERYONE)
def get_submission(who: Who, submission_id: str) -> SubmissionShown:
    return _shown(who, submission_id)


@router.post("/submissions/{submission_id}/files", status_code=202)
@allow(*EVERYONE, body_mb=upload_mb)
def complete(
    who: Who,
    submission_id: str,
    photo: Upload = None,
    scan: Upload = None,
    student: Student = None,
    exercise: ExerciseCode = None,
) -> SubmissionShown:
    """Add the scan, photo, student or exercise that a submission lacks, and grade it again."""
    uploads.complete(who, submission_id, {"photo": photo, "scan": scan}, Labels(student, exercise))
    return _shown(who, submission_id)


@router.patch("/submissions/{submission_id}")
@allow(*STAFF)
def assign(who: Who, submission_id: str, assignment: Assignment) -> SubmissionShown:
    """Give a submission to a student or an exercise, and grade it again."""
    review.reassign(who, submission_id, assignment.student, assignment.exercise)
    return _shown(who, submission_id)


@router.post("/submissions/{submission_id}/regrade", status_code=202)
@allow(*STAFF)
def regrade(who: Who, submission_id: str) -> SubmissionShown:
    """By the exercise's latest version. Earlier results and overrides stay."""
    review.regrade(who, submission_id)
    return _shown(who, submission_id)


@router.post("/submissions/{submission_id}/overrides", status_code=201)
@allow(*STAFF)
def override(who: Who, submission_id: str, body: NewOverride) -> SubmissionShown:
    """Set the grade by hand. This also settles a case that is held or refused."""
    review.override(who, submission_id, body.grade, body.reason)
    return _shown(who, submission_id)


@router.post("/submissions/{submission_id}/correction", status_code=202)
@allow(*STAFF)
def correct(who: Who, submission_id: str, body: corrections.Correction) -> SubmissionShown:
    """Redraw the outline or move the cusps, and grade it again. The machine's result stays in the history."""
    corrections.correct(who, submission_id, body)
    return _shown(who, submission_id)


@router.post("/submissions/{submission_id}/sign-off")
@allow(*STAFF)
def sign_off(who: Who, submission_id: str) -> SubmissionShown:
    """Release an exam's grade as it stands."""
    review.sign_off(who, submission_id)
    return _shown(who, submission_id)


@router.post("/submissions/{submission_id}/appeal", status_code=201)
@allow("student")
def appeal(who: Who, submission_id: str, body: NewAppeal) -> SubmissionShown:
    """Ask for a second marker, whose override then decides it."""
    review.appeal(who, submission_id, body.reason)
    return _shown(who, submission_id)


@router.get("/corrections.zip", **documented_as("application/zip"))
@allow(*STAFF)
def export_corrections(who: Who) -> StreamingResponse:
    """The corrected photos as a COCO data set, for `prepgrade train --data`."""
    who.audit("corrections.export")
    return download(training_export(who), "corrections.zip", "application/zip")


@router.get("/submissions/{submission_id}/history")
@allow(*STAFF, "student")
def history(who: Who, submission_id: str) -> History:
    """Every result and override, oldest first."""
    with who.read() as session:
        return results.history_of(who, session, who.find(session, Submission, submission_id))


@router.get("/submissions/{submission_id}/artefacts/{name}", **documented_as("*/*"))
@allow(*STAFF, "student")
def artefact(who: Who, submission_id: str, name: str, run: Id | None = None) -> StreamingResponse:
    """`report.html`, `cavity_mask.png`, `thumbnail.jpg`, `photo` or `scan`. `run` picks an earlier result's."""
    with who.read() as session:
        submission = who.find(session, Submission, submission_id)
    return results.artefact(who, submission, name, run)


@router.post("/batches", status_code=202)
@allow(*STAFF, "station", body_mb=lambda school: school.archive_mb)
def submit_batch(
    who: Who, archive: UploadFile, exercise: ExerciseCode = None, idempotency_key: Once = None
) -> BatchShown:
    """Send a zip of cases, with a CSV manifest in it if their names say nothing."""
    batch = uploads.submit_batch(who, archive.file, exercise, idempotency_key)
    with who.read() as session:
        return results.batch_shown(session, batch)


@router.get("/batches")
@allow(*STAFF, "station")
def list_batches(who: Who, paging: Pages) -> Page[BatchShown]:
    with who.read() as session:
        return page_of(session, Batch, who.visible(Batch), paging, partial(results.batch_shown, session))


@router.get("/batches/{batch_id}")
@allow(*STAFF, "station")
def get_batch(who: Who, batch_id: str) -> BatchShown:
    with who.read() as session:
        return results.batch_shown(session, who.find(session, Batch, batch_id))


def _shown(who: Caller, submission_id: str) -> SubmissionShown:
    with who.read() as session:
        return results.shown(who, session, who.find(session, Submission, submission_id))

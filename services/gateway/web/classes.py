"""An exercise's class table, and dropping a lab's files into it."""

import shutil
import tempfile
import zipfile
from typing import Annotated, Literal

from fastapi import File, Form, Request, Response, UploadFile

from ...common.tables import Batch, Exercise, Submission
from ..actions import gradebooks, results, uploads
from ..guard import STAFF, Who, allow
from ..problems import Problem
from ..shapes import Name
from .pages import ROWS, PageNumber, go, page
from .sessions import page_router

# Each has an index, so a page costs the same however much is stored.
ORDERS = {
    "sent": Submission.id,
    "student": Submission.sort_name,
    "status": Submission.status,
    "grade": Submission.grade,
}

router = page_router()


@router.get("/exercises/{exercise_id}")
@allow(*STAFF)
def class_table(
    who: Who,
    request: Request,
    exercise_id: str,
    sort: Literal["sent", "student", "status", "grade"] = "sent",
    order: Literal["ascending", "descending"] = "descending",
    number: PageNumber = 1,
) -> Response:
    column, rising = ORDERS[sort], order == "ascending"
    first = [] if sort == "sent" else [column.asc().nulls_first() if rising else column.desc().nulls_last()]
    with who.read() as session:
        exercise = who.find(session, Exercise, exercise_id)
        own = who.visible(Submission).filter_by(exercise_id=exercise.id)
        in_order = own.order_by(*first, Submission.id if rising else Submission.id.desc())
        found = session.scalars(in_order.offset((number - 1) * ROWS).limit(ROWS + 1)).all()
        overview, rules = gradebooks.overview(session, exercise), exercise.versions[-1].rules
    values = {"exercise": exercise, "overview": overview, "rules": rules, "sort": sort, "order": order}
    return page(request, "class", rows=results.listed(who, found), number=number, **values)


@router.get("/exercises/{exercise_id}/gradebook.csv")
@allow(*STAFF)
def gradebook(who: Who, exercise_id: str, layout: gradebooks.Layout = "full") -> Response:
    return gradebooks.gradebook_csv(who, exercise_id, layout)


@router.post("/exercises/{exercise_id}/batches")
@allow(*STAFF, body_mb=lambda school: school.archive_mb)
def drop(
    who: Who,
    request: Request,
    exercise_id: str,
    files: Annotated[list[UploadFile], File()],
    once: Annotated[Name, Form()],
) -> Response:
    """Loose files are zipped here, so that they take the same path as a zip."""
    with who.read() as session:
        code = who.find(session, Exercise, exercise_id).code
    named = {file.filename: file for file in files if file.filename}
    zips = [name for name in named if name.lower().endswith(".zip")]
    if not named or (zips and len(named) > 1) or len(named) < sum(bool(file.filename) for file in files):
        raise Problem(422, "Choose one zip, or a folder, or photos and scans that have different names.", "files")
    with tempfile.TemporaryFile() as loose:
        with zipfile.ZipFile(loose, "w") as archive:
            for name, file in {} if zips else named.items():
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as entry:
                    shutil.copyfileobj(file.file, entry)
        batch = uploads.submit_batch(who, named[zips[0]].file if zips else loose, code, once)
    return go(request, f"/batches/{batch.id}")


@router.get("/batches/{batch_id}")
@allow(*STAFF)
def batch_progress(who: Who, request: Request, batch_id: str) -> Response:
    with who.read() as session:
        batch = who.find(session, Batch, batch_id)
        exercise = session.scalar(who.visible(Exercise).filter_by(code=batch.exercise_code))
        return page(request, "batch", batch=results.batch_shown(session, batch), exercise=exercise)

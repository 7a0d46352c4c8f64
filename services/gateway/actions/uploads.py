"""Taking in files. Nothing is acknowledged until it is durable, and a repeated request adds nothing."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO, TypeVar

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from starlette.datastructures import UploadFile

from prepgrade.domain.labels import Labels
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.sources import Medium, archive_members

from ...common.backend import keep
from ...common.leases import archive_prefix
from ...common.roster import exercise_coded, folded, record
from ...common.submissions import assign, digest_of, locked, new_submission, prefix_of, start_run, store_input
from ...common.tables import Batch, Json, Person, Submission, Task, new_id
from ..caller import Caller
from ..problems import Problem, not_found

Files = Mapping[Medium, UploadFile | None]
Sent = TypeVar("Sent", Submission, Batch)


def submit(
    caller: Caller, files: Files, labels: Labels, idempotency_key: str | None, self_mark: float | None = None
) -> Submission:
    _check_labels(caller, labels)
    own_id = new_id()
    prefix = prefix_of(caller.key.institution_id, own_id)
    inputs = _stored(caller, prefix, files)
    if not inputs:
        raise Problem(422, "Send a photo, a scan or both.", "photo")
    name = PurePosixPath((inputs.get("scan") or inputs["photo"])["name"]).stem
    with suppress(IntegrityError), caller.write() as session:
        columns = {"id": own_id, "name": name, "inputs": inputs, "idempotency_key": idempotency_key}
        submission = new_submission(session, caller.key, labels, self_mark=self_mark, **columns)
        start_run(session, submission)
        keep(session, prefix)
        record(session, caller.key, "submission.create", own_id)
        session.flush()
        return submission
    earlier = _sent_before(caller, Submission, idempotency_key, prefix)
    if not inputs.keys() & earlier.inputs.keys():
        raise Problem(409, "This Idempotency-Key was used for other files.")
    complete(caller, earlier.id, files, labels)
    return earlier


def complete(caller: Caller, submission_id: str, files: Files, labels: Labels) -> None:
    """Adds a file, a student or an exercise that the submission lacks. What it has is never replaced."""
    _check_labels(caller, labels)
    with caller.read() as session:
        submission = caller.find(session, Submission, submission_id)
    if caller.key.role == "student" and (submission.uploader_id != caller.key.person_id or submission.is_exam):
        raise Problem(403, "Students may add only to practice work that they sent themselves.")
    prefix = f"{prefix_of(submission.institution_id, submission.id)}{new_id()}/"
    inputs = _stored(caller, prefix, files)
    with caller.write() as session:
        if (current := locked(session, submission_id)) is None:
            raise not_found("submission")
        _check_same(current, inputs, labels)
        student, exercise = (
            None if current.student_id else labels.student,
            None if current.exercise_code else labels.exercise,
        )
        if student or exercise or inputs.keys() - current.inputs.keys():
            current.received = time.time() if inputs.keys() - current.inputs.keys() else current.received
            assign(session, caller.key, current, student, exercise)
            current.inputs = inputs | current.inputs
            start_run(session, current)
            keep(session, prefix)
            record(session, caller.key, "submission.complete", submission_id)


def submit_batch(caller: Caller, archive: IO[bytes], exercise_code: str | None, idempotency_key: str | None) -> Batch:
    if not archive_members(archive, Limits()):
        raise Problem(422, "The zip is empty.", "archive")
    key, own_id, digest = caller.key, new_id(), digest_of(archive)
    caller.backend.reserve(prefix := archive_prefix(key.institution_id, own_id))
    caller.backend.store.put(prefix + "archive", archive)
    with suppress(IntegrityError), caller.write() as session:
        sender = {"institution_id": key.institution_id, "key_id": key.id, "uploader_id": key.person_id}
        session.add(
            batch := Batch(
                id=own_id, idempotency_key=idempotency_key, sha256=digest, exercise_code=exercise_code, **sender
            )
        )
        session.flush()
        session.add(Task(institution_id=key.institution_id, batch_id=own_id, stage="unpack", in_bulk=True))
        keep(session, prefix)
        record(session, key, "batch.create", own_id)
        session.flush()
        return batch
    if (earlier := _sent_before(caller, Batch, idempotency_key, prefix)).sha256 != digest:
        raise Problem(409, "This Idempotency-Key was used for another zip.")
    return earlier


def _check_same(submission: Submission, inputs: Json, labels: Labels) -> None:
    for medium in inputs.keys() & submission.inputs.keys():
        if inputs[medium]["sha256"] != submission.inputs[medium]["sha256"]:
            raise Problem(409, f"This submission has another {medium} already. Send a new submission.", medium)
    if labels.student and submission.student and folded(labels.student) != submission.student.folded:
        raise Problem(409, "This submission is another student's. An instructor can reassign it.", "student")


def _check_labels(caller: Caller, labels: Labels) -> None:
    if caller.key.role != "student":
        return
    with caller.read() as session:
        if labels.student and folded(labels.student) != session.get_one(Person, caller.key.person_id).folded:
            raise Problem(403, "Students may send only their own work.", "student")
        if labels.mm_per_px or labels.tooth:
            raise Problem(403, "Students may not set the scale or the tooth.", "mm_per_px")
        exercise = exercise_coded(session, caller.key, labels.exercise) if labels.exercise else None
        if labels.exercise and not exercise:
            raise Problem(422, "None of your courses has this exercise.", "exercise")
        if exercise and exercise.is_exam:
            raise Problem(403, "An exam's teeth are handed in at a station, or to the staff.", "exercise")


def _stored(caller: Caller, prefix: str, files: Files) -> Json:
    """A browser sends a nameless, empty file for a field that was left alone."""
    given = {medium: file for medium, file in files.items() if file and (file.size or file.filename)}
    caller.backend.reserve(prefix)
    store = caller.backend.store
    return {
        medium: store_input(store, prefix, medium, file.filename or "", file.file) for medium, file in given.items()
    }


def _sent_before(caller: Caller, table: type[Sent], idempotency_key: str | None, spare_prefix: str) -> Sent:
    """After a clash, which only the same Idempotency-Key should cause."""
    caller.backend.store.delete(spare_prefix)
    with caller.read() as session:
        earlier = session.scalar(
            select(table).where(table.key_id == caller.key.id, table.idempotency_key == idempotency_key)
        )
    if earlier is None or idempotency_key is None:
        raise Problem(409, "Something that this request names was changed at the same moment. Try again.")
    return earlier

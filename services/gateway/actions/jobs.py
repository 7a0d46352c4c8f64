"""Jaws and radiographs. Each is a submission of its own kind, which is in no course."""

import io
from pathlib import PurePosixPath
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.datastructures import UploadFile

from prepgrade.domain.findings import Analysis
from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import Refusal
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photo_tags import strip_tags
from prepgrade.inputs.photos import Photo
from prepgrade.inputs.radiographs import anonymous_dicom, is_dicom

from ...common.backend import keep
from ...common.models import has_networks
from ...common.roster import record
from ...common.submissions import locked, new_submission, prefix_of, start_run, store_input
from ...common.tables import Run, Submission, new_id
from ..caller import Caller, is_id
from ..problems import Problem, not_found
from ..shapes import JobShown

GREATEST_RADIOGRAPH_MB = 100
NEEDS = {"bitewing": "halves", "panoramic": "caries"}


def submit_job(caller: Caller, kind: Analysis, upload: UploadFile) -> str:
    """A radiograph is stored with no tag and no file name, either of which may name the patient."""
    school, own_id = caller.key.institution, new_id()
    if kind != "arch" and not school.radiographs:
        raise Problem(409, "Radiographs are off for this institution. An admin can turn them on.", "kind")
    if kind != "arch" and not has_networks(school.model, [NEEDS[kind]]):
        train = f"`prepgrade train --task {NEEDS[kind]}`, and install it with `prepgrade admin install-model`"
        raise Problem(409, f"This institution has no model for that. Train one with {train}.", "kind")
    name, file = (upload.filename or kind, upload.file) if kind == "arch" else (kind, _anonymous(upload))
    caller.backend.reserve(prefix := prefix_of(school.id, own_id))
    inputs = {"file": store_input(caller.backend.store, prefix, "scan", name, file)}
    with caller.write() as session:
        columns = {"id": own_id, "name": PurePosixPath(inputs["file"]["name"]).stem, "inputs": inputs, "kind": kind}
        start_run(session, new_submission(session, caller.key, Labels(), **columns))
        keep(session, prefix)
        record(session, caller.key, "job.create", own_id)
    return own_id


def _anonymous(upload: UploadFile) -> IO[bytes]:
    if (upload.size or 0) > GREATEST_RADIOGRAPH_MB * 1e6:
        raise Problem(413, f"A radiograph may be {GREATEST_RADIOGRAPH_MB} MB at most.", "file")
    if is_dicom(data := upload.file.read()):
        return io.BytesIO(anonymous_dicom(data))
    try:
        Photo(data, Limits())
    except Refusal:
        raise Problem(422, "This is not a PNG, JPEG, TIFF or DICOM radiograph within the limits.", "file") from None
    strip_tags(upload.file)
    return upload.file


def relabel(caller: Caller, job_id: str, labels: UploadFile) -> None:
    with caller.read() as session:
        if (job := find_job(caller, session, job_id)).kind != "arch":
            raise Problem(409, "Only a jaw has labels to correct.")
    caller.backend.reserve(prefix := f"{prefix_of(job.institution_id, job_id)}{new_id()}/")
    stored = store_input(caller.backend.store, prefix, "scan", "labels.json", labels.file)
    with caller.write() as session:
        if (current := locked(session, job_id)) is None:
            raise not_found("job")
        current.inputs = current.inputs | {"labels": stored}
        start_run(session, current)
        keep(session, prefix)
        record(session, caller.key, "job.relabel", job_id)


def find_job(caller: Caller, session: Session, job_id: str) -> Submission:
    job = (
        session.scalar(select(Submission).where(caller.sees_jobs(), Submission.id == job_id)) if is_id(job_id) else None
    )
    if job is None:
        raise not_found("job")
    return job


def job_shown(session: Session, job: Submission) -> JobShown:
    run = session.get_one(Run, job.run_id)
    latest = {"result": run.result, "error": run.error, "artefacts": sorted(run.artefacts)}
    return JobShown.model_validate({name: getattr(job, name) for name in ("id", "created", "kind", "state")} | latest)

from functools import partial
from typing import Annotated

from fastapi import Form, UploadFile
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from prepgrade.domain.findings import Analysis

from ...common.erasure import erase_submissions
from ...common.roster import record
from ...common.tables import Submission
from ..actions import jobs, results
from ..caller import Caller
from ..downloads import documented_as
from ..guard import EVERYONE, Who, allow, api_router, upload_mb
from ..shapes import JobShown, Page, Pages, page_of

router = api_router("jaws and radiographs")


@router.post("/jobs", status_code=202)
@allow(*EVERYONE, body_mb=upload_mb)
def submit_job(who: Who, kind: Annotated[Analysis, Form()], file: UploadFile) -> JobShown:
    """Number a jaw's teeth, or read a radiograph for teaching and research. It is never a diagnosis."""
    return _shown(who, jobs.submit_job(who, kind, file))


@router.get("/jobs")
@allow(*EVERYONE)
def list_jobs(who: Who, paging: Pages) -> Page[JobShown]:
    with who.read() as session:
        query = select(Submission).where(who.sees_jobs())
        return page_of(session, Submission, query, paging, partial(jobs.job_shown, session))


@router.get("/jobs/{job_id}")
@allow(*EVERYONE)
def get_job(who: Who, job_id: str) -> JobShown:
    return _shown(who, job_id)


@router.post("/jobs/{job_id}/labels", status_code=202)
@allow(*EVERYONE, body_mb=upload_mb)
def relabel(who: Who, job_id: str, labels: UploadFile) -> JobShown:
    """Rebuild a jaw's outputs from a corrected labels.json."""
    jobs.relabel(who, job_id, labels)
    return _shown(who, job_id)


@router.get("/jobs/{job_id}/artefacts/{name}", **documented_as("*/*"))
@allow(*EVERYONE)
def job_artefact(who: Who, job_id: str, name: str) -> StreamingResponse:
    with who.read() as session:
        job = jobs.find_job(who, session, job_id)
    return results.artefact(who, job, name)


@router.delete("/jobs/{job_id}", status_code=204)
@allow(*EVERYONE)
def erase_job(who: Who, job_id: str) -> None:
    with who.write() as session:
        erase_submissions(session, Submission.id == jobs.find_job(who, session, job_id).id)
        record(session, who.key, "job.erase", job_id)


def _shown(who: Caller, job_id: str) -> JobShown:
    with who.read() as session:
        return jobs.job_shown(session, jobs.find_job(who, session, job_id))

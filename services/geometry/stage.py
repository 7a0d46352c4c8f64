"""Stored observations to a result and its report."""

import json
from dataclasses import asdict
from functools import partial

from prepgrade.examination.twins import Fingerprint
from prepgrade.report.artefacts import artefacts, thumbnail

from ..common import metrics
from ..common.grading import Job, job_for
from ..common.runner import Work
from ..common.submissions import settle
from .twins import flag_twins, lock_exercise


def perform(work: Work) -> None:
    with work.backend.database.read() as session:
        submission, run = work.case(session)
        version = run.exercise_version
    job = job_for(work.backend, submission, run, version)
    files, fingerprint = work.compute.call(grade, job)
    result = json.loads(files.pop("result.json"))
    stored = {name: work.save(name, data) for name, data in files.items()}
    with work.commit(partial(lock_exercise, submission.exercise_id)) as (session, submission, run):
        run.state, run.result, run.artefacts = "done", result, stored
        if submission.run_id == run.id:
            submission.size = fingerprint.size if fingerprint else None
            submission.fingerprint = asdict(fingerprint) if fingerprint else None
            flag_twins(session, submission, fingerprint)
            settle(session, submission)
    metrics.RESULTS.labels(result["status"]).inc()


def grade(job: Job) -> tuple[dict[str, bytes], Fingerprint | None]:
    subject = job.assessed()
    files, found = artefacts(subject), subject.examination
    return (files | {"thumbnail.jpg": thumbnail(subject, found)}, Fingerprint.of(found)) if found else (files, None)

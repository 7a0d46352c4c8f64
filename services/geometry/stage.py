"""Stored observations to a result and its report."""

import json
from dataclasses import asdict, dataclass
from functools import lru_cache, partial

from prepgrade.domain.calibration import Calibration
from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import Reason
from prepgrade.domain.tooth_number import parse_tooth
from prepgrade.examination.twins import Fingerprint, is_the_master
from prepgrade.pipeline.assess import assess, held
from prepgrade.pipeline.standard import Standard
from prepgrade.pipeline.stored import from_npz
from prepgrade.report.artefacts import artefacts
from prepgrade.scoring.rubric_file import parse_rubric, rubric_text

from ..common import metrics
from ..common.backend import Backend
from ..common.rules import Rules
from ..common.runner import Work
from ..common.store import get_bytes
from ..common.submissions import settle
from .twins import flag_twins, lock_exercise

NEAR_THE_MARK = Reason("close_call", "From a photo, this score is too near the pass mark to call. Add a scan.")
SAME_AS_MASTER = Reason(
    "same_as_master", "This preparation is all but identical to the master. Check whose tooth it is."
)


@dataclass(frozen=True)
class Job:
    """`standard` is the exercise's stored references and unprepared tooth."""

    name: str
    labels: Labels
    observed: dict[str, bytes]
    rules: Rules
    rubric: str
    standard: bytes | None


def perform(work: Work) -> None:
    store = work.backend.store
    with work.backend.database.read() as session:
        submission, run = work.case(session)
        version = run.exercise_version
    rules = Rules(**version.rules) if version else Rules(required_inputs=[])
    tooth = submission.tooth or rules.tooth
    # The student is left out of what is stored, so that reassigning a tooth leaves no trace of the wrong one.
    calibration = Calibration(**submission.calibration) if submission.calibration else None
    job = Job(
        submission.name,
        Labels(
            None, submission.exercise_code, parse_tooth(tooth) if tooth else None, submission.mm_per_px, calibration
        ),
        {medium: get_bytes(store, key) for medium, key in run.observed.items()},
        rules,
        version.rubric if version else rubric_text("class1"),
        _stored_standard(work.backend, version.observed) if version else None,
    )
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
    references, unprepared = from_npz(job.standard) if job.standard else ((), None)
    standard = Standard(parse_rubric(job.rubric, "the rubric"), references, unprepared, job.rules.crown_mm)
    photo, scan = (from_npz(job.observed[medium]) if medium in job.observed else None for medium in ("photo", "scan"))
    subject = assess(job.name, job.labels, photo, scan, standard)
    doubts = [
        Reason("incomplete", f"This exercise needs a {medium}. Add one to this submission to get a grade.")
        for medium in job.rules.required_inputs
        if medium not in job.observed
    ]
    found = subject.examination
    if found and is_the_master(found):
        doubts.append(SAME_AS_MASTER)
    result = subject.result
    error = result.uncertainty.cqs if result.uncertainty and result.grade == result.cqs else None
    if job.standard and error and abs((result.cqs or 0) - job.rules.pass_mark) < error:
        doubts.append(NEAR_THE_MARK)
    return artefacts(held(subject, doubts)), Fingerprint.of(found) if found else None


@lru_cache(maxsize=8)
def _stored_standard(backend: Backend, key: str) -> bytes:
    return get_bytes(backend.store, key)

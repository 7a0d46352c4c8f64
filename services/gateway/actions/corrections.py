"""An instructor's corrected outline: graded by the same functions, and stored beside the first."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from prepgrade.domain.observation import PhotoObservation, ScanObservation
from prepgrade.domain.reasons import SetupError
from prepgrade.domain.result import Result
from prepgrade.geometry.outline import mean_width
from prepgrade.pipeline.redraw import redrawn
from prepgrade.pipeline.stored import from_npz, to_npz

from ...common.backend import keep
from ...common.grading import Job, job_for
from ...common.roster import record
from ...common.store import put_bytes
from ...common.submissions import locked, prefix_of, start_run
from ...common.tables import Run, Submission, new_id
from ..caller import Caller
from ..problems import Problem, not_found
from ..shapes import Input
from .review import signed

Pixel = tuple[Annotated[float, Field(ge=0, le=1e5)], Annotated[float, Field(ge=0, le=1e5)]]


class Correction(Input):
    """In cells of the scan's relief if a scan was measured, and otherwise in pixels of the upright photo."""

    outlines: Annotated[
        list[Annotated[list[Pixel], Field(min_length=8, max_length=2000)]], Field(min_length=1, max_length=2)
    ]
    cusps: Annotated[list[Pixel] | None, Field(min_length=2, max_length=5, description="Left out, they stay.")] = None


def current_job(caller: Caller, submission_id: str) -> Job:
    with caller.read() as session:
        submission = caller.find(session, Submission, submission_id)
        run = session.get_one(Run, submission.run_id)
        version = run.exercise_version
    return job_for(caller.backend, submission, run, version)


def measured(job: Job) -> tuple[str, Any]:
    """The medium whose outline counts, and its branch."""
    for medium in ("scan", "photo"):
        branch = from_npz(job.observed[medium]) if medium in job.observed else None
        if branch and isinstance(branch.seen, ScanObservation | PhotoObservation):
            return medium, branch
    raise Problem(409, "No outline has been found on this tooth. Set its grade by eye.")


def preview(caller: Caller, submission_id: str, correction: Correction) -> Result:
    medium, branch = _corrected(job := current_job(caller, submission_id), correction)
    return replace(job, observed=job.observed | {medium: to_npz(branch)}).assessed().result


def correct(caller: Caller, submission_id: str, correction: Correction) -> None:
    medium, branch = _corrected(current_job(caller, submission_id), correction)
    caller.backend.reserve(prefix := f"{prefix_of(caller.key.institution_id, submission_id)}{new_id()}/")
    stored = put_bytes(caller.backend.store, f"{prefix}{medium}.npz", to_npz(branch))
    with caller.write() as session:
        if (current := locked(session, submission_id)) is None:
            raise not_found("submission")
        if medium == "photo":
            sizes = {"size_px": branch.seen.size_px, "crown_px": mean_width(branch.seen.silhouette)}
            current.correction = correction.model_dump() | sizes
        change = "corrected the outline" + " and the cusps" * bool(correction.cusps)
        signed(caller, start_run(session, current, observed={medium: stored}), change)
        keep(session, prefix)
        record(session, caller.key, "submission.correct", submission_id)


def _corrected(job: Job, correction: Correction) -> tuple[str, Any]:
    (medium, branch), cusps = measured(job), np.array(correction.cusps) if correction.cusps else None
    try:
        return medium, replace(branch, seen=redrawn(branch.seen, list(map(np.array, correction.outlines)), cusps))
    except SetupError as fault:
        raise Problem(422, str(fault), "outlines") from None

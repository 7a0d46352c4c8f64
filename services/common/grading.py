"""A run's stored observations to its result. The geometry stage and the pages' previews share it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePosixPath

from prepgrade.domain.calibration import Calibration
from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import Reason
from prepgrade.domain.result import Version
from prepgrade.domain.tooth_number import parse_tooth
from prepgrade.examination.twins import is_the_master
from prepgrade.pipeline.assess import assess, held
from prepgrade.pipeline.standard import Standard
from prepgrade.pipeline.stored import from_npz
from prepgrade.report.subject import Subject
from prepgrade.scoring.rubric_file import parse_rubric, rubric_text

from .backend import Backend
from .rules import Rules
from .store import get_bytes
from .tables import ExerciseVersion, Run, Submission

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
    hides_files: bool = False

    def assessed(self) -> Subject:
        standard = _standard(self.standard, self.rubric, self.rules.crown_mm)
        branches = {medium: from_npz(stored) for medium, stored in self.observed.items()}
        for medium, branch in branches.items() if self.hides_files else ():
            name = medium + PurePosixPath(branch.file.name).suffix
            branches[medium] = replace(branch, file=Version(name=name, sha256=branch.file.sha256))
        subject = assess(self.name, self.labels, branches.get("photo"), branches.get("scan"), standard)
        doubts = [
            Reason("incomplete", f"This exercise needs a {medium}. Add one to this submission to get a grade.")
            for medium in self.rules.required_inputs
            if medium not in self.observed
        ]
        if subject.examination and is_the_master(subject.examination):
            doubts.append(SAME_AS_MASTER)
        result = subject.result
        error = result.uncertainty.cqs if result.uncertainty and result.grade == result.cqs else None
        if self.standard and error and abs((result.cqs or 0) - self.rules.pass_mark) < error:
            doubts.append(NEAR_THE_MARK)
        return held(subject, doubts)


def job_for(backend: Backend, submission: Submission, run: Run, version: ExerciseVersion | None) -> Job:
    """The student is left out of what is stored, so that reassigning a tooth leaves no trace of the wrong one."""
    calibration = Calibration(**submission.calibration) if submission.calibration else None
    tooth = tooth_of(submission, version)
    return Job(
        submission.script_name if submission.is_anonymous else submission.name,
        Labels(
            None, submission.exercise_code, parse_tooth(tooth) if tooth else None, submission.mm_per_px, calibration
        ),
        {medium: get_bytes(backend.store, key) for medium, key in run.observed.items()},
        Rules(**version.rules) if version else Rules(required_inputs=[]),
        version.rubric if version else rubric_text("class1"),
        _stored_standard(backend, version.observed) if version else None,
        submission.is_anonymous,
    )


def tooth_of(submission: Submission, version: ExerciseVersion | None) -> str | None:
    return submission.tooth or (version.rules["tooth"] if version else None)


@lru_cache(maxsize=8)
def _stored_standard(backend: Backend, key: str) -> bytes:
    return get_bytes(backend.store, key)


@lru_cache(maxsize=4)
def _standard(stored: bytes | None, rubric: str, crown_mm: float | None) -> Standard:
    references, unprepared = from_npz(stored) if stored else ((), None)
    return Standard(parse_rubric(rubric, "the rubric"), references, unprepared, crown_mm)

"""Grade many cases, and write their results into a folder."""

import logging
import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import Reason, Refusal
from prepgrade.domain.result import Result
from prepgrade.inference.networks import Networks
from prepgrade.inputs.cases import Case
from prepgrade.inputs.limits import Limits
from prepgrade.pipeline.assess import assess, refused
from prepgrade.pipeline.branches import PhotoBranch, ScanBranch, photo_branch, scan_branch
from prepgrade.pipeline.standard import Standard
from prepgrade.report.artefacts import artefacts
from prepgrade.report.folder import write_case
from prepgrade.report.subject import Subject

# Starting a worker costs about as much as grading this many cases.
CASES_PER_WORKER = 4
UNEXPECTED = Reason("internal_error", "prepgrade failed on this case. Please report it, with the file.")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Grader:
    """`labels` fill in whatever a case's own leave out."""

    standard: Standard
    networks: Networks
    limits: Limits = field(default_factory=Limits)
    labels: Labels = field(default_factory=Labels)
    out: Path | None = None
    depth_csv: bool = False

    def __call__(self, case: Case) -> Result:
        """Never raises for anything that is in the case's files."""
        try:
            subject = self._refused(case, case.fault) if case.fault else self._assess(case)
            files = artefacts(subject, self.depth_csv) if self.out else {}
        except Exception:
            log.exception("Failed on %s", case.name)
            return self.give_up(case)
        if self.out:
            write_case(self.out / case.name, files)
        return subject.result

    def give_up(self, case: Case) -> Result:
        subject = self._refused(case, UNEXPECTED)
        if self.out:
            write_case(self.out / case.name, artefacts(subject))
        return subject.result

    def _refused(self, case: Case, reason: Reason) -> Subject:
        return refused(case.name, case.labels.filled_from(self.labels), reason, self.standard.rubric)

    def _assess(self, case: Case) -> Subject:
        photo, scan, labels = None, None, case.labels.filled_from(self.labels)
        try:
            if case.photo:
                photo = photo_branch(case.photo.name.name, case.photo.read(self.limits), self.networks, self.limits)
        except Refusal as refusal:
            photo = PhotoBranch(refusal.reason)
        try:
            if case.scan:
                scan = scan_branch(case.scan.name.name, case.scan.read(self.limits), self.limits, labels.tooth)
        except Refusal as refusal:
            scan = ScanBranch(refusal.reason)
        return assess(case.name, labels, photo, scan, self.standard)


def grade_cases(cases: Sequence[Case], grader: Grader, jobs: int) -> Iterator[Result]:
    """In the order given. A case that kills its process, by exhausting memory for one, fails alone."""
    workers = min(jobs, len(cases) // CASES_PER_WORKER)
    if workers <= 1:
        yield from map(grader, cases)
        return
    done, suspect = 0, False
    while done < len(cases):
        try:
            for result in _in_processes(cases[done : done + 1 if suspect else None], grader, workers):
                done += 1
                yield result
            suspect = False
        except BrokenProcessPool:
            if suspect:
                yield grader.give_up(cases[done])
                done += 1
            suspect = not suspect


def use_one_core() -> None:
    """The arrays are too small to gain from threads, which would only fight the other workers."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _in_processes(cases: Sequence[Case], grader: Grader, workers: int) -> Iterator[Result]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (grader,))
    try:
        yield from pool.map(_grade_in_worker, cases)
    finally:
        pool.shutdown(cancel_futures=True)


_graders: list[Grader] = []


def _start_worker(grader: Grader) -> None:
    use_one_core()
    _graders.append(grader)


def _grade_in_worker(case: Case) -> Result:
    return _graders[0](case)

"""What a rubric would do to an exercise's latest work, or to example teeth. Nothing is stored."""

from dataclasses import replace
from functools import cache

from prepgrade.domain.labels import Labels
from prepgrade.domain.result import Result
from prepgrade.mesh.observe import observe_scan
from prepgrade.pipeline.branches import ScanBranch
from prepgrade.pipeline.stored import to_npz
from prepgrade.synthetic.examples import CLASS, example_tooth

from ...common.grading import Job
from ...common.rules import Rules
from ...common.tables import Submission
from ..caller import Caller, is_id
from .corrections import current_job

EXAMPLES = {"careful": "A careful example", "deep-middle": "One too deep", "thin-ridge": "One with a thin ridge"}


def tried(caller: Caller, exercise_id: str | None, rubric: str) -> list[tuple[float | None, Result]]:
    """Each tooth's grade now, and its result under this rubric."""
    with caller.read() as session:
        graded = caller.visible(Submission).filter_by(exercise_id=exercise_id).where(Submission.cqs.is_not(None))
        recent = graded.order_by(Submission.id.desc()).limit(len(EXAMPLES))
        latest = session.scalars(recent).all() if exercise_id and is_id(exercise_id) else []
    jobs = [(one.grade, current_job(caller, one.id)) for one in latest] or [(None, job) for job in _examples()]
    return [(grade, replace(job, rubric=rubric).assessed().result) for grade, job in jobs]


@cache
def _examples() -> list[Job]:
    scans = {
        title: ScanBranch(observe_scan(example_tooth(CLASS[name][0]).scan(0.15))) for name, title in EXAMPLES.items()
    }
    return [Job(title, Labels(), {"scan": to_npz(scan)}, Rules(), "", None) for title, scan in scans.items()]

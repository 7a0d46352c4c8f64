"""A stored scan to a stored observation, or a jaw to its numbered teeth."""

from prepgrade.domain.reasons import Reason
from prepgrade.domain.tooth_number import parse_tooth
from prepgrade.inference.repository import ARCH_NETWORKS
from prepgrade.inputs.limits import Limits
from prepgrade.pipeline.branches import scan_branch
from prepgrade.pipeline.stored import to_npz

from ..common.analysis import analyse
from ..common.grading import tooth_of
from ..common.models import model_for, networks_for
from ..common.runner import Work
from ..common.settings import Settings
from ..common.store import get_bytes
from ..common.submissions import JAW_OBSERVED
from ..common.tables import Json


def perform(work: Work) -> None:
    with work.backend.database.read() as session:
        submission, run = work.case(session)
        model, tooth = model_for(session, submission), tooth_of(submission, run.exercise_version)
    if submission.kind != "preparation":
        analyse(work, submission.kind, run, model)
        return
    scan = run.inputs["scan"]
    data = get_bytes(work.backend.store, scan["key"])
    observed, depends_on_tooth = work.compute.call(observe, scan["name"], data, tooth, work.backend.settings, model)
    stored = work.save(JAW_OBSERVED if depends_on_tooth else "scan.npz", observed)
    with work.commit() as (_, _, run):
        run.observed = run.observed | {"scan": stored}


def observe(name: str, data: bytes, tooth: str | None, settings: Settings, model: Json | None) -> tuple[bytes, bool]:
    wanted = parse_tooth(tooth) if tooth else None
    branch = scan_branch(name, data, Limits(), wanted, lambda: networks_for(settings, model, ARCH_NETWORKS))
    return to_npz(branch), branch.model is not None or isinstance(branch.seen, Reason)

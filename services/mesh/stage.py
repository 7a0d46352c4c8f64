"""A stored scan to a stored observation."""

from prepgrade.inputs.limits import Limits
from prepgrade.pipeline.branches import scan_branch
from prepgrade.pipeline.stored import to_npz

from ..common.runner import Work
from ..common.store import get_bytes


def perform(work: Work) -> None:
    with work.backend.database.read() as session:
        scan = work.case(session)[1].inputs["scan"]
    observed = work.compute.call(observe, scan["name"], get_bytes(work.backend.store, scan["key"]))
    stored = work.save("scan.npz", observed)
    with work.commit() as (_, _, run):
        run.observed = run.observed | {"scan": stored}


def observe(name: str, data: bytes) -> bytes:
    return to_npz(scan_branch(name, data, Limits()))

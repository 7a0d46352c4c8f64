"""The one stage of a job: a jaw on the mesh worker, or a radiograph on the segmentation worker."""

import json
from collections.abc import Sequence

from prepgrade.domain.findings import Analysis
from prepgrade.inference.networks import Networks
from prepgrade.pipeline.analyses import Analyser

from . import metrics
from .models import has_networks, networks_for
from .runner import Work
from .settings import Settings
from .store import get_bytes
from .submissions import settle
from .tables import Json, Run


def analyse(work: Work, kind: Analysis, run: Run, model: Json | None) -> None:
    given = {role: get_bytes(work.backend.store, file["key"]) for role, file in run.inputs.items()}
    files = work.compute.call(_analysed, kind, run.inputs["file"]["name"], given, work.backend.settings, model)
    result = json.loads(files.pop("result.json"))
    stored = {name: work.save(name, data) for name, data in files.items()}
    with work.commit() as (session, submission, run):
        run.state, run.result, run.artefacts = "done", result, stored
        settle(session, submission)
    metrics.JOBS.labels(kind, result["status"]).inc()


def _analysed(
    kind: Analysis, name: str, given: dict[str, bytes], settings: Settings, model: Json | None
) -> dict[str, bytes]:
    def networks(names: Sequence[str]) -> Networks | None:
        return networks_for(settings, model, names) if has_networks(model, names) else None

    analyser = Analyser(kind, networks, labels=given.get("labels"), use_detector=has_networks(model, ["teeth"]))
    return analyser(name, given["file"])[1]

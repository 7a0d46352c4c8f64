"""A model's trial on a school's own photos, which it must pass before its scores are more than practice."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.labelled import Labelled
from prepgrade.evaluation.overlap import evaluate
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inference.repository import read_records, write_records

LEAST_PHOTOS, LEAST_DICE = 20, 0.9


def trial(
    photos: Sequence[Labelled], repository: Path, current: Path | None, report: Callable[[str], None]
) -> dict[str, Any]:
    """Measures the newest model beside the current one, and records the outcome in the repository."""
    records, new = read_records(repository), OnnxNetworks(repository)
    seen = {*records["trained_photos"], *records["trained_groups"]}
    labelled = [photo for photo in photos if "cavity" in photo.covers]
    unseen = [photo for photo in labelled if not seen & {photo.sha256, photo.group_digest}]
    if len(unseen) < len(labelled):
        report(f"Left out {len(labelled) - len(unseen)} photos: the model was trained on them, or on their student.")
    if not unseen:
        raise SetupError("No labelled photo is left that is new to the model. Evaluate on other students' teeth.")
    figures = evaluate(unseen, new)
    cavities = sum(bool(photo.covers["cavity"].any()) for photo in unseen)
    outcome = {
        "model": new.version.name,
        "photos": len(unseen),
        "passed": cavities >= LEAST_PHOTOS and (figures["dice"] or 0) >= LEAST_DICE,
        "new": figures,
        "current": evaluate(unseen, OnnxNetworks(current)),
    }
    records["evaluations"][new.version.sha256] = outcome
    write_records(repository, records)
    return outcome

"""An instructor's corrected outline: graded by the same functions, and kept as training data."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from prepgrade.domain.observation import CUSP_RADIUS_MM, NOMINAL_CROWN_MM, PhotoObservation
from prepgrade.geometry.outline import area, distances_to, mean_width, resampled, without_specks
from prepgrade.inputs.sources import medium_of
from prepgrade.pipeline.stored import from_npz, to_npz
from prepgrade.report.summary import csv_lines

from ...common.backend import keep
from ...common.roster import record
from ...common.store import get_bytes, put_bytes
from ...common.submissions import locked, prefix_of, start_run
from ...common.tables import Run, Submission, new_id
from ..caller import Caller
from ..downloads import zipped
from ..problems import Problem, not_found
from ..shapes import Input

Pixel = tuple[Annotated[float, Field(ge=0, le=1e5)], Annotated[float, Field(ge=0, le=1e5)]]
# Even a careful hand is off by about this much.
HAND_ERROR_MM = 0.03


class Correction(Input):
    """In pixels of the upright photo."""

    outlines: Annotated[
        list[Annotated[list[Pixel], Field(min_length=8, max_length=2000)]], Field(min_length=1, max_length=2)
    ]
    cusps: Annotated[list[Pixel] | None, Field(min_length=2, max_length=5, description="Left out, they stay.")] = None


def correct(caller: Caller, submission_id: str, correction: Correction) -> None:
    store = caller.backend.store
    with caller.read() as session:
        submission = caller.find(session, Submission, submission_id)
        stored = session.get_one(Run, submission.run_id).observed.get("photo")
    branch = from_npz(get_bytes(store, stored)) if stored else None
    if not (branch and isinstance(branch.seen, PhotoObservation)):
        raise Problem(409, "No outline has been found in a photo of this tooth. Set its grade with an override.")
    corrected = _corrected(branch.seen, correction)
    caller.backend.reserve(prefix := f"{prefix_of(submission.institution_id, submission_id)}{new_id()}/")
    stored = put_bytes(store, prefix + "photo.npz", to_npz(replace(branch, seen=corrected)))
    with caller.write() as session:
        if (current := locked(session, submission_id)) is None:
            raise not_found("submission")
        current.correction = correction.model_dump() | {
            "size_px": corrected.size_px,
            "crown_px": mean_width(corrected.silhouette),
        }
        start_run(session, current, observed={"photo": stored})
        keep(session, prefix)
        record(session, caller.key, "submission.correct", submission_id)


def _corrected(seen: PhotoObservation, correction: Correction) -> PhotoObservation:
    """A person has now seen the margin, which settles every doubt but a cut that runs out of the tooth."""
    drawn = sorted(map(np.array, correction.outlines), key=area, reverse=True)
    crown_px = mean_width(seen.silhouette)
    on_the_crown = distances_to(np.vstack(drawn), seen.silhouette).max() < 0.1 * crown_px
    if not on_the_crown or len(without_specks(drawn, NOMINAL_CROWN_MM / crown_px)) < len(drawn):
        raise Problem(422, "Each outline must lie on the crown, and enclose more than a speck.", "outlines")
    cusps = {"tips": np.array(correction.cusps), "cusp_centres": np.array(correction.cusps)} if correction.cusps else {}
    doubts = tuple(doubt for doubt in seen.doubts if doubt.code in ("ridge_broken", "photo_tilted", "tooth_cut_off"))
    changes: dict[str, Any] = {
        "outlines": tuple(resampled(outline, 400) for outline in drawn),
        "doubts": doubts,
        **cusps,
    }
    return replace(seen, margin_error_mm=HAND_ERROR_MM, **changes)


def training_export(caller: Caller) -> Iterator[bytes]:
    """A COCO zip that `prepgrade train --data` reads. Students appear as ids, which is enough to split by."""
    with caller.read() as session:
        query = caller.visible(Submission).add_columns(Submission.correction).where(Submission.correction.is_not(None))
        rows = session.execute(query).all()
    images, shapes, owners, entries = [], [], [], []
    for number, (submission, correction) in enumerate(rows, 1):
        photo = submission.inputs["photo"]
        name = submission.id + (PurePosixPath(photo["name"]).suffix if medium_of(photo["name"]) == "photo" else ".jpg")
        images.append(
            {"id": number, "file_name": name, **dict(zip(("width", "height"), correction["size_px"], strict=True))}
        )
        shapes += [{"image_id": number, "iscrowd": 0, **shape} for shape in _shapes(correction)]
        owners.append({"file": f"images/{name}", "student": submission.student_id or submission.id})
        entries.append((f"images/{name}", caller.backend.store.chunks(photo["key"])))
    coco = {
        "images": images,
        "annotations": [shape | {"id": number} for number, shape in enumerate(shapes, 1)],
        "categories": [{"id": 1, "name": "cavity"}, {"id": 2, "name": "cusp"}],
    }
    index = [
        ("annotations/instances.json", iter([json.dumps(coco).encode()])),
        ("manifest.csv", csv_lines(("file", "student"), owners)),
    ]
    return zipped([*index, *entries])


def _shapes(correction: dict[str, Any]) -> Iterator[dict[str, Any]]:
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    cap = np.column_stack([np.cos(angles), np.sin(angles)]) * CUSP_RADIUS_MM * correction["crown_px"] / NOMINAL_CROWN_MM
    curves = [(1, np.array(outline)) for outline in correction["outlines"]] + [
        (2, cap + tip) for tip in correction["cusps"] or []
    ]
    for category, curve in curves:
        curve = (curve + 0.5).round(2)  # COCO puts whole numbers at pixels' corners
        box = [*curve.min(axis=0).tolist(), *np.ptp(curve, axis=0).tolist()]
        yield {"category_id": category, "segmentation": [curve.ravel().tolist()], "area": area(curve), "bbox": box}

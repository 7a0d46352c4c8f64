"""Instructors' corrected photos as a data set."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from prepgrade.domain.observation import CUSP_RADIUS_MM, NOMINAL_CROWN_MM
from prepgrade.geometry.outline import area
from prepgrade.inputs.sources import medium_of
from prepgrade.report.summary import csv_lines

from ...common.tables import Submission
from ..caller import Caller
from ..downloads import zipped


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

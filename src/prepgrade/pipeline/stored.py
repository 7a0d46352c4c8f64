"""Branches and references as npz files: arrays, and a JSON tree that says where each belongs. Nothing is pickled."""

import io
import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.observation import PhotoObservation, ScanObservation, Wall
from prepgrade.domain.pose import Pose
from prepgrade.domain.reasons import Reason
from prepgrade.domain.reference import Reference
from prepgrade.domain.result import Version
from prepgrade.domain.scan import Scan
from prepgrade.pipeline.branches import PhotoBranch, ScanBranch
from prepgrade.pipeline.standard import Unprepared

FORMAT = 1
KINDS = {
    kind.__name__: kind
    for kind in (
        *(PhotoBranch, ScanBranch, PhotoObservation, ScanObservation, Reference, Unprepared),
        *(HeightMap, Wall, Pose, Reason, Scan, Version),
    )
}


def to_npz(value: Any) -> bytes:
    arrays: dict[str, Any] = {}

    def tree(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = part
            return {"array": name}
        if isinstance(part, tuple):
            return list(map(tree, part))
        if isinstance(part, Version):
            return {"kind": "Version", "fields": part.model_dump()}
        if is_dataclass(part):
            return {
                "kind": type(part).__name__,
                "fields": {field.name: tree(getattr(part, field.name)) for field in fields(part)},
            }
        return part.item() if isinstance(part, np.generic) else part

    index = json.dumps({"format": FORMAT, "value": tree(value)}).encode()
    file = io.BytesIO()
    np.savez(file, index=np.frombuffer(index, np.uint8), **arrays)
    return file.getvalue()


def from_npz(data: bytes) -> Any:
    arrays = np.load(io.BytesIO(data))
    index = json.loads(arrays["index"].tobytes())
    if index["format"] != FORMAT:
        raise ValueError(f"This file has format {index['format']}, and this version of prepgrade reads {FORMAT}.")

    def built(part: Any) -> Any:
        if isinstance(part, list):
            return tuple(map(built, part))
        if not isinstance(part, dict):
            return part
        if "array" in part:
            return arrays[part["array"]]
        return KINDS[part["kind"]](**{name: built(field) for name, field in part["fields"].items()})

    return built(index["value"])

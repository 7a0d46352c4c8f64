"""The photo networks, behind one small interface."""

import os
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.result import Version
from prepgrade.inference.repository import (
    NetworkName,
    combined_version,
    file_digest,
    model_files,
    read_records,
    shipped_repository,
)


class Networks(Protocol):
    evaluated: bool
    """Whether the school has shown, on its own photos, that these very networks work."""

    @property
    def version(self) -> Version: ...

    def probability(self, name: NetworkName, images: Pixels) -> Floats:
        """From (n, side, side, 3) RGB to each pixel's (n, side, side) probability."""


class OnnxNetworks:
    """Runs on one core, so that a batch is shared out by case and every run gives the same numbers."""

    def __init__(self, repository: Path | None = None, suffix: str = "") -> None:
        repository = repository or shipped_repository()
        self._files = model_files(repository, suffix)
        evaluations = read_records(repository)["evaluations"]
        self.evaluated = bool(evaluations and evaluations.get(self.version.sha256, {}).get("passed"))

    @cached_property
    def version(self) -> Version:
        return combined_version({name: (file.parent.name, file_digest(file)) for name, file in self._files.items()})

    def probability(self, name: NetworkName, images: Pixels) -> Floats:
        session = _session(self._files[name])
        return np.concatenate([session.run(None, {"image": image[None]})[0] for image in images])


@cache
def _session(file: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # students' work stays on the school's machines
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

"""The photo networks, behind one small interface."""

import hashlib
import os
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, get_args

import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.reasons import SetupError
from prepgrade.domain.result import Version

NetworkName = Literal["locator", "cavity", "cusps"]
SIDE_PX: dict[NetworkName, int] = {"locator": 160, "cavity": 256, "cusps": 256}


class Networks(Protocol):
    @property
    def version(self) -> Version: ...

    def probability(self, name: NetworkName, images: Pixels) -> Floats:
        """From (n, side, side, 3) RGB to each pixel's (n, side, side) probability."""


def shipped_repository() -> Path:
    """Beside the code in a wheel, and at the top of a checkout."""
    package = Path(__file__).parents[1]
    return (
        package / "model_repository"
        if (package / "model_repository").is_dir()
        else package.parents[1] / "model_repository"
    )


def model_files(repository: Path) -> dict[NetworkName, Path]:
    """The highest numbered version of each network."""
    files = {}
    for name in get_args(NetworkName):
        versions = [file for file in repository.glob(f"{name}/*/model.onnx") if file.parent.name.isdigit()]
        if not versions:
            raise SetupError(f"{repository} has no {name}/1/model.onnx. `prepgrade train` writes such a folder.")
        files[name] = max(versions, key=lambda file: int(file.parent.name))
    return files


def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def combined_version(numbers_and_digests: Mapping[NetworkName, tuple[str, str]]) -> Version:
    name = ", ".join(f"{name} {number}" for name, (number, _) in numbers_and_digests.items())
    digests = "".join(digest for _, digest in numbers_and_digests.values())
    return Version(name=name, sha256=hashlib.sha256(digests.encode()).hexdigest())


class OnnxNetworks:
    """Runs on one core, so that a batch is shared out by case and every run gives the same numbers."""

    def __init__(self, repository: Path | None = None) -> None:
        self._files = model_files(repository or shipped_repository())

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

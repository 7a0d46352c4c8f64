"""A folder of networks in Triton's layout, and what is recorded about them."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from prepgrade.domain.reasons import SetupError
from prepgrade.domain.result import Version

NetworkName = Literal["locator", "cavity", "cusps"]
SIDE_PX: dict[NetworkName, int] = {"locator": 160, "cavity": 256, "cusps": 256}
CONFIG = """backend: "onnxruntime"
max_batch_size: 32
input [{{ name: "image", data_type: TYPE_UINT8, dims: [{side}, {side}, 3] }}]
output [{{ name: "probability", data_type: TYPE_FP32, dims: [{side}, {side}] }}]
dynamic_batching {{ }}
version_policy {{ latest {{ num_versions: 2 }} }}
"""
DIGEST = 'parameters {{ key: "sha256_{number}" value {{ string_value: "{digest}" }} }}\n'
RECORDS = "records.json"


def shipped_repository() -> Path:
    """Beside the code in a wheel, and at the top of a checkout."""
    package = Path(__file__).parents[1]
    return next(
        place for place in (package / "model_repository", package.parents[1] / "model_repository") if place.is_dir()
    )


def versions_of(folder: Path) -> list[Path]:
    """One network's files, oldest first."""
    files = [file for file in folder.glob("*/model.onnx") if file.parent.name.isdigit()]
    return sorted(files, key=lambda file: int(file.parent.name))


def model_files(repository: Path, suffix: str = "") -> dict[NetworkName, Path]:
    """The newest version of each network. Where institutions share a repository, each has its own suffix."""
    files = {}
    for name in get_args(NetworkName):
        if not (versions := versions_of(repository / f"{name}{suffix}")):
            raise SetupError(f"{repository} has no {name}/1/model.onnx. `prepgrade train` writes such a folder.")
        files[name] = versions[-1]
    return files


def add_version(repository: Path, name: NetworkName, model: bytes, suffix: str = "") -> Path:
    """No version is ever overwritten, and weights that are the newest already make no new one."""
    folder = repository / f"{name}{suffix}"
    versions = versions_of(folder)
    if not versions or versions[-1].read_bytes() != model:
        versions.append(folder / str(int(versions[-1].parent.name) + 1 if versions else 1) / "model.onnx")
    digests = [file_digest(file) for file in versions[:-1]] + [hashlib.sha256(model).hexdigest()]
    lines = (
        DIGEST.format(number=file.parent.name, digest=digest) for file, digest in zip(versions, digests, strict=True)
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.pbtxt").write_text(CONFIG.format(side=SIDE_PX[name]) + "".join(lines))
    if not versions[-1].exists():  # a Triton that is watching must never see half a file
        (partial := folder / ".partial").mkdir(exist_ok=True)
        (partial / "model.onnx").write_bytes(model)
        partial.rename(versions[-1].parent)
    return versions[-1]


def started_from_shipped(repository: Path) -> Path:
    for name in get_args(NetworkName):
        if not versions_of(repository / name):
            shutil.copytree(shipped_repository() / name, repository / name, dirs_exist_ok=True)
    return repository


def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def combined_version(numbers_and_digests: Mapping[NetworkName, tuple[str, str]]) -> Version:
    name = ", ".join(f"{name} {number}" for name, (number, _) in numbers_and_digests.items())
    digests = "".join(digest for _, digest in numbers_and_digests.values())
    return Version(name=name, sha256=hashlib.sha256(digests.encode()).hexdigest())


def read_records(repository: Path) -> dict[str, Any]:
    """The photos and groups that the networks were trained on, and each model's evaluation by its digest."""
    file = repository / RECORDS
    empty = {"schema": 1, "trained_photos": [], "trained_groups": [], "evaluations": {}}
    return dict(json.loads(file.read_bytes())) if file.exists() else empty


def write_records(repository: Path, records: Mapping[str, Any]) -> None:
    (partial := repository / f".{RECORDS}").write_text(json.dumps(records, indent=2))
    partial.replace(repository / RECORDS)

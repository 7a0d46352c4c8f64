"""A folder of networks in Triton's layout, and what is recorded about them."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prepgrade.domain.reasons import SetupError
from prepgrade.domain.result import Version

PHOTO_NETWORKS, ARCH_NETWORKS = ("locator", "cavity", "cusps"), ("arch", "tooth")
SIDE_PX = {"locator": 160, "cavity": 256, "cusps": 256}
MOST_AT_ONCE = 32
CONFIG = """backend: "onnxruntime"
max_batch_size: {most}
input [{{ name: "image", data_type: TYPE_UINT8, dims: {takes} }}]
output [{{ name: "probability", data_type: TYPE_FP32, dims: {gives} }}]
dynamic_batching {{ }}
version_policy {{ all {{ }} }}
"""
PARAMETER = 'parameters {{ key: "{}" value {{ string_value: "{}" }} }}\n'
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


def model_files(
    repository: Path, suffix: str = "", names: Sequence[str] = PHOTO_NETWORKS, numbers: Mapping[str, str] | None = None
) -> dict[str, Path]:
    """The newest version of each network, or that of its `numbers`. An institution's own have its suffix."""
    files = {}
    for name in names:
        number, versions = (numbers or {}).get(name), versions_of(repository / f"{name}{suffix}")
        if not (versions := [file for file in versions if number in (None, file.parent.name)]):
            raise SetupError(
                f"{repository} has no {name}/{number or 1}/model.onnx. `prepgrade train` writes such a folder."
            )
        files[name] = versions[-1]
    return files


def add_version(repository: Path, name: str, model: bytes, suffix: str = "") -> Path:
    """No version is ever overwritten, and weights that are the newest already make no new one."""
    folder = repository / f"{name}{suffix}"
    versions = versions_of(folder)
    if not versions or versions[-1].read_bytes() != model:
        versions.append(folder / str(int(versions[-1].parent.name) + 1 if versions else 1) / "model.onnx")
    digests = [file_digest(file) for file in versions[:-1]] + [hashlib.sha256(model).hexdigest()]
    parameters = {f"sha256_{file.parent.name}": digest for file, digest in zip(versions, digests, strict=True)}
    session = open_session(model)
    takes, gives = session.get_inputs()[0].shape[1:], session.get_outputs()[0].shape[1:]
    if len(versions) > 1 and open_session(versions[-2]).get_inputs()[0].shape[1:] != takes:
        raise SetupError(f"{folder} holds a network of another kind, and Triton serves one kind. Use a new folder.")
    lines = map(PARAMETER.format, *zip(*(parameters | notes_of(session)).items(), strict=True))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.pbtxt").write_text(CONFIG.format(most=MOST_AT_ONCE, takes=takes, gives=gives) + "".join(lines))
    if not versions[-1].exists():  # a Triton that is watching must never see half a file
        (partial := folder / ".partial").mkdir(exist_ok=True)
        (partial / "model.onnx").write_bytes(model)
        partial.rename(versions[-1].parent)
    return versions[-1]


def open_session(model: Path | bytes) -> Any:
    """On one core, so that a batch is shared out by case and every run gives the same numbers."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # students' work stays on the school's machines
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def notes_of(session: Any) -> dict[str, str]:
    """What training recorded about how the network is to be used."""
    return dict(session.get_modelmeta().custom_metadata_map)


def started_from_shipped(repository: Path) -> Path:
    for name in PHOTO_NETWORKS:
        if not versions_of(repository / name):
            shutil.copytree(shipped_repository() / name, repository / name, dirs_exist_ok=True)
    return repository


def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def combined_version(numbers_and_digests: Mapping[str, tuple[str, str]]) -> Version:
    name = ", ".join(f"{name} {number}" for name, (number, _) in numbers_and_digests.items())
    digests = "".join(digest for _, digest in numbers_and_digests.values())
    return Version(name=name, sha256=hashlib.sha256(digests.encode()).hexdigest())


def numbers_in(version: Version) -> dict[str, str]:
    return dict(map(str.split, version.name.split(", ")))


def read_records(repository: Path) -> dict[str, Any]:
    """The photos and groups that the networks were trained on, and each model's evaluation by its digest."""
    file = repository / RECORDS
    empty = {"schema": 1, "trained_photos": [], "trained_groups": [], "evaluations": {}}
    return dict(json.loads(file.read_bytes())) if file.exists() else empty


def write_records(repository: Path, records: Mapping[str, Any]) -> None:
    (partial := repository / f".{RECORDS}").write_text(json.dumps(records, indent=2))
    partial.replace(repository / RECORDS)

"""Which networks an institution uses: the shipped ones, or its own. The store's `models/` is Triton's repository."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy.orm import Session

from prepgrade.domain.reasons import SetupError
from prepgrade.inference.networks import Networks, OnnxNetworks, networks_in
from prepgrade.inference.repository import (
    ARCH_NETWORKS,
    PHOTO_NETWORKS,
    add_version,
    model_files,
    numbers_in,
    shipped_repository,
)

from .settings import Settings
from .store import Store, get_bytes, put_bytes
from .tables import Exercise, Institution, Json, Submission

PREFIX = "models/"
SHIPPED = (PHOTO_NETWORKS, ARCH_NETWORKS)
SETS = (*SHIPPED, ("caries",), ("teeth",), ("halves",))


def model_for(session: Session, submission: Submission) -> Json | None:
    """The institution's record of its own networks, as it stood when the exam was set if this is an exam's."""
    if submission.is_exam:
        return session.get_one(Exercise, submission.exercise_id).pinned
    return session.get_one(Institution, submission.institution_id).model


def has_networks(model: Json | None, names: Sequence[str]) -> bool:
    return tuple(names) in SHIPPED or _is_own(model, names)


def networks_for(settings: Settings, model: Json | None, names: Sequence[str] = PHOTO_NETWORKS) -> Networks:
    model, is_own = model or {}, _is_own(model, names)
    suffix, numbers = model["suffix"] if is_own else "", model.get("numbers")
    networks: Networks
    if settings.triton_address:
        from prepgrade.inference.triton import TritonNetworks

        networks = TritonNetworks(settings.triton_address, suffix, names, numbers)
    else:
        networks = OnnxNetworks(settings.files / PREFIX if is_own else None, suffix, names, numbers)
    networks.evaluated = model.get("evaluated_sha256") == networks.version.sha256
    return networks


def pinned(settings: Settings, model: Json | None) -> Json:
    versions = [networks_for(settings, model, names).version for names in SHIPPED]
    return (model or {}) | {"numbers": {name: at for version in versions for name, at in numbers_in(version).items()}}


def install_model(school: Institution, models: Path, store: Store) -> tuple[Json, list[str]]:
    """Adds the newest networks in `models`, under names of this institution's own. Returns its new record of them."""
    found = {names: networks for names in SETS if (networks := networks_in(models, names))}
    if not found:
        raise SetupError(f"{models} holds no networks. `prepgrade train` writes such a folder.")
    suffix, record, installed = f"-{school.id}", dict(school.model or {}), []
    with tempfile.TemporaryDirectory() as folder:
        for names, networks in found.items():
            for name, file in model_files(models, names=names).items():
                for key in store.keys(f"{PREFIX}{name}{suffix}/"):
                    (copy := Path(folder, key.removeprefix(PREFIX))).parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(get_bytes(store, key))
                add_version(Path(folder), name, file.read_bytes(), suffix)
            installed.append(OnnxNetworks(Path(folder), suffix, names).version.name)
            if names == PHOTO_NETWORKS:
                record["evaluated_sha256"] = networks.version.sha256 if networks.evaluated else None
                installed[-1] += ": evaluated" if networks.evaluated else ": not evaluated, so scores are for practice"
        _publish(Path(folder), store)
    own = sorted({*record.get("names", []), *(name for names in found for name in names)})
    return record | {"suffix": suffix, "names": own}, installed


def publish_shipped(store: Store) -> None:
    _publish(shipped_repository(), store)


def _publish(repository: Path, store: Store) -> None:
    """A configuration goes first, since it holds the digest that a worker reads once it sees the new version."""
    store.check()
    stored = set(store.keys(PREFIX))
    for file in [*sorted(repository.glob("*/config.pbtxt")), *sorted(repository.glob("*/*/model.onnx"))]:
        key = PREFIX + file.relative_to(repository).as_posix()
        if key not in stored or get_bytes(store, key) != file.read_bytes():
            put_bytes(store, key, file.read_bytes())


def _is_own(model: Json | None, names: Sequence[str]) -> bool:
    return set(names) <= set((model or {}).get("names", []))

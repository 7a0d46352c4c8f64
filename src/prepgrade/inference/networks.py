"""A set of networks, behind one small interface."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.reasons import SetupError
from prepgrade.domain.result import Version
from prepgrade.inference.repository import (
    ARCH_NETWORKS,
    PHOTO_NETWORKS,
    combined_version,
    file_digest,
    model_files,
    notes_of,
    open_session,
    read_records,
    shipped_repository,
)

_session = cache(open_session)


class Networks(Protocol):
    evaluated: bool
    """Whether the school has shown, on its own photos, that these very networks work."""

    @property
    def version(self) -> Version: ...

    def notes(self, name: str) -> Mapping[str, str]: ...

    def probability(self, name: str, images: Pixels) -> Floats:
        """From (n, ..., channels) uint8 images to the network's answer for each."""


class OnnxNetworks:
    def __init__(
        self,
        repository: Path | None = None,
        suffix: str = "",
        names: Sequence[str] = PHOTO_NETWORKS,
        numbers: Mapping[str, str] | None = None,
    ) -> None:
        repository = repository or shipped_repository()
        self._files = model_files(repository, suffix, names, numbers)
        evaluations = read_records(repository)["evaluations"]
        self.evaluated = bool(evaluations and evaluations.get(self.version.sha256, {}).get("passed"))

    @cached_property
    def version(self) -> Version:
        return combined_version({name: (file.parent.name, file_digest(file)) for name, file in self._files.items()})

    def notes(self, name: str) -> Mapping[str, str]:
        return notes_of(_session(self._files[name]))

    def probability(self, name: str, images: Pixels) -> Floats:
        session = _session(self._files[name])
        return np.concatenate([session.run(None, {"image": image[None]})[0] for image in images])


def networks_in(repository: Path | None, names: Sequence[str]) -> Networks | None:
    """None if the repository, or else the shipped one, lacks any of them."""
    try:
        return OnnxNetworks(repository, names=names)
    except SetupError:
        return None


@cache
def shipped_jaw_networks() -> Networks:
    return OnnxNetworks(names=ARCH_NETWORKS)

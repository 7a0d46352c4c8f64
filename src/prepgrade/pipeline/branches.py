"""The two branches: a file's bytes to what it shows, or to the reason why it shows nothing."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from prepgrade.domain.observation import PhotoObservation, ScanObservation
from prepgrade.domain.reasons import Reason, Refusal
from prepgrade.domain.result import Version
from prepgrade.domain.tooth_number import ToothNumber
from prepgrade.inference.networks import Networks, shipped_jaw_networks
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo
from prepgrade.inputs.scans import read_scan
from prepgrade.pipeline.jaws import choose_tooth
from prepgrade.segmentation.observe import observe_photo


@dataclass(frozen=True)
class PhotoBranch:
    seen: PhotoObservation | Reason
    file: Version | None = None
    model: Version | None = None
    evaluated: bool = False


@dataclass(frozen=True)
class ScanBranch:
    """`tooth` and `model` are set if it was taken from a jaw."""

    seen: ScanObservation | Reason
    file: Version | None = None
    tooth: int | None = None
    model: Version | None = None


def file_version(name: str, data: bytes) -> Version:
    return Version(name=name.encode(errors="replace").decode(), sha256=hashlib.sha256(data).hexdigest())


def photo_branch(name: str, data: bytes, networks: Networks, limits: Limits) -> PhotoBranch:
    seen: PhotoObservation | Reason
    try:
        seen = observe_photo(Photo(data, limits), networks)
    except Refusal as refusal:
        seen = refusal.reason
    return PhotoBranch(seen, file_version(name, data), networks.version, networks.evaluated)


def scan_branch(
    name: str,
    data: bytes,
    limits: Limits,
    tooth: ToothNumber | None = None,
    networks: Callable[[], Networks] = shipped_jaw_networks,
) -> ScanBranch:
    try:
        chosen = choose_tooth(read_scan(data, limits), tooth, networks)
        return ScanBranch(chosen.seen, file_version(name, data), chosen.fdi, chosen.model)
    except Refusal as refusal:
        return ScanBranch(refusal.reason, file_version(name, data))

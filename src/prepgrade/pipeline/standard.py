"""What a class is graded against: a rubric, references and the unprepared tooth."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import blur
from prepgrade.domain.observation import Observation, ScanObservation
from prepgrade.domain.reasons import Refusal, SetupError
from prepgrade.domain.reference import Reference
from prepgrade.domain.result import Version
from prepgrade.domain.tooth_number import ToothNumber
from prepgrade.geometry.outline import level_curves, mean_width, overall_axis, resampled, without_specks
from prepgrade.inference.networks import Networks, shipped_jaw_networks
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo
from prepgrade.inputs.scans import read_scan
from prepgrade.inputs.sources import medium_of
from prepgrade.pipeline.branches import file_version
from prepgrade.pipeline.jaws import choose_tooth
from prepgrade.scoring.rubric import Rubric
from prepgrade.segmentation.observe import observe_photo

MASK_SIDE_PX = 2000
TWO_TONE_SHARE = 0.97
NOMINAL_CAVITY_MM = 7.0


@dataclass(frozen=True)
class Unprepared:
    tooth: ScanObservation
    version: Version


@dataclass(frozen=True)
class Standard:
    rubric: Rubric
    references: tuple[Reference, ...] = ()
    unprepared: Unprepared | None = None
    stated_crown_mm: float | None = None

    def __post_init__(self) -> None:
        if self.rubric.depth.datum == "groove" and self.unprepared is None:
            raise SetupError("This rubric measures depth from the central groove, so it needs the unprepared tooth.")

    @property
    def crown_mm(self) -> float | None:
        """The crown's mean width, as stated or as the scanned references have it. It gives photos a scale."""
        widths = [reference.crown_width for reference in self.references if reference.scan and reference.crown_width]
        return self.stated_crown_mm or (float(np.mean(widths)) if widths else None)


def read_reference(
    name: str, data: bytes, networks: Networks, limits: Limits, tooth: ToothNumber | None = None
) -> Reference:
    """From a scan, a photo or a black and white mask."""
    version = file_version(name, data)
    seen: Observation
    with unusable_as("reference", name):
        if medium_of(name) == "scan":
            seen = choose_tooth(read_scan(data, limits), tooth, shipped_jaw_networks).seen
        elif outlines := _mask_outlines(photo := Photo(data, limits)):
            return Reference(version.name, version.sha256, tuple(outlines))
        else:
            seen = observe_photo(photo, networks)
        if seen.doubts:
            raise Refusal(seen.doubts[0].code, seen.doubts[0].message)
    scan = seen if isinstance(seen, ScanObservation) else None
    return Reference(version.name, version.sha256, seen.outlines, mean_width(seen.silhouette), scan)


def read_unprepared(name: str, data: bytes, limits: Limits, number: ToothNumber | None = None) -> Unprepared:
    with unusable_as("unprepared tooth", name):
        tooth = choose_tooth(read_scan(data, limits), number, shipped_jaw_networks, uncut=True).seen
        if tooth.outlines:
            raise Refusal("already_cut", "It has a cavity. Scan a tooth that has not been cut.")
    return Unprepared(tooth, file_version(name, data))


@contextmanager
def unusable_as(role: str, name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise SetupError(f"{name} cannot serve as the {role}. {refusal}") from None


def _mask_outlines(photo: Photo) -> list[Floats]:
    """Nothing, unless the picture has two tones only. The tone at its border is the background."""
    grey = photo.pixels(MASK_SIDE_PX).max(axis=2).astype(np.float32)
    grey = (grey - grey.min()) / max(float(np.ptp(grey)), 1)
    grey = 1 - grey if np.median(np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]]) > 0.5 else grey
    marked = grey > 0.25
    if not marked.any() or np.mean(grey[~marked] < 0.1) < TWO_TONE_SHARE or np.mean(grey[marked] > 0.9) < 0.8:
        return []
    curves = level_curves(blur(grey, 0.8))
    mm_per_px = NOMINAL_CAVITY_MM / overall_axis(curves[:1]).length if curves else 0
    return [resampled(curve, 400) for curve in without_specks(curves, mm_per_px)]

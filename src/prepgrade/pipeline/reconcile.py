"""One tooth from a photo, a scan or both."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from prepgrade.calibration.lens import scale_for, straightened
from prepgrade.domain.arrays import Floats
from prepgrade.domain.labels import Labels
from prepgrade.domain.observation import NOMINAL_CROWN_MM, Observation, PhotoObservation, ScanObservation
from prepgrade.domain.reasons import Reason
from prepgrade.domain.result import Scale
from prepgrade.geometry.outline import mean_width
from prepgrade.geometry.overlay import same_cut
from prepgrade.mesh.crown import GREATEST_WIDTH_MM, LEAST_WIDTH_MM

EXPECTED_CROWN_SHARE = 0.05


@dataclass(frozen=True)
class Reconciled:
    """`photo_to_plan` is the (2, 3) map from the photo's pixels to `tooth`'s millimetres, if the photo shows it."""

    tooth: Observation
    basis: Literal["photo", "scan", "photo and scan"]
    scale: Scale
    doubts: tuple[Reason, ...]
    photo_to_plan: Floats | None = None


def reconcile(
    photo: PhotoObservation | Reason | None,
    scan: ScanObservation | Reason | None,
    labels: Labels,
    reference_crown_mm: float | None,
) -> Reconciled | None:
    """None if neither input shows a preparation. A refused input beside a good one is a doubt."""
    refusals = tuple(branch for branch in (photo, scan) if isinstance(branch, Reason))
    if isinstance(scan, ScanObservation):
        alone = Reconciled(scan, "scan", Scale(scan_mm_per_unit=scan.mm_per_unit), refusals)
        return _with_photo(alone, photo) if isinstance(photo, PhotoObservation) else alone
    if isinstance(photo, PhotoObservation):
        alone = _photo_alone(photo, labels, reference_crown_mm)
        return replace(alone, doubts=refusals + alone.doubts)
    return None


def _with_photo(alone: Reconciled, photo: PhotoObservation) -> Reconciled:
    """Paper 3.6."""
    matrix = same_cut(photo.outlines, photo.silhouette, alone.tooth)
    if matrix is None:
        message = "The photo's outline does not match the scan's, so they may be of two teeth. The scan was measured."
        return replace(alone, doubts=(Reason("photo_scan_mismatch", message),))
    scale = alone.scale.model_copy(
        update={"photo_source": "scan", "mm_per_px": round(float(np.linalg.norm(matrix[:, 0])), 6)}
    )
    return Reconciled(alone.tooth, "photo and scan", scale, (), matrix)


def _photo_alone(photo: PhotoObservation, labels: Labels, reference_crown_mm: float | None) -> Reconciled:
    calibrated = labels.calibration and scale_for(labels.calibration, photo.size_px)
    curves = [photo.silhouette, photo.tips, photo.cusp_centres, *photo.outlines]
    straight = (
        [straightened(curve, labels.calibration, photo.size_px) for curve in curves]
        if labels.calibration and calibrated
        else curves
    )
    width_px = mean_width(straight[0])
    scale = Scale(photo_source="none")
    if known := labels.mm_per_px or calibrated or (reference_crown_mm and reference_crown_mm / width_px):
        source: Any = "given" if labels.mm_per_px else "calibration" if calibrated else "reference"
        scale = Scale(photo_source=source, mm_per_px=round(known, 6))
    mm_per_px = known or NOMINAL_CROWN_MM / width_px
    silhouette, tips, centres, *outlines = (curve * mm_per_px for curve in straight)
    # Over one crown, a lens's bending is as good as a stretch, which is all that the report's picture needs.
    matrix = np.linalg.lstsq(np.column_stack([photo.silhouette, np.ones(len(silhouette))]), silhouette)[0].T
    doubts = _scale_doubts(width_px * mm_per_px, reference_crown_mm, bool(labels.calibration and not calibrated))
    return Reconciled(
        Observation(tuple(outlines), silhouette, tips, centres, photo.doubts), "photo", scale, tuple(doubts), matrix
    )


def _scale_doubts(crown_mm: float, expected_mm: float | None, other_camera: bool) -> Iterator[Reason]:
    measured = f"At the scale given, the crown is {crown_mm:.1f} mm wide"
    if other_camera:
        yield Reason("scale_implausible", "The photo is not the shape of the calibrated camera's. Send it uncropped.")
    elif not LEAST_WIDTH_MM < crown_mm < GREATEST_WIDTH_MM:
        yield Reason("scale_implausible", f"{measured}. Check the millimetres per pixel.")
    elif expected_mm and abs(crown_mm / expected_mm - 1) > EXPECTED_CROWN_SHARE:
        yield Reason(
            "scale_implausible",
            f"{measured}, and should be {expected_mm:.1f}. Check the camera's height and the tooth.",
        )

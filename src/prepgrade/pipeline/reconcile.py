"""One tooth from a photo, a scan or both."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import NOMINAL_CROWN_MM, Observation, PhotoObservation, ScanObservation
from prepgrade.domain.reasons import Reason
from prepgrade.domain.result import Scale
from prepgrade.geometry.crop import transformed
from prepgrade.geometry.outline import mean_width
from prepgrade.geometry.overlay import lay_over
from prepgrade.mesh.crown import GREATEST_WIDTH_MM, LEAST_WIDTH_MM

# A photo's outline lies within about 0.05 mm of its own scan's, and another student's is further off somewhere.
SAME_CUT_MEAN_MM, SAME_CUT_WORST_MM = 0.11, 0.5
SAME_CROWN_SHARE = 0.1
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
    mm_per_px: float | None,
    reference_crown_mm: float | None,
) -> Reconciled | None:
    """None if neither input shows a preparation. A refused input beside a good one is a doubt."""
    refusals = tuple(branch for branch in (photo, scan) if isinstance(branch, Reason))
    if isinstance(scan, ScanObservation):
        alone = Reconciled(scan, "scan", Scale(scan_mm_per_unit=scan.mm_per_unit), refusals)
        return _with_photo(alone, photo) if isinstance(photo, PhotoObservation) else alone
    if isinstance(photo, PhotoObservation):
        alone = _photo_alone(photo, mm_per_px, reference_crown_mm)
        return replace(alone, doubts=refusals + alone.doubts)
    return None


def _with_photo(alone: Reconciled, photo: PhotoObservation) -> Reconciled:
    """Paper 3.6."""
    laid = lay_over(photo.outlines, alone.tooth.outlines)
    mm_per_px = float(np.linalg.norm(laid.matrix[:, 0]))
    crown_error = abs(mean_width(photo.silhouette) * mm_per_px / mean_width(alone.tooth.silhouette) - 1)
    if laid.mean_gap > SAME_CUT_MEAN_MM or laid.worst_gap > SAME_CUT_WORST_MM or crown_error > SAME_CROWN_SHARE:
        message = "The photo's outline does not match the scan's, so they may be of two teeth. The scan was measured."
        return replace(alone, doubts=(Reason("photo_scan_mismatch", message),))
    scale = alone.scale.model_copy(update={"photo_source": "scan", "mm_per_px": round(mm_per_px, 6)})
    return Reconciled(alone.tooth, "photo and scan", scale, (), laid.matrix)


def _photo_alone(photo: PhotoObservation, given: float | None, reference_crown_mm: float | None) -> Reconciled:
    width_px = mean_width(photo.silhouette)
    mm_per_px = given or (reference_crown_mm or NOMINAL_CROWN_MM) / width_px
    scale = Scale(photo_source="none")
    if given or reference_crown_mm:
        scale = Scale(photo_source="given" if given else "reference", mm_per_px=round(mm_per_px, 6))
    doubts: tuple[Reason, ...] = ()
    if not LEAST_WIDTH_MM < width_px * mm_per_px < GREATEST_WIDTH_MM:
        message = (
            f"At the scale given, the crown is {width_px * mm_per_px:.1f} mm wide. Check the millimetres per pixel."
        )
        doubts = (Reason("scale_implausible", message),)
    elif reference_crown_mm and abs(width_px * mm_per_px / reference_crown_mm - 1) > EXPECTED_CROWN_SHARE:
        sizes = f"the crown is {width_px * mm_per_px:.1f} mm wide, and should be {reference_crown_mm:.1f}"
        doubts = (
            Reason("scale_implausible", f"At the scale given, {sizes}. Check the camera's height and the tooth."),
        )
    matrix = np.eye(2, 3) * mm_per_px
    silhouette, tips, centres, *outlines = (
        transformed(points, matrix) for points in (photo.silhouette, photo.tips, photo.cusp_centres, *photo.outlines)
    )
    return Reconciled(
        Observation(tuple(outlines), silhouette, tips, centres, photo.doubts), "photo", scale, doubts, matrix
    )

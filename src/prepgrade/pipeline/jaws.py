"""The tooth to be graded, where a scan holds a whole jaw or much of one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from prepgrade.arch.locate import GREATEST_JAW_MM, principal_sizes
from prepgrade.arch.segment import Segmented, segment_arch
from prepgrade.domain.observation import ScanObservation
from prepgrade.domain.pose import Pose
from prepgrade.domain.reasons import Reason, Refusal
from prepgrade.domain.result import Version
from prepgrade.domain.scan import MM_PER_UNIT, Scan
from prepgrade.domain.tooth_number import ToothNumber
from prepgrade.geometry.outline import area
from prepgrade.inference.networks import Networks
from prepgrade.mesh.observe import observe_scan, observe_tooth

LEAST_JAW_MM = 40.0  # a shorter row of teeth needs no numbering to find its cut
JAW_FLATNESS = 0.36  # least size over greatest, which no lone tooth is under
MANY_TEETH = 6
CLEAR_CUT_MM2, DOUBTFUL_CUT_MM2 = 3.0, 7.0
FIRST_PREMOLAR = 4


@dataclass(frozen=True)
class Chosen:
    """`model` is set if the tooth was taken from a jaw, and `fdi` if its number there is sure."""

    seen: ScanObservation
    fdi: int | None = None
    model: Version | None = None


def choose_tooth(
    scan: Scan, wanted: ToothNumber | None, networks: Callable[[], Networks], uncut: bool = False
) -> Chosen:
    """The wanted tooth, or else the one prepared tooth. With `uncut`, it need have no cavity."""
    arch, fdi = None, int(str(wanted)) if wanted else None
    if _may_be_a_jaw(scan):
        with suppress(Refusal):
            arch = segment_arch(scan, used := networks())
    if arch:
        try:
            fdi, seen = _in_jaw(arch, fdi, uncut)
            return Chosen(seen, None if arch.is_doubtful(fdi) else fdi, used.version)
        except Refusal as refusal:
            if len(arch.confidence) >= MANY_TEETH or refusal.reason.code != "no_cavity":
                raise
    return Chosen(observe_tooth(scan) if uncut else observe_scan(scan))


def _may_be_a_jaw(scan: Scan) -> bool:
    longest, _, least = principal_sizes(scan)
    units = MM_PER_UNIT if least < JAW_FLATNESS * longest else MM_PER_UNIT[:1]
    return any(LEAST_JAW_MM < longest * unit < GREATEST_JAW_MM for unit in units)


def _in_jaw(arch: Segmented, wanted: int | None, uncut: bool) -> tuple[int, ScanObservation]:
    if wanted and (seen := _observed(arch, wanted)) and (uncut or _is_cut(seen)):
        return wanted, _with_doubt(seen, wanted) if arch.is_doubtful(wanted) and not uncut else seen
    if uncut:
        raise Refusal("tooth_not_found", "It is a jaw, so give the number of a molar or premolar that it holds.")
    back_teeth = {fdi: _observed(arch, fdi) for fdi in arch.confidence if fdi % 10 >= FIRST_PREMOLAR}
    cut = {fdi: seen for fdi, seen in back_teeth.items() if seen and _is_cut(seen)}
    cut = {fdi: seen for fdi, seen in cut.items() if not seen.doubts} or cut
    listed = f"The prepared teeth in the jaw are: {', '.join(map(str, cut))}."
    if not cut:
        raise Refusal("no_cavity", "No molar or premolar in the jaw has a Class I cavity. Check that this is the scan.")
    if len(cut) == 1:
        ((fdi, seen),) = cut.items()
        if wanted is None or arch.is_doubtful(fdi):
            return fdi, _with_doubt(seen, fdi) if wanted else seen
    if wanted is None:
        raise Refusal("several_preparations", f"{listed} Which is to be graded? Give its number as the tooth.")
    cause = "has no cavity" if wanted in arch.confidence else "is not in this scan"
    raise Refusal("other_tooth", f"Tooth {wanted} {cause}. {listed} Check the tooth's number.")


def _is_cut(seen: ScanObservation) -> bool:
    return sum(map(area, seen.outlines)) > (DOUBTFUL_CUT_MM2 if seen.doubts else CLEAR_CUT_MM2)


def _with_doubt(seen: ScanObservation, fdi: int) -> ScanObservation:
    doubt = Reason("number_doubtful", f"The tooth that was measured is probably {fdi}. Check that it is the right one.")
    return replace(seen, doubts=(*seen.doubts, doubt))


def _observed(arch: Segmented, fdi: int) -> ScanObservation | None:
    try:
        return observe_tooth(cropped(arch, fdi)) if fdi in arch.confidence else None
    except Refusal:
        return None


def cropped(arch: Segmented, fdi: int) -> Scan:
    """Its own faces, and any others well within it, such as a deep cavity's that were taken for gum."""
    scan, own = arch.scan, arch.face_fdi == fdi
    corners = scan.vertices[scan.faces[:, 0]] * arch.mm_per_unit
    plan = Pose.facing(corners[own].mean(axis=0), arch.up).to_plan(corners)
    hull = cv2.convexHull(plan[own, :2].astype(np.float32))[:, 0]
    near = np.flatnonzero((np.abs(plan[:, :2]) < 8).all(axis=1) & (plan[:, 2] > plan[own, 2].min()) & ~own)
    own[near] = [cv2.pointPolygonTest(hull, point, True) > 1 for point in plan[near, :2].tolist()]
    used, faces = np.unique(scan.faces[own], return_inverse=True)
    return Scan(scan.vertices[used], faces.reshape(-1, 3))

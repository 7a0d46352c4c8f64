"""From what the two branches saw to a result."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import cv2

from prepgrade.domain.arrays import Floats
from prepgrade.domain.labels import Labels
from prepgrade.domain.observation import PhotoObservation
from prepgrade.domain.reasons import Reason
from prepgrade.domain.result import Measurements, Result, Uncertainty, Version, Versions
from prepgrade.domain.tooth_number import parse_tooth
from prepgrade.examination.examine import Examination, examine
from prepgrade.geometry.crop import transformed
from prepgrade.pipeline.branches import PhotoBranch, ScanBranch
from prepgrade.pipeline.reconcile import reconcile
from prepgrade.pipeline.standard import Standard
from prepgrade.report.subject import Subject
from prepgrade.scoring import criteria
from prepgrade.scoring.advice import components
from prepgrade.scoring.cqs import cqs, subscores
from prepgrade.scoring.rubric import Rubric
from prepgrade.scoring.uncertainty import photo_uncertainty

VERSION = version("prepgrade")


def assess(
    name: str, labels: Labels, photo: PhotoBranch | None, scan: ScanBranch | None, standard: Standard
) -> Subject:
    rubric, unprepared = standard.rubric, standard.unprepared
    seen_photo, seen_scan = photo.seen if photo else None, scan.seen if scan else None
    in_jaw, slips = parse_tooth(str(scan.tooth)) if scan and scan.tooth else None, []
    if in_jaw and labels.tooth not in (None, in_jaw):
        slips = [Reason("other_tooth", f"Tooth {in_jaw} of the jaw was measured, not {labels.tooth}. Grade it again.")]
    labels = replace(labels, tooth=labels.tooth or in_jaw)
    versions = Versions(
        prepgrade=VERSION,
        jaw_model=scan.model if scan else None,
        photo=photo.file if photo else None,
        scan=scan.file if scan else None,
        model=photo.model if photo else None,
        unprepared=unprepared.version if unprepared else None,
        rubric=rubric.version,
    )
    one = reconcile(seen_photo, seen_scan, labels, standard.crown_mm)
    if one is None:
        reasons = [seen for seen in (seen_photo, seen_scan) if isinstance(seen, Reason)]
        return Subject(Result(**_identity(name, labels), status="refused", reasons=reasons, versions=versions), rubric)
    found = examine(
        one.tooth,
        standard.references,
        rubric.method,
        to_scale=one.scale.photo_source != "none",
        unprepared=unprepared.tooth if unprepared else None,
        number=labels.tooth,
    )
    reference = Version(name=found.likeness.reference.name, sha256=found.likeness.reference.version)
    shown = seen_photo if isinstance(seen_photo, PhotoObservation) else None
    uncertainty = photo_uncertainty(found, shown.margin_error_mm, rubric) if shown and one.basis == "photo" else None
    result = Result(
        **_identity(name, labels),
        **_marks(found, rubric, [*slips, *one.doubts, *found.doubts], uncertainty),
        basis=one.basis,
        practice_estimate=one.basis == "photo" and not (photo and photo.evaluated),
        uncertainty=uncertainty,
        measurements=_with_photo_places(found, one.photo_to_plan),
        comparison=found.comparison,
        sides=found.sides,
        scale=one.scale,
        versions=versions.model_copy(update={"reference": reference}),
    )
    return Subject(result, rubric, found, shown, one.photo_to_plan)


def held(subject: Subject, doubts: Sequence[Reason]) -> Subject:
    """The same case, sent to review for these further reasons."""
    if not doubts or subject.result.status == "refused":
        return subject
    changes = _standing([*subject.result.reasons, *doubts], None, "")
    return replace(subject, result=subject.result.model_copy(update=changes))


def refused(name: str, labels: Labels, reason: Reason, rubric: Rubric) -> Subject:
    versions = Versions(prepgrade=VERSION, rubric=rubric.version)
    return Subject(Result(**_identity(name, labels), status="refused", reasons=[reason], versions=versions), rubric)


def _identity(name: str, labels: Labels) -> dict[str, Any]:
    tooth = str(labels.tooth) if labels.tooth else None
    return {"case": name, "student": labels.student, "exercise": labels.exercise, "tooth": tooth}


def _marks(found: Examination, rubric: Rubric, doubts: list[Reason], uncertainty: Uncertainty | None) -> dict[str, Any]:
    scores = subscores(found.measurements, rubric)
    score, verdicts = cqs(scores, rubric), criteria.verdicts(found, rubric)
    grade, why = criteria.capped(score, verdicts, rubric)
    if score > rubric.grade.critical_cap:
        doubts = doubts + criteria.close_calls(verdicts, rubric, uncertainty)
    marks = {"cqs": score, "subscores": scores, "components": components(found, scores, rubric), "criteria": verdicts}
    return marks | _standing(doubts, grade, why)


def _standing(doubts: list[Reason], grade: float | None, why: str) -> dict[str, Any]:
    if doubts:
        grade, why = None, "There is no grade until an instructor has looked."
    return {"status": "needs_review" if doubts else "graded", "reasons": doubts, "grade": grade, "grade_reason": why}


def _with_photo_places(found: Examination, photo_to_plan: Floats | None) -> Measurements:
    if photo_to_plan is None:
        return found.measurements
    places = transformed(found.cusps, cv2.invertAffineTransform(photo_to_plan)).round(1).tolist()
    cusps = zip(found.measurements.cusps, places, strict=True)
    placed = [cusp.model_copy(update={"photo_px": tuple(place)}) for cusp, place in cusps]
    return found.measurements.model_copy(update={"cusps": placed})

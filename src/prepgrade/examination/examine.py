"""Every measurement of one preparation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import Observation, ScanObservation
from prepgrade.domain.reasons import Reason
from prepgrade.domain.reference import Reference
from prepgrade.domain.result import Comparison, Cusp, Measurements, OutlineMeasurements, Sides
from prepgrade.domain.tooth_number import ToothNumber
from prepgrade.examination import floor, walls
from prepgrade.examination.companion import Companion
from prepgrade.examination.cut import Cut, Method, cut_in_plan, with_depth, with_groove_offset
from prepgrade.examination.deviation import Deviation, removed_mm3
from prepgrade.examination.likeness import Likeness, closest_reference
from prepgrade.examination.sides import cusp_names, oriented
from prepgrade.examination.textbook import textbook_references
from prepgrade.geometry.cusp_pairs import cusp_pairs
from prepgrade.geometry.outline import LongAxis, area, mean_width, overall_axis
from prepgrade.mesh.registration import register

LEAST_ELONGATION = 1.25
PREMOLAR_WIDTH_MM = 9.8


@dataclass(frozen=True)
class Examination:
    """A preparation in millimetres, or in the millimetres of an 11 mm crown where it is not `to_scale`."""

    tooth: Observation
    to_scale: bool
    axis: LongAxis
    sides: Sides
    cuts: list[Cut]
    cusps: Floats
    pairs: list[tuple[int, int]]
    likeness: Likeness
    doubts: tuple[Reason, ...]
    measurements: Measurements
    deviation: Deviation | None = None
    comparison: Comparison | None = None


def examine(
    tooth: Observation,
    references: Sequence[Reference],
    method: Method,
    *,
    to_scale: bool = True,
    unprepared: ScanObservation | None = None,
    number: ToothNumber | None = None,
) -> Examination:
    """With no references, the textbook outlines serve."""
    references = references or textbook_references(len(tooth.tips))
    likeness = closest_reference(tooth.outlines, mean_width(tooth.silhouette), references)
    master, master_doubts = _companion(likeness.reference.scan, tooth, "master")
    uncut, uncut_doubts = _companion(unprepared, tooth, "unprepared tooth")
    intact = uncut or master
    axis, sides = oriented(
        overall_axis(tooth.outlines), intact.tips if intact else tooth.tips, tooth.silhouette, number
    )
    cuts = _cuts(tooth, axis, master, uncut, method)
    cusps = tooth.tips if method.cusp_position == "tip" else tooth.cusp_centres
    pairs = cusp_pairs(cusps, axis)
    figures = _overall(cuts, axis) | _against_cusps(cuts, cusps, pairs, axis, sides) | _against_reference(likeness)
    if isinstance(tooth, ScanObservation):
        figures["marginal_ridge_mm"] = walls.marginal_ridges(tooth.outlines, tooth.silhouette, axis, tooth.walls)
        figures["depth_datum"] = "margin" if method.datum == "groove" and not uncut else method.datum
        figures["removed_mm3"] = removed_mm3(uncut) if uncut else None
    figures["outlines"] = [
        OutlineMeasurements(**_known(cut.figures, to_scale), shape_similarity_pct=similarity)
        for cut, similarity in zip(cuts, likeness.similarities_pct, strict=True)
    ]
    figures["cusps"] = [Cusp(**_known(cusp, to_scale)) for cusp in figures["cusps"]]
    doubts = (*tooth.doubts, *master_doubts, *uncut_doubts, *_doubts(tooth, axis, pairs, likeness, number))
    measurements = Measurements(**_known(figures, to_scale))
    found = Examination(tooth, to_scale, axis, sides, cuts, cusps, pairs, likeness, doubts, measurements)
    if master is None:
        return found
    deviation = Deviation(master)
    placed = replace(likeness, overlay=master.outlines)
    return replace(found, likeness=placed, deviation=deviation, comparison=deviation.summary(method.tolerance_mm))


def _companion(other: ScanObservation | None, tooth: Observation, role: str) -> tuple[Companion | None, list[Reason]]:
    if other is None or not isinstance(tooth, ScanObservation):
        return None, []
    registration = register(other, tooth)
    if registration.same_type:
        return Companion(other, tooth, registration), []
    message = (
        f"The uncut surface does not fit the {role}'s, so this seems to be another type of tooth. Check the files."
    )
    return None, [Reason("different_tooth", message)]


def _cuts(
    tooth: Observation, axis: LongAxis, master: Companion | None, uncut: Companion | None, method: Method
) -> list[Cut]:
    cuts = [cut_in_plan(outline, axis.direction) for outline in tooth.outlines]
    if not isinstance(tooth, ScanObservation):
        return cuts
    relief = tooth.relief.with_heights(tooth.relief.smoothed(floor.NOISE_SMOOTHING_MM))
    uncut_relief = uncut.relief if uncut else None
    cuts = [with_depth(cut, relief, wall, uncut_relief, method) for cut, wall in zip(cuts, tooth.walls, strict=True)]
    if uncut:
        return [with_groove_offset(cut, floor.central_groove(uncut.relief, cut.axis)) for cut in cuts]
    if master and len(cuts) == len(master.outlines) == 1:
        return [with_groove_offset(cuts[0], cut_in_plan(master.outlines[0], axis.direction).centre_line)]
    return cuts


def _overall(cuts: list[Cut], axis: LongAxis) -> dict[str, Any]:
    """Of several outlines: the extremes of the extremes, the total area, and otherwise the mean by area."""
    if len(cuts) == 1:
        return dict(cuts[0].figures)
    extremes: dict[str, Any] = {"least_depth_mm": min, "greatest_depth_mm": max, "undercut_mm": max, "area_mm2": sum}
    figures: dict[str, Any] = {}
    for field in cuts[0].figures:
        measured = [cut for cut in cuts if cut.figures[field] is not None]
        values, weights = [cut.figures[field] for cut in measured], [area(cut.outline) for cut in measured]
        if values:
            figures[field] = extremes[field](values) if field in extremes else np.average(values, 0, weights).tolist()
    in_order = sorted(cuts[:2], key=lambda cut: float(axis.share(cut.axis.centre)))
    widths = [np.mean(cut.figures["isthmus_mm"]) for cut in in_order]
    return figures | {"length_mm": axis.length, "isthmus_mm": widths, "depth_thirds_mm": None}


def _against_cusps(
    cuts: list[Cut], cusps: Floats, pairs: list[tuple[int, int]], axis: LongAxis, sides: Sides
) -> dict[str, Any]:
    framed = axis.to_frame(cusps)
    places = zip(framed.tolist(), cusp_names(framed, sides), strict=True)
    figures: dict[str, Any] = {"cusps": [{"along_mm": x, "across_mm": y, "name": name} for (x, y), name in places]}
    if pairs:
        distances = [float(np.linalg.norm(cusps[first] - cusps[second])) for first, second in pairs]
        halves = [half for cut in cuts for half in cut.halves]
        figures["intercuspal_mm"] = distances
        figures["ratio"] = np.mean([half.width for half in halves[:4]]) / np.mean(distances)
        figures["worst_ratio"] = max(half.full_width for half in halves) / np.mean(distances)
    return figures


def _against_reference(likeness: Likeness) -> dict[str, Any]:
    return {
        "shape_similarity_pct": likeness.similarity_pct,
        "length_to_reference": likeness.length_ratio,
        "area_to_reference": likeness.area_ratio,
    }


def _known(figures: dict[str, Any], to_scale: bool) -> dict[str, Any]:
    return {field: value for field, value in figures.items() if to_scale or "_mm" not in field}


def _doubts(
    tooth: Observation, axis: LongAxis, pairs: list[tuple[int, int]], likeness: Likeness, number: ToothNumber | None
) -> Iterator[Reason]:
    crown = overall_axis([tooth.silhouette])
    long_across = crown.elongation > 1.1 and abs(crown.direction @ axis.across) > 0.7
    premolar_like = mean_width(tooth.silhouette) < PREMOLAR_WIDTH_MM or (
        long_across and not isinstance(tooth, ScanObservation)
    )
    if len(pairs) < (1 if len(tooth.tips) == 2 and premolar_like else 2):
        yield Reason("cusps_unclear", "Not enough cusps were found on each side of the cavity. Check the cusp pairs.")
    elif axis.elongation < LEAST_ELONGATION:
        yield Reason("no_long_axis", "The outline is nearly round, so its isthmus and thirds are uncertain.")
    count, wanted = len(tooth.outlines), len(likeness.reference.outlines)
    if count != wanted:
        message = (
            f"The tooth has {count} separate outline(s) and the reference has {wanted}, so shapes cannot be paired."
        )
        yield Reason("outline_count", message)
    elif count > 1 and likeness.reference.built_in and not (number and number.is_upper):
        message = "The tooth has two outlines, which is right only on an upper molar. Give --tooth or a reference."
        yield Reason("outline_count", message)

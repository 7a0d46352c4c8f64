"""An examiner's criteria, each judged at its worst place, and the grade that they allow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from prepgrade.domain.reasons import Reason
from prepgrade.domain.result import Level, Uncertainty, Verdict
from prepgrade.examination.examine import Examination
from prepgrade.scoring.advice import named_thirds, sentence
from prepgrade.scoring.cqs import nearest_in
from prepgrade.scoring.rubric import Bands, CriterionName, Rubric

SEVERITY: tuple[Level, ...] = ("ideal", "acceptable", "substandard", "critical")
Readings = Sequence[tuple[str, float | None]]


@dataclass(frozen=True)
class Criterion:
    """`read` gives each place's name and value. `low` and `high` are a fault's code and the advice for it.

    A scanned value within `uncertainty` of a critical limit is too close to call.
    """

    title: str
    read: Callable[[Examination], Readings]
    states: str
    needs: str
    high: tuple[str, str]
    low: tuple[str, str] | None = None
    uncertainty: float = 0.0


def _whole(field: str) -> Callable[[Examination], Readings]:
    return lambda found: [("", getattr(found.measurements, field))]


def _each_outline(field: str) -> Callable[[Examination], Readings]:
    return lambda found: [("", getattr(outline, field)) for outline in found.measurements.outlines]


def _ridges(found: Examination) -> Readings:
    return list(zip(found.sides.ends, found.measurements.marginal_ridge_mm or [], strict=False))


def _extra_outlines(found: Examination) -> Readings:
    return [("", len(found.cuts) - len(found.likeness.reference.outlines))]


CRITERIA: dict[CriterionName, Criterion] = {
    "depth": Criterion(
        "Depth", named_thirds, "{place} is {value:.2f} mm deep", "a scan",
        ("too_deep", "That is too deep, and risks the pulp."),
        ("too_shallow", "That is too shallow to hold a filling."),
        uncertainty=0.02,
    ),
    "isthmus": Criterion(
        "Isthmus", _whole("worst_ratio"), "the wider isthmus is {value:.0%} of the distance between the cusps", "cusps",
        ("too_wide", "That is too wide, and weakens the cusps."),
        ("too_narrow", "That is too narrow to fill well."),
        uncertainty=0.004,
    ),
    "marginal_ridge": Criterion(
        "Marginal ridge", _ridges, "the {place} marginal ridge is {value:.2f} mm wide", "a scan",
        ("thick_ridge", "The cut stops short of the pit there."),
        ("thin_ridge", "That is too thin: stop sooner, and lean the bur toward the ridge."),
        uncertainty=0.02,
    ),
    "length": Criterion(
        "Length", _whole("length_to_reference"), "the outline is {value:.0%} as long as the reference",
        "a reference that shows the crown",
        ("too_long", "That is too long: stop at the pits."),
        ("too_short", "That is too short: carry the cut to both pits."),
    ),
    "area": Criterion(
        "Area", _whole("area_to_reference"), "the outline has {value:.0%} of the reference's area",
        "a reference that shows the crown",
        ("too_large", "That removes too much sound tooth."),
        ("too_small", "That leaves grooves uncut."),
    ),
    "wall_divergence": Criterion(
        "Walls", _each_outline("wall_divergence_deg"), "the long walls diverge by {value:.0f}°",
        "a scan with walls over 0.6 mm high",
        ("flared_wall", "The walls are flared: keep the bur upright."),
        ("converging_wall", "The walls lean in too far."),
    ),
    "undercut": Criterion(
        "Undercut", _whole("undercut_mm"), "the wall runs {value:.2f} mm under its margin", "a scan",
        ("undercut", "That undercut leaves enamel unsupported: do not tip the bur."),
    ),
    "floor_roughness": Criterion(
        "Floor finish", _each_outline("floor_roughness_mm"), "the floor rises and falls by {value:.2f} mm", "a scan",
        ("rough_floor", "The floor is rough: finish it with one light, steady pass."),
    ),
    "floor_tilt": Criterion(
        "Floor tilt", _each_outline("floor_tilt_deg"), "the floor slopes by {value:.0f}° from end to end", "a scan",
        ("tilted_floor", "Keep it parallel to the cusp tips."),
    ),
    "outline_roughness": Criterion(
        "Outline finish", _each_outline("outline_roughness_mm"), "the margin wavers by {value:.2f} mm",
        "a scan, or a photo with a scale",
        ("ragged_outline", "The margin is ragged: blend it into smooth curves."),
    ),
    "groove_offset": Criterion(
        "Groove", _each_outline("groove_offset_mm"), "the cut runs {value:.2f} mm from the central groove",
        "a scan, and a scanned master or unprepared tooth",
        ("off_groove", "Let the groove lead the bur."),
    ),
    "outline_count": Criterion(
        "Outlines", _extra_outlines, "the tooth has {value:+.0f} outlines against the reference", "an outline",
        ("two_outlines", "Join the two outlines along the groove."),
        ("joined_outlines", "Keep the ridge between the two outlines."),
    ),
}  # fmt: skip


def verdicts(found: Examination, rubric: Rubric) -> list[Verdict]:
    return [_verdict(name, found, rubric.criteria[name]) for name in CRITERIA if name in rubric.criteria]


def _verdict(name: CriterionName, found: Examination, bands: Bands) -> Verdict:
    criterion = CRITERIA[name]
    readings = [(place, value) for place, value in criterion.read(found) if value is not None]
    if not readings:
        return Verdict(criterion=name, title=criterion.title, level="not assessed", message=f"Needs {criterion.needs}.")

    def badness(reading: tuple[str, float]) -> tuple[int, float, float]:
        value = reading[1]
        to_edge = min(abs(value - edge) for edge in bands.ideal)
        return SEVERITY.index(bands.level(value)), abs(value - nearest_in(bands.ideal, value)), -to_edge

    place, value = max(readings, key=badness)
    level, message, fault = bands.level(value), sentence(_stated(name, place, value)), None
    if level in ("substandard", "critical"):
        fault, advice = criterion.low if criterion.low and value < bands.ideal[0] else criterion.high
        message = f"{message} {advice}"
    return Verdict(criterion=name, title=criterion.title, level=level, value=value, fault=fault, message=message)


def _stated(name: CriterionName, place: str, value: float) -> str:
    at_zero = {
        "marginal_ridge": f"the {place} marginal ridge is broken",
        "undercut": "no wall runs under its margin",
        "outline_count": "the tooth has as many outlines as the reference",
    }
    if name == "wall_divergence" and value < 0:
        return f"the long walls converge by {-value:.0f}°"
    return at_zero[name] if value == 0 and name in at_zero else CRITERIA[name].states.format(place=place, value=value)


def capped(cqs: float, judged: Sequence[Verdict], rubric: Rubric) -> tuple[float, str]:
    """The grade, and the reason for it."""
    critical = [verdict.message for verdict in judged if verdict.level == "critical"]
    if not critical:
        return cqs, "No critical error was found, so the grade is the CQS."
    cap = rubric.grade.critical_cap
    return min(cqs, cap), f"A critical error caps the grade at {cap:g}. {' '.join(critical)}"


def close_calls(judged: Sequence[Verdict], rubric: Rubric, photo: Uncertainty | None) -> list[Reason]:
    """Where measuring error alone could decide between a capped grade and a full one."""
    of_photo = (
        {"isthmus": photo.ratio, "length": photo.length_to_reference, "area": photo.area_to_reference} if photo else {}
    )
    verdict_on, certain, close = {verdict.criterion: verdict for verdict in judged}, False, []
    for name, bands in rubric.criteria.items():
        if (value := verdict_on[name].value) is not None:
            error = of_photo.get(name) or CRITERIA[name].uncertainty
            lowest = max(value - error, 0) if value >= 0 else value - error
            critical = [bands.level(edge) == "critical" for edge in (lowest, value + error)]
            certain |= all(critical)
            close += [verdict_on[name].message.split(". ")[0].rstrip(".")] * any(critical)
    advice = "That is within measuring error of a critical limit, so an instructor should decide."
    return [] if certain else [Reason("close_call", f"{statement}. {advice}") for statement in close]

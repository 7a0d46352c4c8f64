"""What each term of the score cost, and what to do about it, in plain words."""

import numpy as np

from prepgrade.domain.result import Component, Subscores
from prepgrade.examination.examine import Examination
from prepgrade.geometry.outline import distances_to
from prepgrade.scoring.cqs import nearest_in, points_on_offer
from prepgrade.scoring.rubric import Rubric

NOTICEABLE_MM = 0.05
STRAY_MM = 0.25


def components(found: Examination, scores: Subscores, rubric: Rubric) -> list[Component]:
    advisers = {"shape": _shape, "depth": _depth, "ratio": _ratio, "smoothness": _smoothness}
    return [
        Component(
            name=name, points=points, cost=points * (1 - getattr(scores, name)), advice=advisers[name](found, rubric)
        )
        for name, points in points_on_offer(scores, rubric).items()
    ]


def named_thirds(found: Examination) -> list[tuple[str, float]]:
    """Each third's name, as in "the middle third", and its depth."""
    left, right = found.sides.ends
    owners = [""] if len(found.cuts) == 1 else [" of the larger outline"] + [" of a smaller outline"] * len(found.cuts)
    return [
        (f"the {name} third{owner}", depth)
        for outline, owner in zip(found.measurements.outlines, owners, strict=False)
        for name, depth in zip((left, "middle", right), outline.depth_thirds_mm or [], strict=False)
    ]


def sentence(text: str) -> str:
    return text[0].upper() + text[1:] + "."


def _shape(found: Examination, rubric: Rubric) -> str:
    """Names the place where the two outlines are furthest apart."""
    own, overlay = [cut.outline[::4] for cut in found.cuts], [curve[::4] for curve in found.likeness.overlay]
    beyond = np.min([distances_to(np.vstack(own), curve) for curve in overlay], axis=0)
    short = np.min([distances_to(np.vstack(overlay), curve) for curve in own], axis=0)
    match = f"The outline matches the reference's shape to {found.likeness.similarity_pct:.0f}%."
    if max(beyond.max(), short.max()) < STRAY_MM:
        return f"{match} Keep to this form."
    overcut = beyond.max() > short.max()
    place = np.vstack(own)[beyond.argmax()] if overcut else np.vstack(overlay)[short.argmax()]
    by = f" by {max(beyond.max(), short.max()):.1f} mm" if found.to_scale else ""
    if overcut:
        return f"{match} It runs past it{by} {_place_name(found, place)}: stay in the groove there."
    return f"{match} It stops short of it{by} {_place_name(found, place)}: follow the groove further there."


def _place_name(found: Examination, point: np.ndarray) -> str:
    share, sides = float(found.axis.share(point)), found.sides
    if not 0.08 < share < 0.92:
        return f"at the {sides.ends[share > 0.5]} end"
    third = (sides.ends[0], "middle", sides.ends[1])[int(3 * share)]
    return f"on the {sides.walls[bool(found.axis.to_frame(point)[1] > 0)]} wall of the {third} third"


def _depth(found: Examination, rubric: Rubric) -> str:
    low, high = band = rubric.depth.band_mm
    errors = [(name, depth - nearest_in(band, depth)) for name, depth in named_thirds(found)]
    faults = [
        f"{name} is {abs(error):.1f} mm too {'deep' if error > 0 else 'shallow'}"
        for name, error in errors
        if abs(error) >= NOTICEABLE_MM
    ]
    mean = f"The mean depth is {found.measurements.depth_mm:.2f} mm, and the aim is {low:g} to {high:g} mm."
    return (
        f"{mean} {sentence('; '.join(faults))} Gauge the depth against the bur's head as you cut." if faults else mean
    )


def _ratio(found: Examination, rubric: Rubric) -> str:
    measured = found.measurements
    ratio = measured.ratio or 0
    error = ratio - nearest_in(rubric.ratio.band, ratio)
    state = f"The isthmus is {ratio:.0%} of the distance between the cusps"
    if error == 0:
        return f"{state}, which is right."
    aim = f"{'at most' if error > 0 else 'at least'} {ratio - error:.0%}"
    amount = abs(error) * float(np.mean(measured.intercuspal_mm or 0))
    by = f"{amount:.1f} mm " if amount >= NOTICEABLE_MM else ""
    if error > 0:
        return f"{state}, and the aim is {aim}: it is {by}too wide. Make one pass, and do not sweep the bur sideways."
    return f"{state}, and the aim is {aim}: it is {by}too narrow. Widen it evenly on both walls."


def _smoothness(found: Examination, rubric: Rubric) -> str:
    thirds = sorted(named_thirds(found), key=lambda third: third[1])
    (shallowest, least), (deepest, most) = thirds[0], thirds[-1]
    if most - least < 2 * NOTICEABLE_MM:
        return "The floor is level from end to end."
    step = sentence(f"{deepest} is {most - least:.1f} mm deeper than {shallowest}")
    return f"{step} Hold the bur at one depth as you move along the groove."

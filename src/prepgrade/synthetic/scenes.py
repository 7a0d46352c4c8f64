"""The mix of scenes that the networks are trained on."""

from collections.abc import Sequence

from numpy.random import Generator

from prepgrade.synthetic.cavity import cut_cavity, random_plan
from prepgrade.synthetic.crown import Crown, procedural_crown, warped_crown
from prepgrade.synthetic.noise import log_uniform
from prepgrade.synthetic.photo import Scene

REAL_SHARE = 0.5


def random_crown(rng: Generator, real: Sequence[Crown]) -> Crown:
    if real and rng.random() < REAL_SHARE:
        return warped_crown(rng, real[int(rng.integers(len(real)))])
    crown = procedural_crown(rng, 2 if rng.random() < 0.08 else None)
    return warped_crown(rng, crown) if rng.random() < 0.7 else crown


def close_scene(rng: Generator, crown: Crown, others: Sequence[Crown]) -> Scene:
    """A crown that fills the frame. Over a fifth have no cavity, and most of those look as if they might."""
    kind = rng.choice(["prepared", "uncut", "natural", "filled"], p=[0.78, 0.09, 0.1, 0.03])
    return Scene(
        crown,
        cut_cavity(rng, crown, random_plan(rng)) if kind in ("prepared", "filled") else None,
        _neighbours(rng, others, 0.3, 2),
        turn_deg=rng.uniform(0, 360),
        tilt_deg=min(abs(rng.normal(0, 6)), 15),
        natural=kind == "natural" or (kind == "filled" and rng.random() < 0.7),
        filled=kind == "filled",
    )


def wide_scene(rng: Generator, crown: Crown, others: Sequence[Crown], side_px: int) -> Scene:
    """A whole photo, in which the tooth may be small, off centre or missing."""
    field_mm = log_uniform(rng, 12, 90)
    x, y = rng.normal(0, 0.12 * (field_mm - 8), 2)
    natural = rng.random() < 0.15
    return Scene(
        crown if rng.random() > 0.1 else None,
        cut_cavity(rng, crown, random_plan(rng)) if not natural and rng.random() < 0.75 else None,
        _neighbours(rng, others, 0.45, 5),
        field_mm,
        side_px,
        (x, y),
        turn_deg=rng.uniform(0, 360),
        tilt_deg=min(abs(rng.normal(0, 6)), 15),
        natural=natural,
        on_paper=rng.random() < 0.35,  # the hardest backdrop to tell from a tooth
        gloved=rng.random() < 0.15,
    )


def _neighbours(rng: Generator, others: Sequence[Crown], chance: float, most: int) -> list[Crown]:
    count = min(int(rng.integers(1, most + 2)), most) if rng.random() < chance else 0
    return [others[index] for index in rng.integers(len(others), size=count)]

"""Where a generated jaw's teeth stand: its curve, crowding, gaps and missing teeth. Anterior is +y, occlusal +z."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from prepgrade.domain.arch import typical_width_mm
from prepgrade.domain.arrays import Floats
from prepgrade.synthetic.tooth_forms import ToothForm

ALONG_MM = np.arange(0, 90, 0.25)


@dataclass(frozen=True)
class SetTooth:
    """The rows of `axes` are its distal, buccal and occlusal directions. `stretch` scales its form along them."""

    fdi: int
    form: ToothForm
    top_mm: Floats
    axes: Floats
    stretch: Floats
    sunk_mm: float


@dataclass(frozen=True)
class Dentition:
    """`ridge_mm` runs under the teeth from end to end of the jaw, at the height of the biting surfaces."""

    upper: bool
    teeth: list[SetTooth]
    ridge_mm: Floats


def random_dentition(rng: Generator, forms: Sequence[ToothForm], upper: bool, regular: bool = False) -> Dentition:
    """A `regular` one has fourteen straight teeth, as a typodont has."""
    size, disorder = rng.uniform(0.93, 1.08), 0.2 if regular else rng.uniform(0.3, 1.5)
    turn_deg, bend_mm, spee = rng.uniform(72, 88), rng.uniform(17, 29) + 3 * upper, rng.uniform(0, 1.2e-3)
    spacing = 0.0 if regular else rng.choice([0, 0, -0.5, 0.9]) * rng.random()
    torque_deg = rng.uniform(-12, 20) * min(disorder, 1)
    last = 7 if regular else rng.choice([6, 7, 8], p=[0.1, 0.7, 0.2])
    teeth, halves = [], []
    for side in (-1, 1):
        heading = np.radians(turn_deg + rng.normal(0, 2)) * np.tanh(ALONG_MM / (bend_mm + rng.normal(0, 1)))
        distal = np.column_stack([side * np.cos(heading), -np.sin(heading), 0 * heading])
        curve = np.cumsum(distal, axis=0) * ALONG_MM[1]
        curve[:, 2] = spee * (-0.8 if upper else 1) * (ALONG_MM - 22) ** 2
        quadrant, reached = (2 if side > 0 else 1) if upper else (4 if side > 0 else 3), 0.0
        for position, is_there in _positions(rng, last, regular):
            width = typical_width_mm(10 * quadrant + position) * size * rng.normal(1, 0.035)
            room = 0.97 * width + spacing * (position < 5) if is_there else width * rng.uniform(0.4, 1)
            at, reached = round((reached + room / 2) / ALONG_MM[1]), reached + room
            if is_there:
                axes = np.array([distal[at], side * np.cross([0, 0, 1], distal[at]), [0, 0, 1]])
                fdi, lean = 10 * quadrant + position, torque_deg * (position < 3)
                teeth.append(_set(rng, forms, fdi, width, curve[at], axes, disorder, lean))
        halves.append(curve[: round((reached + rng.uniform(-1, 9)) / ALONG_MM[1])])
    return Dentition(upper, teeth, np.vstack([halves[0][::-1], halves[1]]))


def _positions(rng: Generator, last: int, regular: bool) -> Iterator[tuple[int, bool]]:
    """A premolar that was drawn for braces leaves no gap."""
    loss = 0 if regular else rng.choice([0.01, 0.2], p=[0.8, 0.2])
    drawn = 4 if not regular and rng.random() < 0.06 else None
    yield from ((position, rng.random() > loss) for position in range(1, last + 1) if position != drawn)


def _set(
    rng: Generator,
    forms: Sequence[ToothForm],
    fdi: int,
    width_mm: float,
    place_mm: Floats,
    axes: Floats,
    disorder: float,
    torque_deg: float,
) -> SetTooth:
    position = fdi % 10
    alike = [form for form in forms if (form.upper, form.position) == (fdi < 30, min(position, 7))]
    form = alike[rng.integers(len(alike))]
    stray = disorder * (2.5 if rng.random() < 0.07 else 1) * (1 if position < 6 else 0.5 if position < 8 else 1.5)
    turned = rng.normal(0, [6, 4, 9]) * stray - [torque_deg, 0, 0]
    shift = rng.normal(0, [0.1, 0.7, 0.4]) * stray
    unerupted = rng.uniform(0, 2.5) * (position == 8 or (position in (3, 7) and rng.random() < 0.15 * disorder))
    stretch = width_mm / form.size_mm[0] * np.array([1, rng.normal(1, 0.05), rng.normal(1.04, 0.08)])
    tilted = Rotation.from_rotvec(turned.clip(-50, 50), degrees=True).as_matrix().T @ axes
    return SetTooth(fdi, form, place_mm + (shift - [0, 0, unerupted]) @ axes, tilted, stretch, 0.7 * unerupted)

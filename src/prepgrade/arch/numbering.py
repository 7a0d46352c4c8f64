"""FDI numbers: the likeliest way to set the teeth, in their order, into a jaw's sixteen places."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from prepgrade.arch.locate import Sighting
from prepgrade.domain.arch import GUM, LOWER_ORDER, order_of, typical_width_mm
from prepgrade.domain.arrays import Floats, Ints

PLACES = 16
LEAST_CHANCE = 0.01
SPACING_SD_MM = 2.0
# In nats. A premolar drawn for braces often leaves no gap, and other teeth seldom do so.
MISSING_COST, CLOSED_COSTS = 1.5, (4.5, 4.0, 4.0, 2.0, 3.0, 4.5, 4.5, 4.5)
MOST_SUSPECTS, GREATEST_COST, MM2_PER_NAT = 3, 16.0, 12.0
JAW_EVIDENCE = 0.5  # of each tooth's own, since neighbours tend to mislead together


@dataclass(frozen=True)
class Number:
    fdi: int
    confidence: float


def numbered(teeth: Sequence[Sighting], up: Floats) -> list[Number]:
    """One for each sighting, and 0 for one that the row is likelier without, such as a lump of gum.

    A confidence weighs every numbering that either jaw allows, with or without each questionable sighting.
    """
    order = _anticlockwise(teeth, up).tolist()
    suspects = sorted(order, key=lambda at: _dropping_cost(teeth[at]))
    forced, suspects = suspects[: max(len(order) - PLACES, 0)], suspects[max(len(order) - PLACES, 0) :][:MOST_SUSPECTS]
    readings: list[tuple[float, list[int], _Chain]] = []
    for dropped in (set(part) for count in range(MOST_SUSPECTS + 1) for part in combinations(suspects, count)):
        row = [at for at in order if at not in dropped and at not in forced]
        cost = sum(_dropping_cost(teeth[at]) for at in dropped)
        if row and cost < GREATEST_COST:
            readings += [(cost, row, _Chain([teeth[at] for at in row], upper)) for upper in (False, True)]
    total = np.logaddexp.reduce([chain.evidence - cost for cost, _, chain in readings])
    chances = np.zeros((len(teeth), max(LOWER_ORDER) + 1))
    for cost, row, chain in readings:
        chances[np.ix_(row, chain.numbers)] += np.exp(chain.through - cost - total)
    _, row, chain = max(readings, key=lambda reading: reading[2].evidence - reading[0])
    chosen = dict(zip(row, (chain.numbers[place] for place in chain.likeliest()), strict=True))
    return [Number(chosen.get(at, GUM), float(chances[at, chosen.get(at, GUM)])) for at in range(len(teeth))]


def _dropping_cost(tooth: Sighting) -> float:
    """In nats, on the scale of a tooth's fit to its place."""
    return 1 + tooth.area_mm2 / MM2_PER_NAT


def _anticlockwise(teeth: Sequence[Sighting], up: Floats) -> Ints:
    """About a point on the tongue's side, starting after the widest opening."""
    centres = np.array([tooth.centre_mm for tooth in teeth])
    rays = centres - np.mean([tooth.centre_mm - 20 * tooth.buccal for tooth in teeth], axis=0)
    angles = np.arctan2(np.cross(rays[0], rays) @ up, (rays - np.outer(rays @ up, up)) @ rays[0])
    order = np.argsort(angles)
    openings = np.diff(angles[order], append=angles.min() + 2 * np.pi)
    # Lost front teeth can leave a wider opening than the back of the mouth, but between teeth of the front.
    back = np.array([teeth[at].positions @ np.arange(8) for at in order])
    return np.asarray(np.roll(order, -1 - int(np.argmax(openings * (2 + back + np.roll(back, -1))))))


class _Chain:
    """A hidden Markov chain along the row. `through` is the log weight of all numberings with a tooth in a place."""

    def __init__(self, row: Sequence[Sighting], upper: bool) -> None:
        self.numbers = order_of(upper)
        positions = np.array(self.numbers) % 10 - 1
        own_jaw = np.array([tooth.upper if upper else 1 - tooth.upper for tooth in row])
        self.fits = np.log(np.array([tooth.positions[positions] for tooth in row]) + LEAST_CHANCE)
        self.fits += JAW_EVIDENCE * np.log(own_jaw + LEAST_CHANCE)[:, None]
        gaps_mm = np.linalg.norm(np.diff([tooth.centre_mm for tooth in row], axis=0), axis=1)
        self.steps = [_step(upper, round(gap, 1)) for gap in gaps_mm.tolist()]
        forward, backward = self.fits.copy(), np.zeros_like(self.fits)
        for at, step in enumerate(self.steps):
            forward[at + 1] += np.logaddexp.reduce(forward[at][:, None] + step, axis=0)
        for at, step in reversed(list(enumerate(self.steps))):
            backward[at] = np.logaddexp.reduce(step + self.fits[at + 1] + backward[at + 1], axis=1)
        self.through, self.evidence = forward + backward, float(np.logaddexp.reduce(forward[-1]))

    def likeliest(self) -> list[int]:
        best, choices = self.fits[0], []
        for step, fit in zip(self.steps, self.fits[1:], strict=True):
            choices.append(np.argmax(best[:, None] + step, axis=0))
            best = np.max(best[:, None] + step, axis=0) + fit
        path = [int(np.argmax(best))]
        for choice in reversed(choices):
            path.append(int(choice[path[-1]]))
        return path[::-1]


@lru_cache(maxsize=1024)
def _step(upper: bool, gap_mm: float) -> Floats:
    """The log weight of going from each place to each later one, for teeth this far apart."""
    widths = np.array([typical_width_mm(fdi) for fdi in order_of(upper)])
    closing = np.array([CLOSED_COSTS[fdi % 10 - 1] for fdi in order_of(upper)])
    step = np.full((PLACES, PLACES), -1e4)
    for first, second in zip(*np.triu_indices(PLACES, 1), strict=True):
        room, between = gap_mm - (widths[first] + widths[second]) / 2, slice(first + 1, second)
        lost_mm = widths[between].sum()
        miss = max(room - lost_mm, -room, 0) / SPACING_SD_MM
        closed = np.clip(1 - 1.5 * room / lost_mm, 0, 1) * closing[between].sum() if lost_mm else 0
        step[first, second] = -3 * np.log1p(miss**2 / 3) - MISSING_COST * (second - first - 1) - closed
    return step

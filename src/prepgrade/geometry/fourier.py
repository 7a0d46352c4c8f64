"""Shape similarity by elliptic Fourier descriptors (paper 2.10)."""

from dataclasses import dataclass

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.geometry.outline import resampled

HARMONICS = 18
SAMPLES = 2048
ORDERS = np.r_[1 : HARMONICS + 1, -HARMONICS:0]


@dataclass(frozen=True)
class Match:
    """`matrix` is the (2, 3) turn, scaling and shift, and mirroring if any, that lays the reference on the outline."""

    similarity_pct: float
    matrix: Floats


def best_match(outline: Floats, reference: Floats, may_mirror: bool = True) -> Match:
    """Similarity is 100 × (1 − distance), at the best rotation and starting point of the reference."""
    own = _descriptors(outline)
    matches = [_match(own, _descriptors(reference * [1, flip]), flip) for flip in ((1, -1) if may_mirror else (1,))]
    return max(matches, key=lambda match: match.similarity_pct)


def _descriptors(outline: Floats) -> tuple[complex, Floats]:
    """The centre, and the descriptors in complex form: each harmonic's ellipse is two circles that turn oppositely."""
    x, y = resampled(outline, SAMPLES).T
    coefficients = np.fft.fft(x + 1j * y) / SAMPLES
    return coefficients[0], coefficients[ORDERS]


def _match(outline: tuple[complex, Floats], reference: tuple[complex, Floats], flip: int) -> Match:
    """One transform tries every starting point, and at each the argument of the result is the best rotation."""
    (centre, own), (other_centre, other) = outline, reference
    size, other_size = np.linalg.norm(own), np.linalg.norm(other)
    spectrum = np.zeros(8 * SAMPLES, complex)
    spectrum[ORDERS] = own * other.conj() / (size * other_size)
    agreements = np.fft.fft(spectrum)
    best = agreements[np.abs(agreements).argmax()]
    turn = best / abs(best) * size / other_size
    shift = centre - turn * other_centre
    matrix = np.array([[turn.real, -flip * turn.imag, shift.real], [turn.imag, flip * turn.real, shift.imag]])
    return Match(100 * max(0.0, 1 - float(np.sqrt(max(0.0, 2 - 2 * abs(best))))), matrix)

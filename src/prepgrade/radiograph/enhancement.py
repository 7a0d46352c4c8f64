"""The bitewing paper's three enhancements (2.3), and their combinations."""

from collections.abc import Callable

import cv2
import numpy as np

from prepgrade.domain.arrays import Pixels
from prepgrade.domain.reasons import SetupError

# As in the paper's Table 8.
ABLATION = ("none", "ahe", "histeq", "iam", "ahe+histeq", "ahe+iam", "iam+histeq", "ahe+iam+histeq")


def _intensity_mapping(grey: Pixels) -> Pixels:
    """Stretches the greys until 1% are black and 1% white."""
    low, high = np.percentile(grey, [1, 99])
    return cv2.LUT(grey, np.interp(np.arange(256), [low, max(high, low + 1)], [0, 255]).round().astype(np.uint8))


STEPS: dict[str, Callable[[Pixels], Pixels]] = {
    "none": lambda grey: grey,
    "iam": _intensity_mapping,
    "histeq": cv2.equalizeHist,
    "ahe": lambda grey: cv2.createCLAHE(2.56, (8, 8)).apply(grey),
}


def enhanced(grey: Pixels, enhancement: str) -> Pixels:
    for step in enhancement.lower().split("+"):
        if step not in STEPS:
            raise SetupError(f"{step!r} is no enhancement. Join some of {', '.join(STEPS)} with a plus sign.")
        grey = STEPS[step](grey)
    return grey

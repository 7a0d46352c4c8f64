"""A network's opinions of several turned and mirrored crops, brought into one frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.geometry.crop import Crop
from prepgrade.inference.networks import Networks


def probabilities(pixels: Pixels, crops: Sequence[Crop], name: str, networks: Networks) -> Floats:
    return networks.probability(name, np.stack([crop.take(pixels) for crop in crops]))


def in_frame(maps: Floats, crops: Sequence[Crop], frame: Crop) -> Floats:
    """A frame finer than the crops upsamples the probabilities, so that an outline falls between pixels."""
    to_source, size = np.vstack([frame.matrix, [0, 0, 1]]), (frame.side_px, frame.side_px)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.stack(
        [
            cv2.warpAffine(values, cv2.invertAffineTransform(crop.matrix) @ to_source, size, flags=flags)
            for values, crop in zip(maps, crops, strict=True)
        ]
    )

"""Square crops that remember where they came from, so that what is found in them maps back."""

from dataclasses import dataclass

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Pixels

# The networks are trained on, and shown, crops this many times as wide as the circle around the crown.
CROWN_CROP_FACTOR = 1.04


@dataclass(frozen=True)
class Crop:
    """A square `width` source pixels across, turned by `turn_rad` about `centre`, sampled at `side_px`."""

    centre: Floats
    width: float
    side_px: int
    turn_rad: float = 0.0
    mirrored: bool = False
    shear: float = 0.0

    @property
    def step(self) -> float:
        """Source pixels to one of the crop's."""
        return self.width / self.side_px

    @property
    def matrix(self) -> Floats:
        """The (2, 3) map from crop pixels to source pixels."""
        cos, sin = np.cos(self.turn_rad), np.sin(self.turn_rad)
        turned = np.array([[cos, -sin + self.shear * cos], [sin, cos + self.shear * sin]])
        linear = turned * [-1 if self.mirrored else 1, 1] * self.width / self.side_px
        return np.column_stack([linear, self.centre - linear @ np.full(2, (self.side_px - 1) / 2)])

    def to_source(self, points_px: Floats) -> Floats:
        return transformed(points_px, self.matrix)

    def take(self, image: Pixels, border: int = cv2.BORDER_REPLICATE) -> Pixels:
        """Shrinks by averaging first, since sampling alone would turn fine grain into false edges."""
        matrix, step = self.matrix, self.step
        if step > 1.3:
            corners = self.to_source(
                np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * self.side_px * 0.51 + self.side_px / 2
            )
            size = np.array(image.shape[1::-1])
            low = np.clip(corners.min(axis=0).astype(int), 0, size - 1)
            high = np.clip(corners.max(axis=0).astype(int), low + 1, size)
            small = np.maximum(np.round((high - low) / step * 1.15), 1).astype(int)
            if step >= 4 and (high - low).min() > step:  # by a whole number, averaging is many times quicker
                small = (high - low) // int(step)
                high = low + small * int(step)
            image = cv2.resize(image[low[1] : high[1], low[0] : high[0]], small.tolist(), interpolation=cv2.INTER_AREA)
            scale = small / (high - low)
            matrix = np.column_stack([matrix[:, :2] * scale[:, None], (matrix[:, 2] - low + 0.5) * scale - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, (self.side_px, self.side_px), flags=flags, borderMode=border)


def transformed(points: Floats, matrix: Floats) -> Floats:
    """(..., 2) points through a (2, 3) affine map."""
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])

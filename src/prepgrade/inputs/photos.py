"""Photos, upright and in 8-bit RGB however they were saved."""

import io
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageOps
from pillow_heif import register_heif_opener

from prepgrade.domain.arrays import Pixels
from prepgrade.domain.reasons import Refusal
from prepgrade.inputs.limits import Limits

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".heic", ".heif", ".tif", ".tiff", ".webp")
FORMATS = ("JPEG", "PNG", "HEIF", "TIFF", "WEBP")
WHITES = (1, *(2**bits - 1 for bits in (8, 10, 12, 14, 16)))  # a file does not say how many of its bits are used
SIDEWAYS = (5, 6, 7, 8)

register_heif_opener(thumbnails=False)


class Photo:
    """Decoded only as finely as it is asked for, since a JPEG at a quarter of its size costs a third of the time."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data, self._limits = data, limits
        self._decoded: Image.Image | None = None
        image = self._open()
        self._reducible = image.format in ("JPEG", "MPO")
        try:
            sideways = image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
        except Exception as fault:  # some formats decode here
            raise _damaged() from fault
        # Pillow reports a TIFF's size as it will be once turned.
        self.size_px: tuple[int, int] = image.size[::-1] if sideways and image.format != "TIFF" else image.size

    def pixels(self, least_side_px: int) -> Pixels:
        """(rows, columns, 3), with the longer side at least this long if the photo has that many pixels."""
        shrink = max(1, max(self.size_px) // least_side_px)
        if self._decoded is None or self._reducible:
            self._decoded = self._decode(shrink)
        further = max(self._decoded.size) // least_side_px
        return np.asarray(self._decoded.reduce(further) if further > 1 else self._decoded)

    def _open(self) -> Image.Image:
        limit = self._limits.photo_megapixels
        Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, round(limit * 1e6))
        too_large = Refusal(
            "too_large", f"The photo has over {limit:g} megapixels. Shrink it, or raise --max-megapixels."
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(io.BytesIO(self._data), formats=FORMATS)
        except Image.DecompressionBombError:
            raise too_large from None
        except Exception as fault:  # each format's reader fails in its own way
            message = "The file is not a JPEG, PNG, HEIC, TIFF or WebP photo, or is damaged. Copy or export it again."
            raise Refusal("unreadable_photo", message) from fault
        if image.width * image.height > limit * 1e6:
            raise too_large
        return image

    def _decode(self, shrink: int) -> Image.Image:
        image = self._open()
        try:
            image.draft(None, (max(1, image.width // shrink), max(1, image.height // shrink)))
            ImageOps.exif_transpose(image, in_place=True)
            return _as_rgb(image)
        except Exception as fault:
            raise _damaged() from fault


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white
        grey = np.asarray(image)
        white = next((level for level in WHITES if level >= grey.max()), grey.max())
        image = Image.fromarray((np.maximum(grey, 0) * np.float32(255 / white) + 0.5).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _damaged() -> Refusal:
    return Refusal("unreadable_photo", "The photo is damaged or cut short. Copy or send it again.")

"""Whether a photo was taken well enough to measure (the exclusion rules of paper 2.1), and how to take it better."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.height_map import blur
from prepgrade.domain.reasons import Reason
from prepgrade.geometry import regions
from prepgrade.geometry.crop import Crop, transformed
from prepgrade.geometry.outline import enclosing_circle, filled, long_axis, overall_axis

LEAST_CROWN_PX = 150
GREATEST_BLUR_MM = 0.13
DARKEST, BLOWN_OUT = 45, 250
GREATEST_BLOWN_SHARE, GREATEST_MARGIN_GLARE = 0.35, 0.12
UPRIGHT_OFFSET_MM, GREATEST_OFFSET_MM = 0.8, 1.7
# Even a deep cut in shadow is lit by the pale plastic around it. A metal filling or a stain is not.
LEAST_FLOOR_BRIGHTNESS = 0.45
# Gold and brown stains hold far less blue, for their red, than the tooth around them.
STAIN_BLUENESS, GREATEST_STAINED_SHARE = 0.62, 0.01


@dataclass(frozen=True)
class Capture:
    """`brightness` runs to 255. The floor's is a share of the crown's."""

    blur_mm: float
    brightness: float
    blown_share: float
    margin_glare: float
    floor_brightness: float
    stained_share: float


def measure_capture(
    pixels: Pixels, crop: Crop, silhouette: Floats, outlines: Sequence[Floats], mm_per_px: float
) -> Capture:
    colour = crop.take(pixels)
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY).astype(np.float32)
    to_crop, cell_mm = cv2.invertAffineTransform(crop.matrix), crop.step * mm_per_px
    crown, cut = (
        filled([transformed(curve, to_crop) for curve in curves], grey.shape) for curves in ([silhouette], outlines)
    )
    brightness, blown = float(np.median(grey[crown])), grey >= BLOWN_OUT
    margin = regions.grown(cut, 0.25 / cell_mm) & regions.grown(~cut, 0.25 / cell_mm)
    red, _, blue = blur(colour, 1)[regions.clearance(crown) > 1.2 / cell_mm].T + 5
    return Capture(
        blur_mm=_blur_cells(grey, crown) * cell_mm,
        brightness=brightness,
        blown_share=float(blown[crown].mean()),
        margin_glare=float(blown[margin].mean()) if cut.any() else 0,
        floor_brightness=float(np.median(grey[cut])) / max(brightness, 1) if cut.any() else 1,
        stained_share=float(np.mean(blue / red < STAIN_BLUENESS * np.median(blue / red))) if len(red) else 0,
    )


def _blur_cells(grey: Floats, crown: Floats) -> float:
    """The deviation of the blur at the sharpest edges. Blurring again weakens a sharp edge more than a soft one."""
    fine, coarse = 1.0, 3.0
    slopes = [
        cv2.magnitude(*(cv2.Sobel(blur(grey, sigma), cv2.CV_32F, *order) for order in ((1, 0), (0, 1))))[crown]
        for sigma in (fine, coarse)
    ]
    strongest = slopes[0] >= np.percentile(slopes[0], 99)
    ratio = max(float(np.median(slopes[0][strongest] / np.maximum(slopes[1][strongest], 1e-3))), 1.01)
    return float(np.sqrt(max(0, (coarse**2 - (ratio * fine) ** 2) / (ratio**2 - 1))))


def capture_doubts(capture: Capture, silhouette_px: Floats, size_px: tuple[int, int]) -> Iterator[Reason]:
    diameter = enclosing_circle(silhouette_px)[1]
    to_edge = np.minimum(silhouette_px, np.subtract(size_px, 1) - silhouette_px).min(axis=1)
    if np.mean(to_edge < 0.015 * diameter) > 0.12:
        yield Reason(
            "tooth_cut_off", "Part of the crown is outside the photo. Take it again with the whole crown in view."
        )
    if diameter < LEAST_CROWN_PX:
        yield Reason("tooth_too_small", f"The tooth is only {diameter:.0f} pixels wide. Move closer, or zoom in.")
    elif capture.blur_mm > GREATEST_BLUR_MM:
        yield Reason(
            "photo_blurred", "The photo is blurred. Steady the camera, move back a little and tap the cavity to focus."
        )
    if doubt := exposure_doubt(capture.brightness, capture.blown_share):
        yield doubt
    elif capture.margin_glare > GREATEST_MARGIN_GLARE:
        yield Reason(
            "photo_glare", "Glare hides part of the margin. Dry the tooth, turn off the flash or move the lamp."
        )


def exposure_doubt(brightness: float, blown_share: float) -> Reason | None:
    if brightness < DARKEST:
        return Reason("photo_dark", "The photo is too dark. Add light, or put the tooth on a darker background.")
    if blown_share > GREATEST_BLOWN_SHARE:
        return Reason(
            "photo_overexposed", "The photo is washed out. Tap the tooth to set the exposure, or dim the light."
        )
    return None


def advice_with_no_tooth(pixels: Pixels) -> str:
    """The exposure is judged in the middle of the frame, where the tooth should be."""
    height, width = pixels.shape[:2]
    middle = Crop(np.array([width, height]) / 2, min(width, height) / 3, 64).take(pixels)
    grey = cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY)
    doubt = exposure_doubt(float(np.median(grey)), float(np.mean(grey >= BLOWN_OUT)))
    return f"Fill a third of the frame with the crown, from above. {doubt.message if doubt else 'Use good light.'}"


def filling_doubts(capture: Capture) -> Iterator[Reason]:
    if capture.floor_brightness < LEAST_FLOOR_BRIGHTNESS or capture.stained_share > GREATEST_STAINED_SHARE:
        yield Reason(
            "looks_filled", "The tooth seems filled or stained. If it is a clean preparation, light it from above."
        )


def tilt_doubts(tips: Floats, outlines: Sequence[Floats], silhouette: Floats, mm_per_px: float) -> Iterator[Reason]:
    """The cusps and the cut stand above the crown's widest line, so a tilt moves them off its centre.

    One false tip can hide the cusps' move, and a cut may be off centre in any view, so each backs the other.
    """
    if len(tips) < 2:
        return
    middles = np.array([tips.mean(axis=0), overall_axis(outlines).centre])
    cusps, cut = moves = (middles - long_axis(silhouette).centre) * mm_per_px
    cusps_mm, cut_mm = np.linalg.norm(moves, axis=1)
    if cusps_mm > GREATEST_OFFSET_MM or (cut_mm > GREATEST_OFFSET_MM and cusps @ cut > UPRIGHT_OFFSET_MM * cut_mm):
        yield Reason(
            "photo_tilted", "The tooth is seen from one side. Hold the camera straight above the biting surface."
        )

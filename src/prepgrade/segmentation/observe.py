"""From a photo to an Observation."""

from dataclasses import replace

import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.observation import NOMINAL_CROWN_MM, PhotoObservation
from prepgrade.domain.reasons import Refusal
from prepgrade.geometry.crop import CROWN_CROP_FACTOR, Crop
from prepgrade.geometry.outline import (
    enclosing_circle,
    level_curves,
    mean_width,
    overall_axis,
    resampled,
    smoothed_around,
    without_specks,
)
from prepgrade.inference.networks import SIDE_PX, Networks
from prepgrade.inputs.photos import Photo
from prepgrade.segmentation.cusps import find_cusps
from prepgrade.segmentation.doubts import RETAKE, agreement, framing_doubts, outline_doubts
from prepgrade.segmentation.locate import locate_crown
from prepgrade.segmentation.views import in_frame, probabilities

FIRST_LOOK_PX = 1000
CROWN_PX = 300
TRACING_PX, CUSP_PX, PICTURE_PX = 512, 128, 640
PICTURE_FACTOR = 1.15
# Views that overlap less than this have not seen the same thing.
CHANCE_DICE = 0.6


def observe_photo(photo: Photo, networks: Networks) -> PhotoObservation:
    pixels, silhouette = _crown(photo, networks)
    centre, diameter = enclosing_circle(silhouette)
    mm_per_px = NOMINAL_CROWN_MM / mean_width(silhouette)
    upright = Crop(centre, CROWN_CROP_FACTOR * diameter, SIDE_PX["cavity"])
    first = probabilities(pixels, [upright], "cavity", networks)
    direction = overall_axis(_outlines(first[0], upright, mm_per_px)).direction
    aligned = replace(upright, turn_rad=float(np.arctan2(direction[1], direction[0])))
    crops = [aligned, replace(aligned, turn_rad=aligned.turn_rad + 2.2, mirrored=True)]
    frame = replace(upright, side_px=TRACING_PX)
    opinions = in_frame(
        np.concatenate([first, probabilities(pixels, crops, "cavity", networks)]), [upright, *crops], frame
    )
    outlines = _outlines(opinions.mean(axis=0), frame, mm_per_px)
    if agreement(opinions) < CHANCE_DICE:
        raise _no_cavity()
    tips, cusp_centres = _cusps(pixels, crops, networks, mm_per_px)
    in_mm = [outline * mm_per_px for outline in outlines]
    doubts = outline_doubts(opinions, in_mm, silhouette * mm_per_px, frame.step * mm_per_px)
    zoom = np.divide(photo.size_px, pixels.shape[1::-1])

    def to_photo(points: Floats) -> Floats:
        return np.asarray((points + 0.5) * zoom - 0.5)

    picture = Crop(centre, PICTURE_FACTOR * diameter, PICTURE_PX)
    return PhotoObservation(
        outlines=tuple(map(to_photo, outlines)),
        silhouette=to_photo(silhouette),
        tips=to_photo(tips),
        cusp_centres=to_photo(cusp_centres),
        doubts=(*framing_doubts(to_photo(silhouette), photo.size_px), *doubts),
        size_px=photo.size_px,
        picture=picture.take(pixels),
        picture_to_photo=np.column_stack([picture.matrix[:, :2] * zoom[:, None], to_photo(picture.matrix[:, 2])]),
    )


def _crown(photo: Photo, networks: Networks) -> tuple[Pixels, Floats]:
    """The photo, decoded finely enough for this crown, and the crown's silhouette in it."""
    pixels = photo.pixels(FIRST_LOOK_PX)
    silhouette = locate_crown(pixels, networks)
    if silhouette is None:
        raise Refusal(
            "no_tooth", "No tooth was found in the photo. Fill a third of the frame with the crown, from above."
        )
    side, diameter = max(pixels.shape), enclosing_circle(silhouette)[1]
    if diameter >= CROWN_PX or side >= max(photo.size_px):
        return pixels, silhouette
    finer = photo.pixels(round(side * CROWN_PX / diameter))
    return finer, (silhouette + 0.5) * max(finer.shape) / side - 0.5


def _outlines(probability: Floats, crop: Crop, mm_per_px: float) -> list[Floats]:
    curves = without_specks([crop.to_source(curve) for curve in level_curves(probability)], mm_per_px)
    if not curves:
        raise _no_cavity()
    return [smoothed_around(resampled(curve, 400), 1) for curve in curves]


def _cusps(pixels: Pixels, crops: list[Crop], networks: Networks, mm_per_px: float) -> tuple[Floats, Floats]:
    frame = replace(crops[0], side_px=CUSP_PX)
    probability = in_frame(probabilities(pixels, crops, "cusps", networks), crops, frame).mean(axis=0)
    tips, centres = find_cusps(probability, frame.step * mm_per_px)
    return frame.to_source(tips), frame.to_source(centres)


def _no_cavity() -> Refusal:
    return Refusal("no_cavity", f"The photo shows a tooth with no clear cavity in it. If it has one: {RETAKE}")

"""From a photo to an Observation."""

from dataclasses import replace

import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.observation import PhotoObservation
from prepgrade.domain.reasons import Refusal
from prepgrade.geometry.crop import Crop
from prepgrade.inference.networks import Networks
from prepgrade.inputs.photos import Photo
from prepgrade.segmentation import capture
from prepgrade.segmentation.cavity import Opinions, cavity_opinions
from prepgrade.segmentation.cusps import find_cusps
from prepgrade.segmentation.doubts import RETAKE, agreement, margin_error_mm, outline_doubts
from prepgrade.segmentation.locate import framed_crown
from prepgrade.segmentation.views import in_frame, probabilities

CUSP_PX, CAPTURE_PX, PICTURE_PX = 128, 256, 512
PICTURE_FACTOR = 1.1
# Views that overlap less than this have not seen the same thing.
CHANCE_DICE = 0.6


def observe_photo(photo: Photo, networks: Networks) -> PhotoObservation:
    pixels, silhouette = framed_crown(photo, networks)
    opinions = cavity_opinions(pixels, silhouette, networks)
    zoom, mm_per_px = np.divide(photo.size_px, pixels.shape[1::-1]), opinions.mm_per_px

    def to_photo(points: Floats) -> Floats:
        return np.asarray((points + 0.5) * zoom - 0.5)

    outlines, overlap = opinions.outlines(), agreement(opinions.maps)
    taken = capture.measure_capture(
        pixels, replace(opinions.frame, side_px=CAPTURE_PX), silhouette, outlines, mm_per_px
    )
    doubts = [*capture.capture_doubts(taken, to_photo(silhouette), photo.size_px)]
    if not outlines or overlap < CHANCE_DICE:
        advice = " ".join(doubt.message for doubt in doubts) or f"If it has one: {RETAKE}"
        raise Refusal("no_cavity", f"The photo shows a tooth with no clear cavity in it. {advice}")
    tips, cusp_centres = _cusps(pixels, opinions, networks)
    in_mm = [outline * mm_per_px for outline in outlines]
    error_mm = margin_error_mm(opinions.maps, in_mm, opinions.mm_per_cell)
    doubts += capture.tilt_doubts(tips, outlines, silhouette, mm_per_px)
    doubts += outline_doubts(overlap, error_mm, in_mm, silhouette * mm_per_px)
    doubts += () if networks.evaluated else capture.filling_doubts(taken)  # a school's teeth may have a dark layer
    picture = Crop(opinions.frame.centre, PICTURE_FACTOR * opinions.frame.width, PICTURE_PX)
    return PhotoObservation(
        outlines=tuple(map(to_photo, outlines)),
        silhouette=to_photo(silhouette),
        tips=to_photo(tips),
        cusp_centres=to_photo(cusp_centres),
        doubts=tuple(doubts),
        size_px=photo.size_px,
        picture=picture.take(pixels),
        picture_to_photo=np.column_stack([picture.matrix[:, :2] * zoom[:, None], to_photo(picture.matrix[:, 2])]),
        margin_error_mm=error_mm,
    )


def _cusps(pixels: Pixels, opinions: Opinions, networks: Networks) -> tuple[Floats, Floats]:
    crops, frame = opinions.aligned, replace(opinions.aligned[0], side_px=CUSP_PX)
    probability = in_frame(probabilities(pixels, crops, "cusps", networks), crops, frame).mean(axis=0)
    tips, centres = find_cusps(probability, frame.step * opinions.mm_per_px)
    return frame.to_source(tips), frame.to_source(centres)

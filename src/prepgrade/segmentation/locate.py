"""The crown nearest to a photo's centre (in place of paper 2.3, whose threshold fails on pale backgrounds)."""

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.reasons import Refusal
from prepgrade.geometry import regions
from prepgrade.geometry.crop import Crop
from prepgrade.geometry.outline import enclosing_circle, level_curves, resampled
from prepgrade.inference.networks import Networks
from prepgrade.inference.repository import SIDE_PX
from prepgrade.inputs.photos import Photo
from prepgrade.segmentation.capture import advice_with_no_tooth

FIRST_LOOK_PX, CROWN_PX = 1000, 280
LEAST_RADIUS_CELLS = 5
CLOSE_LOOK_FACTOR = 1.6


def framed_crown(photo: Photo, networks: Networks) -> tuple[Pixels, Floats]:
    """The photo, decoded finely enough for this crown, and the crown's silhouette in it."""
    pixels = photo.pixels(FIRST_LOOK_PX)
    silhouette = locate_crown(pixels, networks)
    if silhouette is None:
        raise Refusal("no_tooth", f"No tooth was found in the photo. {advice_with_no_tooth(pixels)}")
    side, diameter = max(pixels.shape), enclosing_circle(silhouette)[1]
    if diameter >= CROWN_PX or side >= max(photo.size_px):
        return pixels, silhouette
    finer = photo.pixels(round(side * CROWN_PX / diameter))
    return finer, (silhouette + 0.5) * max(finer.shape) / side - 0.5


def locate_crown(pixels: Pixels, networks: Networks) -> Floats | None:
    """The crown's silhouette, in pixels."""
    size = np.array(pixels.shape[1::-1])
    middle, side = (size - 1) / 2, SIDE_PX["locator"]
    looks = (_silhouette(pixels, Crop(middle, size.max() * zoom, side), networks) for zoom in (1, 0.4))
    silhouette = next((found for found in looks if found is not None), None)
    for _ in range(2):
        if silhouette is None:
            return None
        centre, diameter = enclosing_circle(silhouette)
        silhouette = _silhouette(pixels, Crop(centre, CLOSE_LOOK_FACTOR * diameter, side), networks)
    return silhouette


def _silhouette(pixels: Pixels, crop: Crop, networks: Networks) -> Floats | None:
    probability = networks.probability("locator", crop.take(pixels, cv2.BORDER_CONSTANT)[None])[0]
    crowns = regions.opened(regions.without_holes(probability > 0.5), LEAST_RADIUS_CELLS)
    if not crowns.any():
        return None
    bodies = regions.split_at_necks(np.pad(crowns, 1))[1:-1, 1:-1]
    offsets = np.linalg.norm(np.indices(bodies.shape) - crop.side_px / 2, axis=0)
    body = bodies == bodies.flat[np.where(bodies > 0, offsets, np.inf).argmin()]
    own = regions.grown(body, 2) & (body | (bodies == 0))
    solid = np.maximum(probability, regions.clearance(body) > 2)
    return resampled(crop.to_source(level_curves(solid * own)[0]), 256)

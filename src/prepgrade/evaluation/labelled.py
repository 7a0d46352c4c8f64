"""A school's own photos with their labels, from annotations or from scans of the same teeth."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Mask, Pixels
from prepgrade.domain.observation import CUSP_RADIUS_MM
from prepgrade.domain.reasons import Refusal, SetupError
from prepgrade.evaluation.annotations import Annotation, Part, is_mask, matched, own_folder, read_annotations
from prepgrade.evaluation.projection import project_scan
from prepgrade.geometry.crop import Crop, transformed
from prepgrade.geometry.outline import enclosing_circle, filled
from prepgrade.inference.networks import Networks
from prepgrade.inputs.cases import Case, find_cases
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo
from prepgrade.inputs.scans import read_scan
from prepgrade.mesh.observe import observe_tooth
from prepgrade.segmentation.locate import framed_crown

CROP_PX, CROP_FACTOR = 416, 1.3


@dataclass(frozen=True)
class Labelled:
    """A crop around the crown. Covers run from 0 to 255. `group` is the student or the tooth, if that is known."""

    name: str
    group: str | None
    sha256: str
    pixels: Pixels
    silhouette: Floats
    covers: dict[Part, Pixels]
    mm_per_px: float | None

    @property
    def group_digest(self) -> str:
        """What a model's records keep of the group, which may be a student's name."""
        return hashlib.sha256((self.group or self.sha256).casefold().encode(errors="replace")).hexdigest()


def read_labelled(folder: Path, networks: Networks, report: Callable[[str], None]) -> list[Labelled]:
    """A photo that cannot be used is reported and left out. A fault in the annotations stops the reading."""
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. If it is a zip, unpack it first.")
    cases = [case for case in find_cases([folder], Limits()).cases if case.photo and not is_mask(case.photo.name)]
    annotations = matched(read_annotations(folder), [case.photo.name for case in cases if case.photo])
    found = []
    for case in cases:
        try:
            found.append(_labelled(case, annotations.get(case.photo.name) if case.photo else None, networks))
        except Refusal as refusal:
            report(f"Left out {case.name}: {refusal}")
    return list({photo.sha256: photo for photo in found}.values())


def _labelled(case: Case, annotation: Annotation | None, networks: Networks) -> Labelled:
    assert case.photo
    if not (annotation and annotation.shapes) and not case.scan:
        raise Refusal("unlabelled", "It has no annotation, and no scan of the same name.")
    photo = Photo(data := case.photo.read(Limits()), Limits())
    if annotation and annotation.size_px != photo.size_px:
        sizes = "is {} × {} upright, and its mask {} × {}".format(*photo.size_px, *annotation.size_px)
        raise SetupError(f"{case.photo.name} {sizes}. Annotate the photo at its own size, turned upright.")
    pixels, silhouette = framed_crown(photo, networks)
    centre, diameter = enclosing_circle(silhouette)
    crop, zoom = Crop(centre, CROP_FACTOR * diameter, CROP_PX), photo.size_px[0] / pixels.shape[1]
    pixels, silhouette = crop.take(pixels), transformed(silhouette, cv2.invertAffineTransform(crop.matrix))
    mm_per_px = case.labels.mm_per_px and case.labels.mm_per_px * zoom * crop.step
    if annotation and annotation.shapes:
        in_photo = replace(crop, centre=(centre + 0.5) * zoom - 0.5, width=crop.width * zoom)
        covers = {
            part: in_photo.take(_bytes(np.any([draw(photo.size_px) for draw in shapes], axis=0)))
            for part, shapes in annotation.shapes.items()
        }
    else:
        covers, mm_per_px = _projected(case, pixels, silhouette, networks)
    digest = hashlib.sha256(data).hexdigest()
    group = case.labels.student or own_folder(case.photo.name) or (digest if case.scan else None)
    return Labelled(case.name, group, digest, pixels, silhouette, covers, mm_per_px)


def _projected(
    case: Case, pixels: Pixels, silhouette: Floats, networks: Networks
) -> tuple[dict[Part, Pixels], float | None]:
    assert case.scan
    scan = observe_tooth(read_scan(case.scan.read(Limits()), Limits()))
    if not scan.outlines:
        return {"cavity": np.zeros(pixels.shape[:2], np.uint8)}, None
    if scan.doubts:
        raise Refusal(scan.doubts[0].code, scan.doubts[0].message)
    matrix = project_scan(scan, pixels, silhouette, networks)
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    caps = scan.tips[:, None] + CUSP_RADIUS_MM * np.column_stack([np.cos(angles), np.sin(angles)])

    def cover(curves: list[Floats]) -> Pixels:
        fine = filled([transformed(curve, matrix) * 3 + 1 for curve in curves], (3 * CROP_PX,) * 2)
        return cv2.resize(_bytes(fine), (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)

    return {"cavity": cover(list(scan.outlines)), "cusps": cover(list(caps))}, 1 / float(np.linalg.norm(matrix[:, 0]))


def _bytes(mask: Mask) -> Pixels:
    return np.asarray(mask.astype(np.uint8) * 255)

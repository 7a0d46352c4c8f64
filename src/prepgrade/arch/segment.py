"""From a jaw's scan, in any pose and unit, to its numbered teeth."""

from dataclasses import dataclass

import numpy as np

from prepgrade.arch.borders import face_owners, majority
from prepgrade.arch.locate import locate
from prepgrade.arch.numbering import numbered
from prepgrade.arch.teeth import look_closely
from prepgrade.domain.arch import GUM, LOWER_ORDER, UPPER_ORDER
from prepgrade.domain.arrays import Floats, Ints
from prepgrade.domain.reasons import Refusal
from prepgrade.domain.scan import Scan
from prepgrade.inference.networks import Networks
from prepgrade.mesh.surface import welded

LEAST_TEETH = 3
DOUBTFUL_BELOW = 0.9
LEAST_TYPE_CHANCE = 0.45
NO_ARCH = "The scan shows no row of three or more teeth. Scan one jaw, or part of one, with its biting side open."


@dataclass(frozen=True)
class Segmented:
    """`confidence` holds each tooth that was found, by its number; it is 1 where a person gave the labels."""

    scan: Scan
    mm_per_unit: float
    up: Floats
    face_fdi: Ints
    vertex_fdi: Ints
    confidence: dict[int, float]

    def is_doubtful(self, fdi: int) -> bool:
        return self.confidence[fdi] < DOUBTFUL_BELOW


def segment_arch(scan: Scan, networks: Networks) -> Segmented:
    jaw = locate(scan, networks)
    if jaw is None:
        sizes = "18 to 130 mm across, in millimetres, centimetres, metres, inches or microns"
        raise Refusal("not_an_arch", f"The scan is not the size of a jaw or of part of one ({sizes}).")
    teeth = look_closely(jaw, networks)
    numbers = numbered([close.tooth for close in teeth], jaw.up) if len(teeth) >= LEAST_TEETH else []
    teeth = [close for close, number in zip(teeth, numbers, strict=False) if number.fdi != GUM]
    if len(teeth) < LEAST_TEETH or np.mean([close.tooth.positions.max() for close in teeth]) < LEAST_TYPE_CHANCE:
        raise Refusal("not_an_arch", NO_ARCH)
    places = welded(scan.vertices)
    corners, numbers = places[scan.faces], [number for number in numbers if number.fdi != GUM]
    face_fdi = np.array([GUM, *(number.fdi for number in numbers)])[face_owners(jaw.surface, corners, teeth)]
    votes = np.repeat(1 + 1e-3 * jaw.surface.areas_mm2, 3)
    vertex_fdi = majority(corners.ravel(), np.repeat(face_fdi, 3), votes, int(places.max()) + 1)[places]
    confidence = {number.fdi: round(number.confidence, 3) for number in numbers if (vertex_fdi == number.fdi).any()}
    return Segmented(scan, jaw.mm_per_unit, jaw.up, face_fdi, vertex_fdi, dict(sorted(confidence.items())))


def relabelled(scan: Scan, vertex_fdi: Ints, networks: Networks) -> Segmented:
    """The paper's refinement: a person's labels stand as they are, and the networks give only the pose."""
    if len(vertex_fdi) != len(scan.vertices):
        counts = f"There are {len(vertex_fdi):,} labels, and the scan has {len(scan.vertices):,} vertices."
        raise Refusal("labels_unfit", f"{counts} Correct the labels.json of this very file.")
    numbers = set(np.unique(vertex_fdi).tolist()) - {GUM}
    if not (numbers and (numbers <= set(LOWER_ORDER) or numbers <= set(UPPER_ORDER))):
        raise Refusal(
            "labels_unfit", "Each label must be 0 for gum, or the FDI number of a permanent tooth of one jaw."
        )
    if (jaw := locate(scan, networks)) is None:
        raise Refusal("not_an_arch", NO_ARCH)
    confidence = dict.fromkeys(sorted(numbers), 1.0)
    return Segmented(scan, jaw.mm_per_unit, jaw.up, face_labels(scan, vertex_fdi), vertex_fdi, confidence)


def face_labels(scan: Scan, vertex_fdi: Ints) -> Ints:
    """What two of a face's corners have, or else its first."""
    first, second, third = vertex_fdi[scan.faces].T
    return np.asarray(np.where(second == third, second, first))

"""Labels for free: a scan's margin and cusps, laid on a photo of the same tooth.

Where the cavity network's outline is nearly right already, that places the scan. Where it is not, the crown's
silhouette gives the place and the scale, and the photo's own edges give the turn.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import minimize

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.height_map import HeightMap, blur
from prepgrade.domain.observation import ScanObservation
from prepgrade.domain.reasons import Refusal
from prepgrade.geometry.crop import Crop
from prepgrade.geometry.outline import long_axis, mean_width, outward_normals, resampled
from prepgrade.geometry.overlay import same_cut
from prepgrade.inference.networks import Networks
from prepgrade.segmentation.cavity import cavity_opinions

CELL_MM, REACH_MM = 0.04, 6.0
TURNS = np.radians(np.arange(0, 360, 3))
SHIFTS_MM = np.arange(-0.9, 0.91, 0.15)
# How much better the best placing must lie on the photo's edges than one at another turn, and than one just beside it.
LEAST_LEAD, LEAST_CONTRAST = 1.12, 1.38
BESIDE_MM = 0.25 * np.exp(1j * np.arange(8) * np.pi / 4)
OTHER_PLACING_RAD = 0.35


@dataclass(frozen=True)
class Placing:
    """Plan points, as complex numbers, times `turn` plus `shift` are millimetres from the crown's middle."""

    turn: complex
    shift: complex


def project_scan(scan: ScanObservation, pixels: Pixels, silhouette: Floats, networks: Networks) -> Floats:
    """The (2, 3) map from the scan's plan to these pixels."""
    outlines = cavity_opinions(pixels, silhouette, networks).outlines()
    to_scan = same_cut(outlines, silhouette, scan) if outlines else None
    return _by_edges(scan, pixels, silhouette) if to_scan is None else cv2.invertAffineTransform(to_scan)


def _by_edges(scan: ScanObservation, pixels: Pixels, silhouette: Floats) -> Floats:
    px_per_mm = mean_width(silhouette) / mean_width(scan.silhouette)
    side = round(2 * REACH_MM / CELL_MM) + 1
    centre, own_centre = long_axis(silhouette).centre, long_axis(scan.silhouette).centre @ [1, 1j]
    picture = Crop(centre, side * CELL_MM * px_per_mm, side).take(pixels)
    curves = [resampled(outline, 120) for outline in scan.outlines]
    margin = np.vstack(curves) @ [1, 1j] - own_centre, np.vstack(list(map(outward_normals, curves))) @ [1, 1j]
    coarse, fine = _Edges(picture, 0.1, *margin), _Edges(picture, 0.04, *margin)
    shifts = np.add.outer(SHIFTS_MM, 1j * SHIFTS_MM).ravel()
    scores = np.array([coarse.along(np.exp(1j * angle), shifts) for angle in TURNS])
    best = scores.max(axis=1)
    starts = [at for at in np.argsort(-best) if best[at] >= max(best[at - 1], best[(at + 1) % len(best)])][:4]
    tried = sorted((_refined(fine, TURNS[at], shifts[scores[at].argmax()]) for at in starts), key=lambda pair: -pair[0])
    score, placing = tried[0]
    rivals = [other for other, its in tried[1:] if abs(np.angle(its.turn / placing.turn)) > OTHER_PLACING_RAD]
    beside = fine.along(placing.turn, placing.shift + BESIDE_MM).mean()
    if score <= max(LEAST_LEAD * max(rivals, default=0), LEAST_CONTRAST * beside):
        raise Refusal(
            "no_fit",
            "The scan's margin fits no one place in the photo. The photo is too flatly lit, or is of another tooth.",
        )
    turn, shift = placing.turn * px_per_mm, (placing.shift - placing.turn * own_centre) * px_per_mm + centre @ [1, 1j]
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


class _Edges:
    def __init__(self, picture: Pixels, sigma_mm: float, points: Floats, normals: Floats) -> None:
        smooth = blur(picture, sigma_mm / CELL_MM)
        x, y = (cv2.Sobel(smooth, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        grid = HeightMap(smooth[..., 0], np.full(2, -REACH_MM), CELL_MM)
        self._tensor = [grid.with_heights(product.sum(axis=2)) for product in (x * x, x * y, y * y)]
        self._points, self._normals = points, normals

    def along(self, turn: complex, shifts: Floats) -> Floats:
        """For each shift, how strong the edges are that run along the margin. The root favours an unbroken edge."""
        places, normals = self._points * turn + shifts[:, None], self._normals * turn / abs(turn)
        xx, xy, yy = (np.nan_to_num(part.at(np.dstack([places.real, places.imag]))) for part in self._tensor)
        across = xx * normals.real**2 + 2 * xy * normals.real * normals.imag + yy * normals.imag**2
        return np.asarray((np.maximum(across, 0) ** 0.25).mean(axis=1))


def _refined(edges: _Edges, angle: float, shift: complex) -> tuple[float, Placing]:
    """The scale may move a little, since the margin is nearer the camera than the silhouette is."""

    def placing(steps: Floats) -> Placing:
        return Placing(
            np.exp(0.04 * np.tanh(steps[0]) + 1j * (angle + 0.05 * steps[1])), shift + 0.15 * (steps[2] + 1j * steps[3])
        )

    def cost(steps: Floats) -> float:
        return -float(edges.along(placing(steps).turn, np.array([placing(steps).shift]))[0])

    simplex = np.vstack([np.zeros(4), 0.6 * np.eye(4)])
    found = minimize(
        cost, np.zeros(4), method="Nelder-Mead", options={"initial_simplex": simplex, "xatol": 0.02, "fatol": 1e-3}
    )
    return -found.fun, placing(found.x)

"""How well a model's outlines match the labels (paper 2.8 and 3.1)."""

from collections.abc import Sequence

import cv2
import numpy as np

from prepgrade.domain.arrays import Mask
from prepgrade.domain.observation import NOMINAL_CROWN_MM
from prepgrade.evaluation.labelled import Labelled
from prepgrade.geometry import regions
from prepgrade.geometry.outline import filled, mean_width
from prepgrade.inference.networks import Networks
from prepgrade.segmentation.cavity import cavity_opinions

THRESHOLDS = (0.4, 0.45, 0.5, 0.55, 0.6)


def overlap(found: Mask, wanted: Mask, mm_per_px: float) -> dict[str, float]:
    """Distances are NaN where either mask is empty, and so is a share of nothing."""
    both, claimed, true = (float(mask.sum()) for mask in (found & wanted, found, wanted))
    gaps = np.full(1, np.nan)
    if claimed and true:
        edges = [mask & ~cv2.erode(mask.astype(np.uint8), np.ones((3, 3))).astype(bool) for mask in (found, wanted)]
        gaps = np.r_[regions.clearance(~edges[0])[edges[1]], regions.clearance(~edges[1])[edges[0]]] * mm_per_px
    return {
        "dice": 2 * both / (claimed + true) if claimed + true else 1.0,
        "iou": both / (claimed + true - both) if claimed + true else 1.0,
        "precision": both / claimed if claimed else np.nan,
        "recall": both / true if true else np.nan,
        "hd95_mm": float(np.percentile(gaps, 95)),
        "assd_mm": float(gaps.mean()),
    }


def evaluate(photos: Sequence[Labelled], networks: Networks) -> dict[str, float | None]:
    """Means over the photos, at a threshold of 0.5 unless another is named. `missed` counts cavities not found."""
    rows = []
    for photo in photos:
        opinions, wanted = cavity_opinions(photo.pixels, photo.silhouette, networks), photo.covers["cavity"] > 127
        mm_per_px = photo.mm_per_px or NOMINAL_CROWN_MM / mean_width(photo.silhouette)
        sweep = {
            level: overlap(filled(opinions.outlines(level), wanted.shape), wanted, mm_per_px) for level in THRESHOLDS
        }
        rows.append(
            sweep[0.5]
            | {f"{name} at {level:.2f}": sweep[level][name] for name in ("dice", "iou") for level in THRESHOLDS}
        )
    known = {name: [row[name] for row in rows if np.isfinite(row[name])] for name in rows[0]}
    means = {name: round(float(np.mean(values)), 4) if values else None for name, values in known.items()}
    return means | {"missed": sum(row["recall"] == 0 for row in rows)}

"""How the radiograph networks do on radiographs that they have not seen."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import mannwhitneyu

from prepgrade.domain.arrays import Floats, Mask
from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.radiograph_sets import LabelledRadiograph
from prepgrade.inference.networks import Networks, OnnxNetworks
from prepgrade.inference.repository import read_records
from prepgrade.radiograph import lesions
from prepgrade.radiograph.detector import LEAST_CONFIDENCE, box_overlaps, detect_teeth
from prepgrade.radiograph.halves import box_corners, caries_scores, half_corners

Figures = dict[str, float]
CARIOUS_SHARE = 0.3  # a half tooth is carious if it holds this much of a lesion


def lesion_centres(caries: Mask) -> Floats:
    return np.asarray(cv2.connectedComponentsWithStats(caries.view(np.uint8))[3][1:])


def unseen_figures(
    network: str, radiographs: Sequence[LabelledRadiograph], repository: Path, report: Callable[[str], None]
) -> Figures:
    """Leaves out what the network was trained on, and the other radiographs of those patients."""
    networks, trained = OnnxNetworks(repository, names=[network]), set(read_records(repository)["trained_photos"])
    seen = {one.patient for one in radiographs if one.sha256 in trained}
    unseen = [one for one in radiographs if one.patient not in seen and (network == "caries" or len(one.teeth))]
    if len(unseen) < len(radiographs):
        report(
            f"Left out {len(radiographs) - len(unseen)}: the model was trained on their patient, or they lack teeth."
        )
    if not unseen or (network != "teeth" and not any(one.caries.any() for one in unseen)):
        raise SetupError("No radiograph with these labels is left that is new to the model.")
    return {"caries": caries_figures, "teeth": detector_figures, "halves": half_figures}[network](unseen, networks)


def caries_figures(radiographs: Sequence[LabelledRadiograph], networks: Networks) -> Figures:
    """Crops are cut from the whole radiograph's answer, so the network is not told where a lesion is."""
    notes, crops, whole, found, false = networks.notes(lesions.NETWORK), [], [], [], []
    for one in radiographs:
        listed, numbered = lesions.lesions_in(lesions.caries_map(one.grey, networks), notes)
        claimed, reach = numbered > 0, lesions.CROP_PX * one.grey.shape[1] / int(notes["width_px"]) / 2
        count, true = cv2.connectedComponents(one.caries.view(np.uint8))
        found += np.isin(np.arange(1, count), true[claimed]).tolist()
        false.append(len(listed) - np.count_nonzero(np.unique(numbered[one.caries])))
        whole.append(_counts(claimed, one.caries))
        for x, y in lesion_centres(one.caries):
            crop = tuple(slice(max(round(at - reach), 0), round(at + reach)) for at in (y, x))
            crops.append(_counts(claimed[crop], one.caries[crop]))
    return {
        "lesions": len(found),
        "dice on lesion crops, pooled": _dice(np.sum(crops, axis=0)),
        "dice on lesion crops, mean": float(np.mean(list(map(_dice, crops)))),
        "dice on whole radiographs": _dice(np.sum(whole, axis=0)),
        "lesion recall": float(np.mean(found)),
        "false alarms per radiograph": float(np.mean(false)),
    }


def detector_figures(radiographs: Sequence[LabelledRadiograph], networks: Networks) -> Figures:
    """A box is right if it is the surest to overlap a true one by half."""
    claims = []
    for one in radiographs:
        boxes, confidence = detect_teeth(one.grey, networks, 0.05)
        free = np.ones(len(one.teeth))
        for overlaps, sureness in zip(box_overlaps(boxes, one.teeth), confidence, strict=True):
            claims.append((sureness, is_right := (overlaps * free).max() >= 0.5))
            free[np.argmax(overlaps * free)] *= not is_right
    confidence, right = np.array(sorted(claims, reverse=True)).reshape(-1, 2).T
    teeth, shown = sum(len(one.teeth) for one in radiographs), right[confidence > LEAST_CONFIDENCE]
    best_after = np.maximum.accumulate((np.cumsum(right) / np.arange(1, len(right) + 1))[::-1])[::-1]
    precision, recall = shown.sum() / max(len(shown), 1), shown.sum() / teeth
    return {"teeth": teeth, "precision": precision, "recall": recall, "AP at IoU 0.5": best_after @ right / teeth}


def labelled_halves(one: LabelledRadiograph) -> Iterator[tuple[Floats, bool]]:
    _, numbered, sizes, _ = cv2.connectedComponentsWithStats(one.caries.view(np.uint8))
    for half in (half for box in one.teeth for half in half_corners(box_corners(box))):
        (left, top), (right, bottom) = (corner.round().astype(int).clip(0) for corner in (half.min(0), half.max(0)))
        held = np.bincount(numbered[top:bottom, left:right].ravel(), minlength=len(sizes))
        yield half, bool((held >= CARIOUS_SHARE * sizes[:, 4])[1:].any())


def half_figures(radiographs: Sequence[LabelledRadiograph], networks: Networks) -> Figures:
    scores, carious = list[float](), list[bool]()
    for one in radiographs:
        halves, labels = zip(*labelled_halves(one), strict=True)
        scores += caries_scores(one.grey, halves, networks).tolist()
        carious += labels
    return classifier_figures(np.array(scores), np.array(carious))


def classifier_figures(scores: Floats, carious: Mask) -> Figures:
    """Most halves are sound, so accuracy alone would flatter a classifier that finds nothing."""
    called, pairs = scores > 0.5, carious.sum() * (~carious).sum()
    return {
        "half teeth": len(scores),
        "share carious": float(carious.mean()),
        "accuracy": float(np.mean(called == carious)),
        "sensitivity": float((called & carious).sum() / max(carious.sum(), 1)),
        "specificity": float((~called & ~carious).sum() / max((~carious).sum(), 1)),
        "AUC": float(mannwhitneyu(scores[carious], scores[~carious]).statistic / pairs) if pairs else 0.5,
    }


def _counts(claimed: Mask, true: Mask) -> Floats:
    return np.array([np.count_nonzero(claimed & true), np.count_nonzero(claimed) + np.count_nonzero(true)])


def _dice(counts: Floats) -> float:
    return float(2 * counts[0] / max(counts[1], 1))

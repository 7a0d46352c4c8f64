"""Labelled jaws on disk, and how well the jaw networks find their teeth."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from prepgrade.arch.segment import DOUBTFUL_BELOW, LEAST_TEETH, face_labels, segment_arch
from prepgrade.domain.arch import GUM, LOWER_ORDER, UNLABELLED, UPPER_ORDER, LabelledArch
from prepgrade.domain.arrays import Floats, Mask
from prepgrade.domain.reasons import Refusal, SetupError
from prepgrade.domain.scan import Scan
from prepgrade.inference.networks import Networks
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.scans import SCAN_SUFFIXES, read_scan
from prepgrade.inputs.vertex_labels import read_vertex_labels
from prepgrade.mesh.surface import welded


def read_arches(folder: Path, report: Callable[[str], None]) -> list[LabelledArch]:
    """Each is an npz of `vertices`, `faces` and `face_fdi`, or a mesh with a JSON of its name, as in Teeth3DS."""
    found = []
    for file in sorted(folder.rglob("[!.]*")):
        try:
            if file.suffix.lower() in (".npz", *SCAN_SUFFIXES):
                found.append(_checked(_from_npz(file) if file.suffix.lower() == ".npz" else _from_mesh(file)))
        except Refusal as refusal:
            report(f"Left out {file.name}: {refusal}")
    if not found:
        raise SetupError(f"{folder} holds no labelled jaws.")
    return found


def _from_npz(file: Path) -> LabelledArch:
    try:
        with np.load(file) as stored:
            return LabelledArch(Scan(stored["vertices"].astype(float), stored["faces"].astype(int)), stored["face_fdi"])
    except (KeyError, ValueError, zipfile.BadZipFile):
        raise Refusal("labels_unfit", "It does not hold `vertices`, `faces` and `face_fdi`.") from None


def _from_mesh(file: Path) -> LabelledArch:
    if not file.with_suffix(".json").exists():
        raise Refusal("unlabelled", "It has no JSON file of the same name.")
    scan, labels = read_scan(file.read_bytes(), Limits()), read_vertex_labels(file.with_suffix(".json").read_bytes())
    if len(labels) != len(scan.vertices):
        raise Refusal("labels_unfit", f"It has {len(scan.vertices):,} vertices and {len(labels):,} labels.")
    return LabelledArch(scan, face_labels(scan, labels))


def _checked(arch: LabelledArch) -> LabelledArch:
    numbers = set(np.unique(arch.face_fdi).tolist()) - {GUM, UNLABELLED}
    fits = len(arch.face_fdi) == len(arch.scan.faces) and (numbers <= set(LOWER_ORDER) or numbers <= set(UPPER_ORDER))
    if not fits or len(numbers) < LEAST_TEETH:
        raise Refusal("labels_unfit", "It needs a label for each face, and three or more permanent teeth of one jaw.")
    return arch


def arch_figures(arches: Sequence[LabelledArch], networks: Networks) -> dict[str, float]:
    """Means over the teeth, in seeded random poses and counted in faces. A wrong number scores a Dice of 0."""
    rng = np.random.default_rng(0)
    rows = [row for arch in arches for row in _teeth(arch, Rotation.random(rng=rng), networks)]
    dice, any_number, hd95_mm, right, doubtful = np.array(rows).T
    return {
        "jaws": len(arches),
        "teeth": len(rows),
        "dice": dice.mean(),
        "iou": (dice / (2 - dice)).mean(),
        "dice, whatever the number": any_number.mean(),
        "hd95_mm": float(np.nanmean(hd95_mm)) if np.isfinite(hd95_mm).any() else np.nan,
        "numbering accuracy": right.mean(),
        "marked doubtful": doubtful.mean(),
        "wrong and not marked": np.mean((any_number > 0.5) & (right == 0) & (doubtful == 0)),
    }


def _teeth(arch: LabelledArch, turn: Rotation, networks: Networks) -> Iterator[tuple[float, ...]]:
    known = arch.face_fdi != UNLABELLED
    try:
        found = segment_arch(Scan(turn.apply(arch.scan.vertices), arch.scan.faces), networks)
    except Refusal:
        found = None
    for fdi in np.unique(arch.face_fdi[arch.face_fdi > 0]).tolist():
        true = arch.face_fdi == fdi
        if found is None or not found.face_fdi[true].any():
            yield 0, 0, np.nan, 0, 0
            continue
        called = int(np.bincount(found.face_fdi[true])[1:].argmax()) + 1
        own, same = ((found.face_fdi == number) & known for number in (called, fdi))
        first, second = (_border_mm(arch.scan, faces) for faces in (own, true))
        gaps = np.r_[KDTree(first).query(second)[0], KDTree(second).query(first)[0]]
        dice = [2 * (faces & true).sum() / (faces.sum() + true.sum()) for faces in (same, own)]
        yield *dice, np.percentile(gaps, 95), called == fdi, found.confidence.get(called, 0) < DOUBTFUL_BELOW


def _border_mm(scan: Scan, faces: Mask) -> Floats:
    """The vertices that these faces share with others; all of theirs, if they stand alone."""
    places = welded(scan.vertices)
    own = np.unique(scan.faces[faces])
    shared = own[np.isin(places[own], places[scan.faces[~faces]])]
    return np.asarray(scan.vertices[shared if len(shared) else own])

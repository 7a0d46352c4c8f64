"""A school's radiographs with their labels, and whose each is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from prepgrade.domain.arrays import Floats, Mask, Pixels
from prepgrade.domain.reasons import Refusal, SetupError
from prepgrade.evaluation.annotations import Annotation, Vocabulary, is_mask, matched, own_folder, read_annotations
from prepgrade.evaluation.box_files import BoxFiles
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.radiographs import Radiograph, may_be_radiograph, patient_of, read_radiograph
from prepgrade.inputs.sources import Source, is_clutter
from prepgrade.inputs.table import read_table

PARTS = Vocabulary(
    {"caries": r".*(caries|carious|decay|lesions?|cavit(y|ies)).*|masks?", "teeth": r"tooth\d*|teeth|[1-4][1-8]"},
    takes_boxes=True,
)
MANIFEST_COLUMNS = {"file": ("file name", "path", "image"), "patient": ("patient id", "subject")}


@dataclass(frozen=True)
class LabelledRadiograph:
    """`teeth` is (n, 4) boxes. `patient` is held only to split by."""

    grey: Pixels
    sha256: str
    patient: str | None
    caries: Mask
    teeth: Floats


def read_radiograph_set(folder: Path, one_each: bool, report: Callable[[str], None]) -> list[LabelledRadiograph]:
    """A radiograph with no label file is left out, since it cannot be told from one that nobody has read."""
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. If it is a zip, unpack it first.")
    annotations, box_files, patients = read_annotations(folder, PARTS), BoxFiles(folder, PARTS), _patients(folder)
    read: dict[PurePosixPath, tuple[Radiograph, str | None]] = {}
    for file in sorted(folder.rglob("*")):
        name = PurePosixPath(file.relative_to(folder).as_posix())
        if not file.is_file() or not may_be_radiograph(file.name) or is_clutter(name) or is_mask(name, PARTS):
            continue
        try:
            radiograph = read_radiograph(data := Source(name, file).read(Limits()), Limits())
        except Refusal as refusal:
            report(f"Left out {name}: {refusal}")
            continue
        listed = patients.get(str(name).casefold()) or patients.get(name.name.casefold())
        read[name] = radiograph, listed or patient_of(data) or own_folder(name) or (str(name) if one_each else None)
        annotations += box_files.annotations(file, (radiograph.grey.shape[1], radiograph.grey.shape[0]))
    labels = matched(annotations, read)
    if unlabelled := len(read) - len(labels):
        report(f"Left out {unlabelled} radiographs that have no labels. Give a sound one an empty mask or label file.")
    found = [_labelled(name, *read[name], labels[name]) for name in read if name in labels]
    return list({one.sha256: one for one in found}.values())


def split_by_patient(
    radiographs: Sequence[LabelledRadiograph], held_share: float, seed: int
) -> tuple[list[LabelledRadiograph], list[LabelledRadiograph]]:
    if any(one.patient is None for one in radiographs):
        raise SetupError(
            "It is not known whose each radiograph is. Put each patient's in a folder of their own, add a "
            "manifest.csv with `file` and `patient`, or give --one-each if no patient has two."
        )
    patients = list(dict.fromkeys(one.patient for one in radiographs))
    if len(patients) < 5:
        raise SetupError(f"The labelled radiographs are of {len(patients)} patients, and at least 5 are needed.")
    chosen = np.random.default_rng(seed).permutation(len(patients))[: max(1, round(held_share * len(patients)))]
    held = {patients[at] for at in chosen}
    return [one for one in radiographs if one.patient not in held], [one for one in radiographs if one.patient in held]


def _patients(folder: Path) -> dict[str, str]:
    tables = [file for file in folder.iterdir() if file.name.lower() == "manifest.csv"]
    rows = [row for file in tables for row in read_table(file.read_bytes(), file.name, MANIFEST_COLUMNS, "patient")]
    if faulty := [row for row in rows if len(row.cells) < 2]:
        raise SetupError(f"{faulty[0].place} needs both a file and a patient.")
    return {row.cells["file"].replace("\\", "/").casefold(): row.cells["patient"].casefold() for row in rows}


def _labelled(
    name: PurePosixPath, radiograph: Radiograph, patient: str | None, labels: Annotation
) -> LabelledRadiograph:
    """A lesion that has only a box is taken as the ellipse in it."""
    size_px = (radiograph.grey.shape[1], radiograph.grey.shape[0])
    if labels.size_px != size_px:
        sizes = "is {} × {}, and its labels are for {} × {}".format(*size_px, *labels.size_px)
        raise SetupError(f"{name} {sizes}. Label the radiograph at its own size.")
    caries = np.zeros(size_px[::-1], np.uint8)
    for draw in labels.shapes["caries"]:
        caries |= draw(size_px)
    for left, top, right, bottom in labels.boxes["caries"]:
        cv2.ellipse(caries, (((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top), 0), (1,), -1)
    teeth = list(labels.boxes["teeth"])
    for draw in labels.shapes["teeth"]:
        regions = cv2.connectedComponentsWithStats(draw(size_px).astype(np.uint8))[2][1:, :4].tolist()
        teeth += [(left, top, left + width, top + height) for left, top, width, height in regions]
    boxes = np.array(teeth, float).reshape(-1, 4)
    return LabelledRadiograph(
        radiograph.grey, radiograph.sha256, patient, caries.view(bool), boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]
    )

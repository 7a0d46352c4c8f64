import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from teeth import plan, posed, scan_of

from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.labelled import read_labelled
from prepgrade.evaluation.overlap import overlap
from prepgrade.geometry.outline import level_curves
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.segmentation.cavity import cavity_opinions
from prepgrade.synthetic.examples import example_tooth, scan_bytes

CUT = plan(width_mm=1.5, stray_mm=0.3)
PHOTO = example_tooth(CUT).photo()
MASK = PHOTO.cavity > 0.5
POLYGON = level_curves(PHOTO.cavity)[0][::4] + 0.5


def cvat(shape, width=640):
    return f'<annotations><image name="ana/1.jpg" width="{width}" height="640">{shape}</image></annotations>'


def coco(segmentation, label="Cavity"):
    image, shape = {"id": 1, "file_name": "1.jpg", "width": 640, "height": 640}, {"image_id": 1, "category_id": 7}
    return json.dumps(
        {
            "images": [image],
            "categories": [{"id": 7, "name": label}],
            "annotations": [shape | {"segmentation": segmentation}],
        }
    )


def runs(mask):
    return np.diff(np.r_[0, np.flatnonzero(np.diff(mask.ravel())) + 1, mask.size]).tolist()


def read(folder, files):
    for name, content in {"images/ana/1.jpg": PHOTO.pixels, **files}.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(file)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
    notes = []
    return read_labelled(folder, OnnxNetworks(), notes.append), notes


FORMS = {
    "cvat polygon": {
        "annotations.xml": cvat(f'<polygon label="Main cavity" points="{";".join(f"{x},{y}" for x, y in POLYGON)}"/>')
    },
    "cvat brush": {
        "a.xml": cvat(
            f'<mask label="cavity" left="0" top="9" width="640" height="631" rle="{str(runs(MASK[9:]))[1:-1]}"/>'
        )
    },
    "coco polygon": {"annotations/a.json": coco([POLYGON.ravel().tolist()])},
    "coco runs": {"a.json": coco({"size": [640, 640], "counts": runs(MASK.T)})},
    "coco packed": {
        "a.json": coco({"size": [640, 640], "counts": coco_mask.encode(np.asfortranarray(MASK))["counts"].decode()})
    },
    "cvat masks": {
        "SegmentationClass/ana/1.png": MASK[..., None] * np.uint8([9, 200, 9]),
        "labelmap.txt": "background:0,0,0::\ncavity:9,200,9::",
    },
    "a scan": {"images/ana/1.stl": scan_bytes(posed(scan_of(CUT), 2))},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_mask_folders_label(tmp_path, form):
    ((wanted,), _), ((found,), notes) = (
        read(tmp_path / "a", {"Cavity/ana/1.png": MASK}),
        read(tmp_path / "b", FORMS[form]),
    )
    assert overlap(found.covers["cavity"] > 127, wanted.covers["cavity"] > 127, 1)["dice"] > (
        0.96 if form == "a scan" else 0.99
    )
    assert (found.group, notes) == ("ana", [])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"cavity/ana/1.png": MASK[:320]}, "1.jpg is 640 × 640 upright, and its mask 640 × 320"),
        ({"a.xml": cvat('<box label="cavity"/>')}, "has a box"),
        ({"a.json": coco([[1, 1, 5, 1, 5, 5]], "caries")}, "label 'caries'"),
        ({"a.json": coco([[1, 1, 5, 1]])}, "fewer than three"),
        ({"a.xml": cvat("")[:40]}, "damaged"),
        ({"cavity/2.png": MASK}, "2 is annotated, but is not in the folder"),
    ],
)
def test_a_faulty_annotation_is_named(tmp_path, files, cause):
    with pytest.raises(SetupError, match=cause):
        read(tmp_path, files)


def test_a_photo_with_another_tooths_scan_is_left_out(tmp_path):
    other = scan_of(plan(width_mm=2.6, extensions_mm=(), ridges_mm=(2.6, 2.4)), crown_seed=8, cusps=4)
    photos, notes = read(tmp_path, {"images/ana/1.stl": scan_bytes(other)})
    assert (photos, len(notes)) == ([], 1)


def test_overlap_figures_on_two_squares():
    wanted = np.zeros((60, 60), bool)
    wanted[10:50, 10:50] = True
    found = overlap(wanted & (np.arange(60) < 40), wanted, 0.1)
    assert [found[name] for name in ("dice", "iou", "precision", "recall", "hd95_mm")] == pytest.approx(
        [6 / 7, 0.75, 1, 0.75, 1]
    )
    assert 0.1 < found["assd_mm"] < 0.4


def test_a_scan_labels_a_photo_in_which_the_network_sees_no_cavity(tmp_path):
    as_amalgam = {"images/ana/1.jpg": (PHOTO.pixels * (1 - 0.8 * PHOTO.cavity[..., None])).astype(np.uint8)}
    (wanted,), _ = read(tmp_path / "a", as_amalgam | {"cavity/ana/1.png": MASK})
    (found,), _ = read(tmp_path / "b", as_amalgam | FORMS["a scan"])
    assert cavity_opinions(found.pixels, found.silhouette, OnnxNetworks()).outlines() == []
    assert overlap(found.covers["cavity"] > 127, wanted.covers["cavity"] > 127, 1)["dice"] > 0.97

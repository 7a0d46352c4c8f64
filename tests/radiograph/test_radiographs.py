import io
import json

import gdcm
import numpy as np
import pydicom
import pytest
from jaws import PATIENT, dicom, encoded, radiograph
from PIL import Image
from typer.testing import CliRunner

from prepgrade.cli import app
from prepgrade.domain.findings import NOT_A_DIAGNOSIS
from prepgrade.domain.reasons import Refusal, SetupError
from prepgrade.evaluation.radiograph_sets import read_radiograph_set, split_by_patient
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.radiographs import anonymous_dicom, read_radiograph
from prepgrade.radiograph.detector import box_overlaps
from prepgrade.radiograph.enhancement import ABLATION, enhanced
from prepgrade.radiograph.split import split_bitewing

GREY, BOXES, CARIES = radiograph()
DEEP = GREY.astype(np.uint16) * 16
FORMS = {
    "png": encoded(GREY),
    "16-bit tiff": encoded(DEEP * 16, "TIFF"),
    "jpeg": encoded(GREY, "JPEG", quality=95),
    "8-bit dicom": dicom(GREY),
    "12-bit dicom": dicom(DEEP, 12),
    "inverted": dicom(4095 - DEEP, 12, "MONOCHROME1"),
    "inverted and said twice": dicom(4095 - DEEP, 12, "MONOCHROME1", PresentationLUTShape="INVERSE"),
    "rescaled": dicom((DEEP.astype(np.int16) - 2000), 16, RescaleSlope=2, RescaleIntercept=-50),
}


def likeness(data):
    return np.corrcoef(read_radiograph(data, Limits()).grey.ravel(), GREY.ravel())[0, 1]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_picture(form):
    assert likeness(FORMS[form]) > 0.995


def test_lossless_jpeg_is_read_exactly(tmp_path):
    (plain := tmp_path / "plain.dcm").write_bytes(FORMS["12-bit dicom"])
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(plain))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(packed := tmp_path / "packed.dcm"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    assert pydicom.dcmread(packed).file_meta.TransferSyntaxUID.is_compressed
    files = (plain.read_bytes(), packed.read_bytes(), anonymous_dicom(packed.read_bytes()))
    assert len({read_radiograph(data, Limits()).sha256 for data in files}) == 1


def test_the_files_window_is_applied():
    grey = read_radiograph(dicom(DEEP, 12, WindowCenter=130 * 16, WindowWidth=60 * 16), Limits()).grey
    assert (grey[GREY < 100].max(), grey[GREY > 160].min()) == (0, 255)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (FORMS["12-bit dicom"][:9000], "unreadable_radiograph"),
        (FORMS["png"][:9000], "unreadable_radiograph"),
        (dicom(GREY, BurnedInAnnotation="YES"), "identified"),
        (dicom(np.stack([GREY, GREY])), "several_frames"),
        (dicom(GREY, Rows=60000, Columns=60000), "too_large"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_with_its_cause(data, code):
    with pytest.raises(Refusal) as refusal:
        read_radiograph(data, Limits())
    assert refusal.value.reason.code == code


@pytest.mark.parametrize("turn", [-10, -4, 0, 7, 10])
def test_the_split_finds_each_tooth_however_the_film_is_turned(turn):
    split = split_bitewing(np.asarray(Image.fromarray(GREY).rotate(turn, Image.Resampling.BILINEAR, expand=True)))
    assert abs(split.turn_deg + turn) <= 1
    assert [tooth.jaw for tooth in split.teeth] == ["upper"] * 4 + ["lower"] * 4


def test_the_splits_boxes_are_the_teeths():
    found = np.array([[*tooth.corners[0], *tooth.corners[2]] for tooth in split_bitewing(GREY).teeth])
    assert box_overlaps(found, BOXES).diagonal().min() > 0.75


@pytest.mark.parametrize(
    "grey",
    [
        GREY * 0,
        GREY * 0 + 255,
        GREY * 0 + 90,
        GREY[:200],
        np.random.default_rng(0).integers(0, 255, (400, 500), np.uint8),
    ],
    ids=range(5),
)
def test_what_is_no_bitewing_is_refused(grey):
    with pytest.raises(Refusal, match="No upper and lower row"):
        split_bitewing(grey)


def test_each_enhancement_spreads_a_flat_picture_in_its_own_way():
    flat = GREY // 4 + 90
    pictures = {name: enhanced(flat, name) for name in ABLATION}
    assert all(picture.std() > 1.1 * flat.std() for name, picture in pictures.items() if name != "none")
    assert len({pictures[name].tobytes() for name in ABLATION[:4]}) == 4


@pytest.mark.parametrize(("command", "size_px"), [("bitewing", (640, 480)), ("panoramic", (960, 480))])
def test_with_no_model_nothing_is_said_of_caries_or_of_the_patient(tmp_path, command, size_px):
    (file := tmp_path / "1.dcm").write_bytes(dicom(radiograph(size_px=size_px)[0]))
    done = CliRunner().invoke(app, [command, str(file), "--out", str(tmp_path / "out")])
    result = json.loads((tmp_path / "out/1/result.json").read_text())
    assert (done.exit_code, result["status"], result["lesions"], result["notice"]) == (
        0,
        "incomplete",
        None,
        NOT_A_DIAGNOSIS,
    )
    assert [tooth["halves"] for tooth in result["teeth"] or []] == [None] * (8 if command == "bitewing" else 0)
    assert "prepgrade train" in done.output and NOT_A_DIAGNOSIS in done.output
    written = b"".join(file.read_bytes() for file in (tmp_path / "out/1").iterdir()) + done.output.encode()
    assert PATIENT.encode() not in written and b"P-1815" not in written


def write_labels(folder, form):
    (folder / "images").mkdir()
    (folder / "images/a.png").write_bytes(FORMS["png"])
    rows, columns = np.nonzero(radiograph(lesions=1)[2])
    labelled = [("tooth", box) for box in BOXES.tolist()] + [
        ("Caries", [int(f(at)) for f in (min, max) for at in (columns, rows)])
    ]
    if form == "yolo":
        (folder / "data.yaml").write_text("names: [tooth, Caries]")
        lines = [
            f"{int(name != 'tooth')} {(a + c) / 1280} {(b + d) / 960} {(c - a) / 640} {(d - b) / 480}"
            for name, (a, b, c, d) in labelled
        ]
        (folder / "labels").mkdir()
        (folder / "labels/a.txt").write_text("\r\n".join(lines) + "\r\n\r\n")
    elif form == "voc":
        sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
        shape = "<object><name>{}</name><bndbox>" + sides + "</bndbox></object>"
        head = "<filename>a.png</filename><size><width>640</width><height>480</height></size>"
        (folder / "a.xml").write_text(
            f"<annotation>{head}{''.join(shape.format(name, *box) for name, box in labelled)}</annotation>"
        )
    elif form == "coco":
        shapes = [
            {"image_id": 1, "category_id": int(name != "tooth"), "bbox": [a, b, c - a, d - b]}
            for name, (a, b, c, d) in labelled
        ]
        images, names = (
            [{"id": 1, "file_name": "a.png", "width": 640, "height": 480}],
            [{"id": 0, "name": "tooth"}, {"id": 1, "name": "Caries"}],
        )
        (folder / "coco.json").write_text(json.dumps({"images": images, "annotations": shapes, "categories": names}))
    else:
        for name in ("caries", "teeth"):
            (folder / name).mkdir()
        Image.fromarray(radiograph(lesions=1)[2]).save(folder / "caries/a.png")
        np.savetxt(folder / "teeth/a.txt", BOXES)


@pytest.mark.parametrize("form", ["masks", "yolo", "voc", "coco"])
def test_every_label_format_gives_the_same_labels(tmp_path, form):
    write_labels(tmp_path, form)
    (found,), true = read_radiograph_set(tmp_path, True, pytest.fail), radiograph(lesions=1)[2]
    assert np.allclose(found.teeth, BOXES)
    assert (found.caries & true).sum() / (found.caries | true).sum() > 0.85


def test_a_patients_radiographs_stay_on_one_side(tmp_path):
    for name in ("images", "caries"):
        (tmp_path / name).mkdir()
    for number in range(12):
        grey, _, caries = radiograph(number, (160, 128))
        (tmp_path / f"images/{number}.png").write_bytes(encoded(grey))
        Image.fromarray(caries).save(tmp_path / f"caries/{number}.png")
    with pytest.raises(SetupError, match="not known whose"):
        split_by_patient(read_radiograph_set(tmp_path, False, print), 0.3, 0)
    (tmp_path / "manifest.csv").write_text(
        "File;Patient ID\n" + "".join(f"{at}.png;{'pP'[at % 2]}{at // 2}\n" for at in range(12))
    )
    for seed in range(5):
        sides = split_by_patient(read_radiograph_set(tmp_path, False, print), 0.3, seed)
        assert (list(map(len, sides)), set.intersection(*({one.patient for one in side} for side in sides))) == (
            [8, 4],
            set(),
        )


def test_an_anonymous_dicom_keeps_only_the_picture():
    data = dicom(DEEP, 12, PatientBirthDate="18151210", InstitutionName="St Elsewhere", PixelSpacing=[0.02, 0.02])
    bare = anonymous_dicom(data)
    assert not any(
        text in bare
        for text in (b"Lovelace", b"1815", b"Elsewhere", pydicom.dcmread(io.BytesIO(data)).SOPInstanceUID.encode())
    )
    assert (likeness(bare) > 0.999, read_radiograph(bare, Limits()).mm_per_px) == (True, 0.02)

import io
import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from prepgrade.domain.reasons import Refusal
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo
from prepgrade.inputs.scans import read_scan

BALL = trimesh.creation.icosphere(2, 5)
STL, ASCII_STL, PLY, OBJ = (BALL.export(file_type=kind) for kind in ("stl", "stl_ascii", "ply", "obj"))
ASCII_PLY = BALL.export(file_type="ply", encoding="ascii")
GREY = np.add.outer(np.linspace(0, 60, 96), np.linspace(0, 195, 128)).astype(np.uint8)
PICTURE = Image.fromarray(GREY).convert("RGB")


def saved(image, kind, orientation=None, **options):
    if orientation:
        exif = Image.Exif()
        exif[0x0112] = orientation
        options["exif"] = exif.tobytes()
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        STL,
        b"solid scan".ljust(80) + STL[80:],
        b"plywood".ljust(80) + STL[80:] + b"\0\0",
        ASCII_STL.replace("\n", "\r\n").encode(),
        ASCII_STL.upper().encode(),
        ASCII_STL.replace("solid", "solid dent_é", 1).encode("cp1252"),
        ASCII_STL.encode("utf-8-sig"),
        PLY,
        ASCII_PLY,
        ASCII_PLY.replace(b"\n", b"\r\n"),
        OBJ.encode(),
        ("# créé\r\nmtllib missing.mtl\r\nusemtl enamel\r\n" + OBJ.replace("\n", "\r\n")).encode("cp1252"),
    ],
    ids=lambda data: repr(data[:12]),
)
def test_every_form_of_scan_gives_the_same_triangles(data):
    scan = read_scan(data, Limits())
    assert scan.vertices[scan.faces] == pytest.approx(BALL.triangles, abs=1e-5)


@pytest.mark.parametrize(
    "data", [STL, ASCII_STL.encode(), PLY, ASCII_PLY], ids=["stl", "ascii stl", "ply", "ascii ply"]
)
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_a_scan_that_is_cut_short_is_refused(data, share):
    with pytest.raises(Refusal, match="cut short"):
        read_scan(data[: int(len(data) * share)], Limits())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"see the other folder\n", "not an STL"),
        (STL[:96] + struct.pack("<f", np.nan) + STL[100:], "not numbers"),
        (trimesh.PointCloud(BALL.vertices).export(file_type="ply"), "point cloud"),
    ],
)
def test_a_bad_scan_is_refused_with_its_cause(data, cause):
    with pytest.raises(Refusal, match=cause):
        read_scan(data, Limits())


@pytest.mark.parametrize("data", [STL, ASCII_STL.encode(), PLY, OBJ.encode()], ids=["stl", "ascii", "ply", "obj"])
def test_a_scan_past_the_limit_is_refused(data):
    with pytest.raises(Refusal, match="320 faces and the limit is 319"):
        read_scan(data, Limits(scan_faces=319))


@pytest.mark.parametrize(
    "data",
    [
        saved(PICTURE, "JPEG", quality=95),
        saved(PICTURE, "MPO", save_all=True, append_images=[PICTURE.reduce(4)], quality=95),
        saved(PICTURE.convert("CMYK"), "JPEG", quality=95),
        saved(PICTURE.convert("RGBA"), "PNG"),
        saved(PICTURE.convert("LA"), "PNG"),
        saved(Image.fromarray(GREY.astype(np.uint16) * 257), "PNG"),
        saved(Image.fromarray(GREY.astype(np.uint16) * 16), "TIFF"),
        *(saved(PICTURE.rotate(90, expand=True), kind, 6) for kind in ("JPEG", "PNG", "TIFF", "WEBP", "HEIF")),
        saved(PICTURE.rotate(180), "JPEG", 3),
    ],
    ids=lambda data: repr(data[:12]),
)
def test_every_form_of_photo_gives_the_same_upright_pixels(data):
    photo = Photo(data, Limits())
    assert photo.size_px == (128, 96)
    assert np.abs(photo.pixels(1000) - GREY[..., None].astype(int)).mean() < 2
    assert photo.pixels(32).shape == (24, 32, 3)


def test_a_photo_past_the_limit_is_refused_from_its_header():
    header = saved(Image.new("1", (14_000, 14_000)), "PNG")[:200]
    with pytest.raises(Refusal, match="over 120 megapixels"):
        Photo(header, Limits())


@settings(max_examples=150)
@given(
    st.sampled_from([STL, PLY, ASCII_PLY, OBJ.encode(), saved(PICTURE, "JPEG"), saved(PICTURE, "PNG")]),
    st.integers(0, 400),
    st.binary(max_size=8),
)
def test_a_damaged_file_is_read_or_refused_and_nothing_else(data, at, junk):
    data = data[:at] + junk + data[at + 4 :]
    for read in (lambda: read_scan(data, Limits()).faces, lambda: Photo(data, Limits()).pixels(64)):
        try:
            assert read().shape[-1] == 3
        except Refusal as refusal:
            assert refusal.reason.message


@pytest.mark.parametrize("bits", [12, 16])
def test_a_deep_grey_photo_keeps_its_exposure(bits):
    grey = np.random.default_rng(0).integers(0, 200, (40, 50))
    Image.fromarray(np.round(grey * (2**bits - 1) / 255).astype(np.uint16)).save(file := io.BytesIO(), "TIFF")
    assert np.array_equal(Photo(file.getvalue(), Limits()).pixels(50)[..., 0], grey)

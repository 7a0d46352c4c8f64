import io
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photo_tags import strip_tags
from prepgrade.inputs.photos import Photo

PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8))
KINDS = {"JPEG": {"progressive": True, "comment": "SECRET"}, "MPO": {"save_all": True, "append_images": [PICTURE]}}
KINDS |= {"PNG": {}, "WEBP": {}, "TIFF": {}, "HEIF": {}}


def tagged(kind):
    exif, file = Image.Exif(), io.BytesIO()
    exif.update(
        {
            0x0112: 6,
            0x010F: "SECRET maker",
            0x8825: {2: (51.0, 30.0, 7.0), 27: b"SECRET place"},
            0x8769: {0xA431: "SECRET serial"},
        }
    )
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><a GPS="SECRET"/></x:xmpmeta>'
    PICTURE.save(file, kind, exif=exif.tobytes(), xmp=xmp, **KINDS[kind])
    return file.getvalue() + b"SECRET video" * (kind == "JPEG")


def stripped(data):
    with tempfile.TemporaryFile() as file:
        file.write(data)
        strip_tags(file)
        return file.read()


@pytest.mark.parametrize("kind", KINDS)
def test_tags_go_and_the_upright_pixels_stay(kind):
    before, after = tagged(kind), stripped(tagged(kind))
    assert b"SECRET" in before
    assert b"SECRET" not in after
    assert np.array_equal(Photo(after, Limits()).pixels(99), Photo(before, Limits()).pixels(99))
    assert Photo(after, Limits()).size_px == (48, 64)
    assert stripped(after) == after


@settings(max_examples=200)
@given(
    st.sampled_from([tagged(kind) for kind in KINDS]), st.integers(0, 400), st.binary(max_size=6), st.integers(0, 900)
)
def test_a_damaged_photo_never_grows_or_raises(data, at, junk, length):
    data = (data[:at] + junk + data[at + len(junk) :])[:length]
    assert len(stripped(data)) <= len(data)

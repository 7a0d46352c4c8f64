"""Radiographs as greys in which enamel is bright. Nothing but the pixels and their size leaves this module."""

import hashlib
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from prepgrade.domain.arrays import Pixels
from prepgrade.domain.reasons import Refusal
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import PHOTO_SUFFIXES, Photo

LEAST_SIDE_PX = 128
# All that is needed to draw the picture. Every other tag may say who the patient is.
PICTURE_TAGS = (
    *("SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData", "PresentationLUTShape"),
    *("RescaleSlope", "RescaleIntercept", "WindowCenter", "WindowWidth", "VOILUTFunction", "VOILUTSequence"),
    *("ModalityLUTSequence", "ImagerPixelSpacing", "PixelSpacing"),
)


@dataclass(frozen=True)
class Radiograph:
    grey: Pixels
    mm_per_px: float | None = None

    @property
    def sha256(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self.grey).tobytes()).hexdigest()


def read_radiograph(data: bytes, limits: Limits) -> Radiograph:
    if is_dicom(data):
        radiograph = _from_dicom(data, limits)
    else:
        try:
            photo = Photo(data, limits)
            radiograph = Radiograph(np.asarray(photo.pixels(max(photo.size_px))[..., 1]))
        except Refusal as refusal:
            raise refusal if refusal.reason.code == "too_large" else _unreadable() from None
    if min(radiograph.grey.shape) < LEAST_SIDE_PX:
        raise Refusal("too_small", f"The radiograph is under {LEAST_SIDE_PX} pixels across. Export it at full size.")
    return radiograph


def may_be_radiograph(file_name: str) -> bool:
    """A DICOM file often has no suffix, or a dotted number for a name."""
    suffix = PurePosixPath(file_name).suffix.lower()
    is_listing = file_name.upper() in ("DICOMDIR", "LICENSE", "README")
    return (suffix in (*PHOTO_SUFFIXES, ".dcm", ".dicom", "") or suffix[1:].isdigit()) and not is_listing


def is_dicom(data: bytes) -> bool:
    return data[128:132] == b"DICM"


def patient_of(data: bytes) -> str | None:
    """Only to keep a patient's radiographs on one side of a split. It is never written or shown."""
    if not is_dicom(data):
        return None
    with _opened(data) as dataset:
        return str(dataset.get("PatientID") or dataset.get("PatientName") or "") or None


def anonymous_dicom(data: bytes) -> bytes:
    """The same picture, still encoded, with no other tag."""
    import pydicom

    with _opened(data) as dataset:
        bare, file = pydicom.Dataset(), io.BytesIO()
        bare.update({dataset[name].tag: dataset[name] for name in PICTURE_TAGS if name in dataset})
        bare.SOPClassUID, bare.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, "2.25.0"
        bare.file_meta = pydicom.FileMetaDataset()
        bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
        bare.save_as(file, enforce_file_format=True)
    return file.getvalue()


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    """pydicom's warnings and errors quote the values of tags, so none is passed on."""
    import pydicom

    logging.getLogger("pydicom").disabled = True
    logging.getLogger("pydicom").propagate = False
    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = pydicom.dcmread(io.BytesIO(data))
            if dataset.get("BurnedInAnnotation") == "YES":
                advice = "Export it without the patient's details."
                raise Refusal("identified", f"The file says that text is burned into the picture. {advice}")
            yield dataset
    except Refusal:
        raise
    except Exception:
        raise _unreadable() from None


def _from_dicom(data: bytes, limits: Limits) -> Radiograph:
    from pydicom.pixels.processing import apply_modality_lut, apply_voi_lut

    with _opened(data) as dataset:
        if int(dataset.get("NumberOfFrames") or 1) > 1:
            raise Refusal("several_frames", "The file holds several pictures. Export one radiograph for each file.")
        if dataset.Rows * dataset.Columns > limits.photo_megapixels * 1e6:
            raise Refusal("too_large", f"The radiograph has over {limits.photo_megapixels:g} megapixels. Shrink it.")
        stored = dataset.pixel_array
        values = apply_voi_lut(apply_modality_lut(stored, dataset), dataset) if stored.ndim == 2 else stored[..., 1]
        is_windowed = "WindowWidth" in dataset or "VOILUTSequence" in dataset
        low, high = np.percentile(values, [0, 100] if is_windowed else [0.1, 99.9])
        grey = np.interp(values, [low, max(high, low + 1e-6)], [0, 255]).round().astype(np.uint8)
        shown = (dataset.PhotometricInterpretation, dataset.get("PresentationLUTShape"))
        inverted = "MONOCHROME1" in shown or "INVERSE" in shown
        spacing = dataset.get("PixelSpacing") or dataset.get("ImagerPixelSpacing") or [0]
        return Radiograph(255 - grey if inverted else grey, float(np.mean(np.array(spacing, float))) or None)


def _unreadable() -> Refusal:
    message = "The file is not a PNG, JPEG, TIFF or DICOM radiograph, or is damaged. Copy or export it again."
    return Refusal("unreadable_radiograph", message)

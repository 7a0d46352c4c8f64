"""Generated jaws and radiographs that no network was trained on."""

import io
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pydicom
from PIL import Image

from prepgrade.arch.segment import segment_arch
from prepgrade.domain.scan import Scan
from prepgrade.inference.networks import shipped_jaw_networks
from prepgrade.synthetic.arch import random_arch
from prepgrade.synthetic.cavity import CavityPlan
from prepgrade.synthetic.examples import example_tooth
from prepgrade.synthetic.tooth_forms import procedural_forms

PATIENT = "Lovelace^Ada"


@cache
def jaw(upper=False, seed=0):
    rng = np.random.default_rng([404, seed])
    return random_arch(rng, procedural_forms(rng), upper, regular=True, voxel_mm=0.45)


def segmented(scan):
    return segment_arch(scan, shipped_jaw_networks())


def part_of(scan, kept):
    used, faces = np.unique(scan.faces[kept], return_inverse=True)
    return Scan(scan.vertices[used], faces.reshape(-1, 3))


@cache
def prepared_jaw(*numbers):
    """A lower jaw in which finely meshed, prepared molars stand in place of these teeth; and one of them alone."""
    arch, tooth = jaw(), example_tooth(CavityPlan(width_mm=1.5, depth_mm=1.9, stray_mm=0.1)).scan(0.14)
    scan = part_of(arch.scan, ~np.isin(arch.face_fdi, numbers))
    for fdi in numbers:
        own, before = (part_of(arch.scan, arch.face_fdi == number).vertices for number in (fdi, fdi - 1))
        x, y = (own.mean(axis=0) - before.mean(axis=0))[:2]
        turn = np.array([[x, y, 0], [-y, x, 0], [0, 0, np.hypot(x, y)]]) / np.hypot(x, y)
        placed = tooth.vertices @ turn + [*(own.min(axis=0) + own.max(axis=0))[:2] / 2, own[:, 2].max()]
        scan = Scan(np.vstack([scan.vertices, placed]), np.vstack([scan.faces, tooth.faces + len(scan.vertices)]))
    return scan, tooth


def radiograph(seed=0, size_px=(640, 480), teeth=4, lesions=2):
    """Two rows of teeth with dark spots in some. Returns the greys, the teeth's boxes and the spots' mask."""
    rng, (width, height) = np.random.default_rng([9, seed]), size_px
    grey, caries, boxes = np.full((height, width), 25, np.uint8), np.zeros((height, width), np.uint8), []
    grey[: height // 5], grey[-height // 5 :] = 80, 80
    for side in (-1, 1):
        edges = np.linspace(0.02, 0.98, teeth + 1) * width + rng.normal(0, 0.006 * width, teeth + 1)
        for left, right in pairwise(edges):
            x, y, half = round((left + right) / 2), round(height * (0.5 + side * 0.17)), round((right - left) / 2)
            root = height // 2 + side * height // 2
            cv2.rectangle(grey, (x - int(0.7 * half), y), (x + int(0.7 * half), root), 160, -1)
            cv2.ellipse(grey, (x, y), (half - 1, round(0.125 * height)), 0, 0, 360, 185, -1)
            cv2.line(grey, (x, y + side * height // 10), (x, root), 120, max(2, half // 8))
            top, bottom = sorted((root, y - side * round(0.125 * height)))
            boxes.append((x - half, top, x + half, bottom))
    for left, top, right, _ in rng.permutation(boxes)[:lesions].tolist():
        spot = (left + (right - left) // 5, round(height * (0.67 if top else 0.33)))
        cv2.circle(caries, spot, max(5, (right - left) // 10), 1, -1)
    shown = cv2.GaussianBlur(np.where(caries, 110, grey).astype(np.float32), (0, 0), 1.2) + rng.normal(0, 3, grey.shape)
    return shown.clip(0, 255).astype(np.uint8), np.array(boxes), caries > 0


def encoded(grey, kind="PNG", **options):
    Image.fromarray(grey).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def dicom(stored, bits=8, photometric="MONOCHROME2", **tags):
    dataset = pydicom.Dataset()
    dataset.set_pixel_data(stored, photometric, bits)
    dataset.SOPClassUID, dataset.PatientName, dataset.PatientID = (
        pydicom.uid.SecondaryCaptureImageStorage,
        PATIENT,
        "P-1815",
    )
    dataset.update(tags)
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()

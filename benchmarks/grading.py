"""Grading on one core, against the same pipeline with the paper's two networks."""

import io
import shutil
from functools import cache

import numpy as np
import trimesh
from measure import note, peak_mb, seconds, target
from PIL import Image
from teeth import IDEAL, plan, posed

from prepgrade.domain.labels import Labels
from prepgrade.domain.scan import Scan
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inference.repository import shipped_repository
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo
from prepgrade.pipeline.assess import assess
from prepgrade.pipeline.branches import photo_branch, scan_branch
from prepgrade.pipeline.standard import Standard, read_reference, read_unprepared
from prepgrade.report.artefacts import artefacts
from prepgrade.scoring.rubric_file import load_rubric
from prepgrade.synthetic.examples import example_tooth, scan_bytes

STUDENT = plan(width_mm=1.5, depth_mm=2.0, stray_mm=0.2, floor_roughness_mm=0.03)
PLAIN = Standard(load_rubric("class1"))
FORTY_THOUSAND_FACES_MM = 0.135


@cache
def paper_networks(folder):
    """Untrained, since their speed does not depend on their weights."""
    from prepgrade.training.export import export
    from prepgrade.training.networks import PAPER_CAVITY, PAPER_CUSPS, UNet

    shutil.copytree(shipped_repository() / "locator", folder / "paper" / "locator")
    export(UNet(PAPER_CAVITY), "cavity", folder / "paper")
    export(UNet(PAPER_CUSPS), "cusps", folder / "paper")
    return OnnxNetworks(folder / "paper")


@cache
def paper_seconds(folder, name):
    return seconds(lambda: paper_networks(folder).probability(name, np.zeros((1, 256, 256, 3), np.uint8)), 3)


def twelve_megapixel_photo(seed=1):
    small = Image.fromarray(example_tooth(STUDENT, 11).photo(seed, 1000).pixels).crop((0, 125, 1000, 875))
    pixels = np.asarray(small.resize((4032, 3024), Image.Resampling.BICUBIC), np.int16)
    grain = np.random.default_rng(seed).integers(-3, 4, pixels.shape, np.int16)
    file = io.BytesIO()
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=92)
    return file.getvalue()


def scan_file(cut=STUDENT, seed=1, subdivisions=0, voxel_mm=FORTY_THOUSAND_FACES_MM):
    scan = posed(example_tooth(cut, 11).scan(voxel_mm), seed, noise_mm=0.005)
    for _ in range(subdivisions):
        scan = Scan(*trimesh.remesh.subdivide(scan.vertices, scan.faces))
    return scan_bytes(scan)


def scanned(data, standard=PLAIN):
    subject = assess("tooth", Labels(), None, scan_branch("tooth.stl", data, Limits()), standard)
    assert subject.result.status == "graded", subject.result.reasons
    return subject


def full_standard():
    master = read_reference("master.stl", scan_file(IDEAL, 2), OnnxNetworks(), Limits())
    return Standard(PLAIN.rubric, (master,), read_unprepared("uncut.stl", scan_file(None, 3), Limits()))


def photo(folder):
    data, networks = twelve_megapixel_photo(), OnnxNetworks()
    calls = []

    def photographed():
        subject = assess("tooth", Labels(), photo_branch("tooth.jpg", data, networks, Limits()), None, PLAIN)
        assert subject.result.cqs, subject.result.reasons
        return subject

    own, subject, answer = seconds(photographed), photographed(), networks.probability
    networks.probability = lambda name, images: calls.append((name, images)) or answer(name, images)
    photographed()
    replaced = [(name, images) for name, images in calls if name != "locator"]
    rest = own - seconds(lambda: [answer(*call) for call in replaced])
    same_views = rest + sum(len(images) * paper_seconds(folder, name) for name, images in replaced)
    one_view = rest + paper_seconds(folder, "cavity") + paper_seconds(folder, "cusps")
    note("a 12-megapixel photo to its score", own, "s")
    decoding = seconds(lambda: Photo(data, Limits()).pixels(1000))
    target("over decoding it at a quarter of its size", own / decoding, at_most=2.5)
    note("of which decoding", 100 * decoding / own, "%")
    for network in ("locator", "cavity", "cusps"):
        own_calls = [call for call in calls if call[0] == network]
        note(
            f"the {network} network",
            100 * seconds(lambda own_calls=own_calls: [answer(*call) for call in own_calls]) / own,
            "%",
        )
    target("its report and mask over its grading", seconds(lambda: artefacts(subject)) / own, at_most=1)
    target("times faster than the same pipeline with the paper's networks", same_views / own, at_least=20)
    note("times faster than that, if those networks looked only once each", one_view / own, "")
    (folder / "photo.jpg").write_bytes(data)
    target("peak MB for a photo", peak_mb("grade", folder / "photo.jpg", "--out", folder / "out"), at_most=600)


def scan(folder):
    data = scan_file()
    own, subject = seconds(lambda: scanned(data)), scanned(data)
    note(f"a scan of {len(data) // 50:,} faces to its score", own, "s")
    target("over loading it with trimesh", own / seconds(lambda: trimesh.load_mesh(io.BytesIO(data), "stl")), at_most=4)
    target("its report over its grading", seconds(lambda: artefacts(subject)) / own, at_most=1)
    target("over one pass of the paper's cavity network", own / paper_seconds(folder, "cavity"), at_most=1)
    (folder / "scan.stl").write_bytes(data)
    target("peak MB for a scan", peak_mb("grade", folder / "scan.stl", "--out", folder / "out"), at_most=600)


def examination(folder):
    data, standard = scan_file(), full_standard()
    plain, full = seconds(lambda: scanned(data)), seconds(lambda: scanned(data, standard))
    target("the full examination over plain grading", full / plain, at_most=3)


def scaling(folder):
    standard, costs = full_standard(), []
    for data in (scan_file(), scan_file(subdivisions=2), scan_file(subdivisions=3, voxel_mm=0.15)):
        taken = seconds(lambda data=data: scanned(data, standard), 2)
        note(f"the full examination of {len(data) // 50:,} faces", taken, "s")
        costs.append(taken / len(data))
    target("time per face at the largest size over the middle size", costs[2] / costs[1], at_most=1)

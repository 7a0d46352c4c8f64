"""Jaws and radiographs. The parts that measure accuracy need DATA to name a folder with `open` and `evaluation`."""

import os
import subprocess
from pathlib import Path

import numpy as np
import trimesh
from grading import paper_seconds
from jaws import encoded, part_of, radiograph, segmented
from measure import note, peak_mb, seconds, target, wall_seconds
from stack import PREPGRADE
from teeth import posed

import prepgrade
from prepgrade.domain.pose import Pose
from prepgrade.domain.scan import Scan
from prepgrade.evaluation.arches import arch_figures, read_arches
from prepgrade.evaluation.radiograph_figures import unseen_figures
from prepgrade.evaluation.radiograph_sets import read_radiograph_set, split_by_patient
from prepgrade.inference.networks import OnnxNetworks, shipped_jaw_networks
from prepgrade.inference.repository import ARCH_NETWORKS
from prepgrade.mesh.observe import observe_tooth
from prepgrade.pipeline.jaws import cropped
from prepgrade.radiograph import lesions
from prepgrade.radiograph.split import split_bitewing
from prepgrade.synthetic.arch import random_arch
from prepgrade.synthetic.examples import scan_bytes
from prepgrade.synthetic.tooth_forms import procedural_forms

DATA, WORK = os.environ.get("DATA"), Path(os.environ.get("WORK", "runs"))


def jaw(folder):
    rng = np.random.default_rng(5)
    scan = random_arch(rng, procedural_forms(rng), False, True, 0.29).scan
    (folder / "jaw.stl").write_bytes(scan_bytes(scan))
    sizes = []
    taken = wall_seconds(lambda: sizes.append(peak_mb("arch", folder / "jaw.stl", "--out", folder / "jaw")), 3)
    target(f"seconds from cold for a jaw of {len(scan.faces):,} faces, with its files", taken, at_most=10)
    target("its peak MB", max(sizes), at_most=2000)


def radiographs(folder):
    """The network is untrained, since its speed does not depend on its weights."""
    from prepgrade.training.export import export
    from prepgrade.training.nested_networks import CariesNetwork

    grey = radiograph(size_px=(1356, 1030))[0]
    split = seconds(lambda: split_bitewing(grey))
    target(
        "a bitewing's split over one pass of the paper's cavity network",
        split / paper_seconds(folder, "cavity"),
        at_most=0.2,
    )
    shape, models = (lesions.TILE_PX, lesions.TILE_PX, lesions.CHANNELS), folder / "caries-model"
    export(CariesNetwork("unet3+", False), lesions.NETWORK, models, shape, notes={"width_px": "2943"})
    (folder / "panoramic.jpg").write_bytes(encoded(radiograph(size_px=(2943, 1435), teeth=16)[0], "JPEG"))
    command = [*PREPGRADE, "panoramic", folder / "panoramic.jpg", "--out", folder / "panoramic", "--models", models]
    taken = wall_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 3)
    target("seconds from cold for a whole panoramic with U-Net 3+", taken, at_most=5)


def _shown(title, figures):
    print(f"  {title}")
    for name, value in figures.items():
        note(name, value, "")
    return figures


def arches(folder):
    if not DATA:
        return print("       skipped: set DATA")
    unseen, data = read_arches(Path(DATA, "evaluation/arches/test"), print), Path(DATA, "evaluation/arches/train")
    target(
        "Dice of the shipped networks",
        _shown("shipped", arch_figures(unseen, shipped_jaw_networks()))["dice"],
        at_least=0.88,
    )
    subprocess.run(
        [*PREPGRADE, "train", "--task", "arch", "--data", data, "--out", folder / "real", "--work", WORK], check=True
    )
    real = arch_figures(unseen, OnnxNetworks(folder / "real", names=ARCH_NETWORKS))
    return target("Dice when trained on real labels", _shown("trained on real labels", real)["dice"], at_least=0.946)


def in_jaw(folder):
    """A slot is pressed into each molar of a real jaw in turn, and graded there and in a ball cut out around it."""
    if not DATA:
        return print("       skipped: set DATA")
    mesh, gaps = trimesh.load_mesh(Path(DATA, "open/wear3d/lower-jaw.ply")), []
    arch = segmented(Scan(np.asarray(mesh.vertices), np.asarray(mesh.faces)))
    for fdi in (36, 37, 46, 47):
        whole, middle = _with_slot(arch, fdi)
        near = np.linalg.norm(whole.vertices[whole.faces[:, 0]] - middle, axis=1) < 9
        for file, scan in (("jaw.stl", posed(whole, fdi)), ("cropped.stl", part_of(whole, near))):
            (folder / file).write_bytes(scan_bytes(scan))
        results = [prepgrade.grade(folder / "cropped.stl")]
        results += [prepgrade.grade(folder / "jaw.stl", tooth=asked) for asked in (fdi, None)]
        print(f"       {fdi} cropped, by number, unnumbered:", *(f"{one.cqs} {one.status}" for one in results))
        gaps += [abs(one.cqs - (results[0].cqs or np.inf)) for one in results[1:] if one.status == "graded"]
    return target("the widest gap from its cropped score, of a tooth graded in its jaw", max(gaps), at_most=0.2)


def _with_slot(arch, fdi):
    own, before = (cropped(arch, number).vertices.mean(axis=0) for number in (fdi, fdi - 1))
    pose = Pose.facing(own, observe_tooth(cropped(arch, fdi)).pose.up, own - before)
    vertices, faces = arch.scan.vertices, arch.scan.faces
    for _ in range(2):
        near = np.flatnonzero((np.abs(pose.to_plan(vertices[faces[:, 0]])[:, :2]) < (4, 2)).all(axis=1))
        vertices, faces = trimesh.remesh.subdivide(vertices, faces, near)
    x, y, z = pose.to_plan(vertices).T
    inside_mm = 0.75 - np.hypot(np.maximum(np.abs(x) - 2.2, 0), y)
    cut = (inside_mm > 0) & (z > -2)
    z[cut] = np.maximum(z[cut].min() - 1.2, z[cut] - 15 * inside_mm[cut])
    return Scan(pose.to_scan(np.column_stack([x, y, z])), faces), pose.origin_mm


def caries(folder):
    from prepgrade.training.fit import use_cores
    from prepgrade.training.radiograph_run import DECODERS, TEST_SHARE, RadiographRun

    if not DATA:
        return print("       skipped: set DATA")
    use_cores(os.cpu_count())
    labelled = read_radiograph_set(Path(DATA, "evaluation/panoramics"), True, print)
    (training, unseen), dice = split_by_patient(labelled, TEST_SHARE, 0), []
    for task, *choice in [*(("caries", decoder) for decoder in DECODERS), ("teeth",), ("halves",)]:
        epochs = 6 if choice == ["unet++"] else None  # about the processor time of the others' 16
        models = folder / "-".join([task, *choice])
        getattr(RadiographRun(training, models, WORK, 0, print, epochs=epochs), task)(*choice)
        figures = _shown(" ".join([task, *choice]), unseen_figures(task, unseen, models, print))
        dice.append(figures.get("dice on lesion crops, pooled", 0))
    return target("the best pooled Dice on lesion crops", max(dice), at_least=0.6)

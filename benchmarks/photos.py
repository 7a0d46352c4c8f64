"""The photo path on rendered photos of teeth that it was not trained on, taken well and taken badly."""

import io
import os
from collections import Counter
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from measure import note, target
from PIL import Image

from prepgrade.domain.labels import Labels
from prepgrade.examination.likeness import closest_reference
from prepgrade.examination.textbook import textbook_references
from prepgrade.geometry.cusp_pairs import cusp_pairs
from prepgrade.geometry.isthmus import isthmuses
from prepgrade.geometry.outline import area, filled, long_axis
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inputs.limits import Limits
from prepgrade.pipeline.assess import assess
from prepgrade.pipeline.branches import photo_branch
from prepgrade.pipeline.standard import Standard
from prepgrade.scoring.rubric_file import load_rubric
from prepgrade.synthetic.cavity import cut_cavity, random_plan
from prepgrade.synthetic.photo import Scene, render_photo
from prepgrade.synthetic.scan import true_outlines
from prepgrade.synthetic.scenes import random_crown

COUNT, SEED = int(os.environ.get("PHOTOS", 100)), int(os.environ.get("SEED", 77))
FIELD_MM, SIDE_PX = 18.0, 480
STANDARD = Standard(load_rubric("class1"))


@cache
def held_out_forms():
    """With OPEN_DATA naming the open data's folder, half the teeth are bent from forms that training never saw."""
    from prepgrade.training.open_crowns import HELD_OUT, load_crown

    folder = os.environ.get("OPEN_DATA")
    return [load_crown(Path(folder, "dundee-teeth", f"{name}.ply")) for name in HELD_OUT] if folder else []


def closed_molar(rng):
    while True:
        crown, plan = random_crown(rng, held_out_forms()), random_plan(rng)
        if len(crown.tips_mm) >= 4 and min(plan.ridges_mm) > 0.8 and not plan.bridge_mm:
            return crown, cut_cavity(rng, crown, plan)


def truth(crown, cavity):
    outline = max(true_outlines(cavity), key=area)
    axis, tips = long_axis(outline), crown.tips_mm[:, :2]
    between = [np.linalg.norm(tips[first] - tips[second]) for first, second in cusp_pairs(tips, axis)]
    return {
        "isthmus_mm": [half.width for half in isthmuses(outline, axis)],
        "intercuspal_mm": between,
        "length_mm": axis.length,
        "area_mm2": area(outline),
        "shape_similarity_pct": closest_reference([outline], 11, textbook_references(4)).similarity_pct,
    }


def rendered(rng, crown, cavity, **scene):
    scene = {"tilt_deg": abs(rng.normal(0, 4))} | scene
    return render_photo(
        rng, Scene(crown, cavity, field_mm=FIELD_MM, side_px=SIDE_PX, turn_deg=rng.uniform(0, 360), **scene)
    )


def jpeg(pixels):
    Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def graded(pixels, networks, mm_per_px=FIELD_MM / SIDE_PX):
    return assess(
        "tooth",
        Labels(mm_per_px=mm_per_px),
        photo_branch("tooth.jpg", jpeg(pixels), networks, Limits()),
        None,
        STANDARD,
    )


def errors(result, true, field):
    found = np.ravel(getattr(result.measurements, field))
    return (
        np.abs(np.sort(found) - np.sort(np.ravel(true[field])))
        if len(found) == np.size(true[field])
        else np.array([9.0])
    )


def glaring(rng, pixels):
    y, x = np.mgrid[:SIDE_PX, :SIDE_PX] - rng.normal(SIDE_PX / 2, 45, (2, 1, 1))
    return (
        pixels * rng.uniform(1, 1.5)
        + rng.uniform(60, 260) * np.exp(-(x**2 + y**2) / rng.uniform(25, 90) ** 2)[..., None]
    )


SPOILED = {
    "blurred": lambda rng, pixels: cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.05, 0.35) * SIDE_PX / FIELD_MM),
    "dark": lambda rng, pixels: pixels * rng.uniform(0.06, 0.4) + rng.normal(0, 2.5, pixels.shape),
    "glaring": glaring,
    "cropped": lambda rng, pixels: np.rot90(pixels, rng.integers(4))[:, int(SIDE_PX * rng.uniform(0.22, 0.48)) :],
}


def photos(folder):
    networks, good, bad = OnnxNetworks(), [], {name: [] for name in (*SPOILED, "tilted")}
    for number in range(COUNT):
        rng = np.random.default_rng([SEED, number])
        crown, cavity = closed_molar(rng)
        photo, true = rendered(rng, crown, cavity), truth(crown, cavity)
        subject, wanted = graded(photo.pixels, networks), photo.cavity > 0.5
        found = filled(subject.photo.outlines if subject.photo else [], wanted.shape)
        good.append((subject.result, true, 2 * np.sum(found & wanted) / (found.sum() + wanted.sum())))
        for name, spoil in SPOILED.items():
            bad[name].append((graded(spoil(rng, photo.pixels), networks).result, true))
        bad["tilted"].append(
            (graded(rendered(rng, crown, cavity, tilt_deg=rng.uniform(12, 35)).pixels, networks).result, true)
        )
    _report_good(good)
    _report_bad(bad)
    _report_no_cavity(networks)


def _report_good(good):
    accepted = [(result, true, dice) for result, true, dice in good if result.status == "graded"]
    note(f"of {COUNT} ordinary photos, graded without review", 100 * len(accepted) / COUNT, "%")
    print("       the others:", dict(Counter(reason.code for result, _, _ in good for reason in result.reasons)))
    note("mean Dice of all", np.mean([dice for _, _, dice in good]), "")
    note("mean Dice of those graded", np.mean([dice for _, _, dice in accepted]), "")
    for field in ("isthmus_mm", "intercuspal_mm", "length_mm", "area_mm2", "shape_similarity_pct"):
        pairs = [
            (error, getattr(result.uncertainty, field))
            for result, true, _ in accepted
            for error in errors(result, true, field)
        ]
        note(
            f"{field}: mean error {np.mean(pairs, axis=0)[0]:.3f}; within the stated uncertainty",
            100 * np.mean([error <= stated for error, stated in pairs]),
            "%",
        )


def _report_bad(bad):
    wrong = 0
    for name, cases in bad.items():
        worst = [errors(result, true, "isthmus_mm").max() for result, true in cases if result.status == "graded"]
        wrong += sum(error > 0.3 for error in worst)
        note(
            f"{name}: {len(worst)} of {COUNT} graded; with an isthmus over 0.3 mm off",
            sum(error > 0.3 for error in worst),
            "",
        )
    target("% of bad photos graded with an isthmus over 0.3 mm off", 100 * wrong / (COUNT * len(bad)), at_most=1)


def _report_no_cavity(networks):
    kinds = {"uncut": {}, "natural and stained": {"natural": True}, "filled": {"natural": True, "filled": True}}
    for name, scene in kinds.items():
        count = 0
        for number in range(COUNT):
            crown, cavity = closed_molar(rng := np.random.default_rng([SEED, 1, number]))
            count += (
                graded(
                    rendered(rng, crown, cavity if "filled" in scene else None, **scene).pixels, networks
                ).result.status
                == "graded"
            )
        target(f"of {COUNT} {name} teeth, graded", count, at_most=0)

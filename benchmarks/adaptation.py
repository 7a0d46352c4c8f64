"""Fine-tuning on photo-and-scan pairs with no masks, for a look that the shipped networks have never met."""

import subprocess
import time

import numpy as np
from measure import note, target
from photos import FIELD_MM, SIDE_PX, closed_molar, jpeg, rendered
from PIL import Image
from stack import PREPGRADE
from teeth import posed

from prepgrade.domain.height_map import blur
from prepgrade.inference.repository import read_records
from prepgrade.synthetic.examples import scan_bytes
from prepgrade.synthetic.noise import smooth_noise
from prepgrade.synthetic.scan import tooth_scan

PAIRS, OTHERS = 30, 24


def dyed(rng, photo):
    """Marbled plastic, with a violet disclosing dye that has pooled in the cavity and smeared beside it."""
    shape, px_per_mm = photo.cavity.shape, SIDE_PX / FIELD_MM
    veins = np.exp(-((smooth_noise(rng, shape, 2.5 * px_per_mm) / 0.12) ** 2)) * photo.crowns
    smear = np.clip(3 * blur(photo.cavity, 0.5 * px_per_mm) * smooth_noise(rng, shape, px_per_mm), 0, 1)
    dye = np.maximum(photo.cavity * np.clip(0.75 + 0.2 * smooth_noise(rng, shape, 0.7 * px_per_mm), 0, 1), 0.3 * smear)
    return photo.pixels * (1 - 0.3 * veins[..., None]) * (1 - dye[..., None] * [0.6, 0.8, 0.45])


def adaptation(folder):
    for name in ("pairs", "others/images", "others/cavity"):
        (folder / name).mkdir(parents=True)
    for number in range(PAIRS + OTHERS):
        crown, cavity = closed_molar(rng := np.random.default_rng([88, number]))
        photo = rendered(rng, crown, cavity)
        if number < PAIRS:
            (folder / f"pairs/{number}.stl").write_bytes(
                scan_bytes(posed(tooth_scan(crown, cavity), number, noise_mm=0.005))
            )
        else:
            Image.fromarray(photo.cavity > 0.5).save(folder / f"others/cavity/{number}.png")
        (folder / ("pairs" if number < PAIRS else "others/images") / f"{number}.jpg").write_bytes(
            jpeg(dyed(rng, photo))
        )
    started = time.perf_counter()
    training = [
        "train",
        "--data",
        folder / "pairs",
        "--out",
        folder / "models",
        "--work",
        folder / "work",
        "--jobs",
        "2",
    ]
    subprocess.run([*PREPGRADE, *training], check=True)
    target(f"minutes to fine-tune on {PAIRS} pairs", (time.perf_counter() - started) / 60, at_most=15)
    subprocess.run([*PREPGRADE, "evaluate", "--data", folder / "others", "--models", folder / "models"])
    (outcome,) = read_records(folder / "models")["evaluations"].values()
    before, after = (1 - outcome[model]["dice"] for model in ("current", "new"))
    note(f"outline error (1 − Dice) on {OTHERS} other teeth: {before:.3f} before, and after", after, "")
    target("that error, after over before", after / before, at_most=0.5)

"""Trains the two jaw networks, on generated jaws or on labelled ones."""

import hashlib
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import fast_simplification
import numpy as np
from scipy.spatial import KDTree

from prepgrade.arch.looks import BUCCAL, CHANNELS, PICTURES, POSITION, VOXELS, Field
from prepgrade.domain.arch import LabelledArch
from prepgrade.domain.reasons import SetupError
from prepgrade.domain.scan import Scan
from prepgrade.synthetic.arch import random_arch
from prepgrade.synthetic.tooth_forms import ToothForm, procedural_forms
from prepgrade.training.arch_lessons import ArchLessons, Jaw, arch_answer
from prepgrade.training.export import export
from prepgrade.training.fit import Regimen, fit, named
from prepgrade.training.networks import Architecture

GENERATED = 300
PROCEDURAL_SHARE = 0.15
LEAST_JAWS, HELD_SHARE = 4, 0.05


@dataclass(frozen=True)
class ArchRecipe(Regimen):
    field: Field
    architecture: Architecture
    steps_per_epoch: int = 400


_WHOLE = Architecture((24, 32, 48, 64, 96), classes=BUCCAL.stop, channels=CHANNELS, fold=2)
_TOOTH = Architecture((16, 32, 48, 64, 96), classes=POSITION.stop, channels=CHANNELS)
RECIPES = {
    "compact": {
        "arch": ArchRecipe(PICTURES["arch"], _WHOLE, epochs=8, batch=8),
        "tooth": ArchRecipe(PICTURES["tooth"], _TOOTH, epochs=10, batch=24),
    },
    "paper": {
        name: ArchRecipe(
            VOXELS[name], replace(flat, widths=(16, 32, 64, 128), fold=1, dimensions=3), epochs=40, batch=2
        )
        for name, flat in (("arch", _WHOLE), ("tooth", _TOOTH))
    },
}


def train_arch_network(
    name: str,
    recipe: ArchRecipe,
    arches: Sequence[LabelledArch],
    repository: Path,
    work: Path,
    seed: int,
    report: Callable[[str], None],
) -> Path:
    if len(arches) < LEAST_JAWS:
        raise SetupError(f"There are {len(arches)} labelled jaws, and at least {LEAST_JAWS} are needed.")
    jaws, held = list(map(Jaw, arches)), 2 * max(1, round(HELD_SHARE * len(arches) / 2))  # a mouth's jaws come in pairs
    lessons = ArchLessons(name, recipe.field, jaws[held:], jaws[:held], recipe.batch, recipe.steps_per_epoch)
    digest = hashlib.sha256(repr(recipe).encode() + b"".join(arch.face_fdi.tobytes() for arch in arches)).hexdigest()
    checkpoint = work / f"{name}-{digest[:16]}-seed{seed}.pt"
    network = fit(recipe.architecture.build, recipe, lessons, seed, checkpoint, named(name, report))
    notes = {"sees": "voxels" if recipe.field.is_voxels else "pictures"}
    return export(network, name, repository, (*recipe.field.shape, CHANNELS), arch_answer, notes)


def generated_arches(
    work: Path, count: int, seed: int, forms: Sequence[ToothForm], jobs: int
) -> Iterator[LabelledArch]:
    """Kept in `work`. The same seed gives the same jaws, however many jobs make them."""
    (folder := work / f"arches-seed{seed}-real{len(forms)}").mkdir(parents=True, exist_ok=True)
    missing = [number for number in range(count) if not (folder / f"{number}.npz").exists()]
    if missing:
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(partial(_generate, folder, seed, forms), missing, chunksize=20))
    for number in range(count):
        with np.load(folder / f"{number}.npz") as stored:
            yield LabelledArch(Scan(stored["vertices"], stored["faces"]), stored["face_fdi"])


def _generate(folder: Path, seed: int, forms: Sequence[ToothForm], number: int) -> None:
    """Thinned as a scanner's export is, to anything from coarse to fine."""
    rng = np.random.default_rng([seed, 8, number])
    if not forms or rng.random() < PROCEDURAL_SHARE:
        forms = procedural_forms(rng)
    arch = random_arch(rng, forms, upper=number % 2 == 1, regular=rng.random() < 0.15)
    dense = arch.scan
    kept = int(rng.choice([14_000, 18_000, 24_000, 50_000]))
    vertices, faces = fast_simplification.simplify(dense.vertices, dense.faces, target_count=kept)
    nearest = KDTree(dense.vertices[dense.faces].mean(axis=1)).query(vertices[faces].mean(axis=1))[1]
    arrays = {"vertices": vertices.astype(np.float32), "faces": faces, "face_fdi": arch.face_fdi[nearest]}
    np.savez(partial_file := folder / f"{number}.partial.npz", **arrays)
    partial_file.replace(folder / f"{number}.npz")

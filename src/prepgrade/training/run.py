"""From a seed to a model repository."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import torch

from prepgrade.synthetic.crown import Crown
from prepgrade.training.export import export
from prepgrade.training.fit import fit
from prepgrade.training.recipes import Recipe
from prepgrade.training.samples import Framing, rendered_samples

MOST_HELD = 250


@dataclass(frozen=True)
class TrainingRun:
    """`work` keeps rendered photos and checkpoints. `photos` and `epochs` override the recipes' own."""

    repository: Path
    work: Path
    seed: int
    real_crowns: Sequence[Crown]
    jobs: int
    photos: int | None = None
    epochs: int | None = None

    def train(self, recipe: Recipe, label: str, report: Callable[[str], None]) -> Path:
        torch.set_num_threads(self.jobs)
        cv2.setNumThreads(1)
        recipe = replace(recipe, epochs=self.epochs or recipe.epochs)
        framing: Framing = "wide" if recipe.target == "locator" else "close"
        count = self.photos or recipe.photos
        report(f"{recipe.target}: rendering {count} photos")
        samples = rendered_samples(self.work, framing, count, self.seed, self.real_crowns, self.jobs)
        held = min(MOST_HELD, count // 16)
        settings = f"seed{self.seed}-real{len(self.real_crowns)}-{count}x{recipe.epochs}"
        checkpoint = self.work / f"{label}-{recipe.target}-{settings}.pt"
        network = fit(recipe, samples[held:], samples[:held], self.seed, checkpoint, report)
        return export(network, recipe.target, self.repository)

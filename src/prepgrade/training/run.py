"""From a seed to a model repository."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from prepgrade.synthetic.crown import Crown
from prepgrade.training.export import export
from prepgrade.training.fit import fit, named
from prepgrade.training.photo_lessons import PhotoLessons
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
        recipe = replace(recipe, epochs=self.epochs or recipe.epochs)
        framing: Framing = "wide" if recipe.target == "locator" else "close"
        count = self.photos or recipe.photos
        report(f"{recipe.target}: rendering {count} photos")
        samples = rendered_samples(self.work, framing, count, self.seed, self.real_crowns, self.jobs)
        held = min(MOST_HELD, count // 16)
        settings = f"seed{self.seed}-real{len(self.real_crowns)}-{count}x{recipe.epochs}"
        checkpoint = self.work / f"{label}-{recipe.target}-{settings}.pt"
        lessons = PhotoLessons(recipe, samples[held:], samples[:held])
        network = fit(recipe.architecture.build, recipe, lessons, self.seed, checkpoint, named(recipe.target, report))
        return export(network, recipe.target, self.repository, (recipe.side_px, recipe.side_px, 3))

"""`prepgrade train`."""

from dataclasses import dataclass, replace
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from prepgrade.domain.reasons import SetupError


class Task(StrEnum):
    photos = "photos"
    arch = "arch"
    caries = "caries"
    teeth = "teeth"
    halves = "halves"


class Size(StrEnum):
    compact = "compact"
    paper = "paper"


class Network(StrEnum):
    locator = "locator"
    cavity = "cavity"
    cusps = "cusps"


TaskOption = Annotated[
    Task, Option(help="Photos of preparations; jaws; or on radiographs, lesions, tooth boxes or half teeth.")
]
OneEach = Annotated[bool, Option("--one-each", help="No tooth or patient in --data is shown twice.")]


@dataclass(frozen=True)
class _Run:
    out: Path
    work: Path
    seed: int
    jobs: int
    size: Size
    epochs: int | None


def train(
    out: Annotated[Path, Option(help="The folder of networks to add to.", file_okay=False)],
    task: TaskOption = Task.photos,
    data: Annotated[Path | None, Option(help="Your own labelled cases.")] = None,
    one_each: OneEach = False,
    size: Annotated[Size, Option(help="Networks that suit a laptop, or the papers' own.")] = Size.compact,
    seed: Annotated[int, Option(min=0)] = 0,
    work: Annotated[Path, Option(help="Keeps cases and checkpoints, so a stopped run resumes.")] = Path("runs"),
    epochs: Annotated[int | None, Option(min=1, help="In place of the recipe's.")] = None,
    jobs: Annotated[int, Option(min=1, help="Cores to use.")] = 1,
    open_data: Annotated[
        Path | None,
        Option(help="Holds dundee-teeth and sjtu-crowns. Without it, teeth are procedural."),
    ] = None,
    cases: Annotated[int | None, Option(min=4, help="How many to generate.")] = None,
    network: Annotated[list[Network] | None, Option(help="Only this photo network; may be repeated.")] = None,
    architecture: Annotated[
        str | None,
        Option(help="caries: unet, unet++, unet3+. halves: mobilenet, alexnet, inception."),
    ] = None,
    enhancement: Annotated[str, Option(help="halves: none, or ahe, iam and histeq joined by +.")] = "ahe",
    ablation: Annotated[bool, Option("--ablation", help="halves: compare every enhancement.")] = False,
) -> None:
    """Train networks on generated cases, or on your own. Each run adds a version."""
    if not all(map(find_spec, ("torch", "onnx", "pytorchcv", "fast_simplification"))):
        raise SetupError("Training needs more libraries: install prepgrade with its 'train' extra.")
    from prepgrade.cli.terminal import say
    from prepgrade.training.fit import use_cores

    use_cores(jobs)
    run = _Run(out, work, seed, jobs, size, epochs)
    if task == Task.arch:
        files = _arch(run, data, open_data, cases)
    elif task == Task.photos:
        files = _fine_tuned(run, data, one_each) if data else _rendered(run, open_data, cases, network or list(Network))
    elif data:
        files = _radiographs(run, task, data, one_each, architecture, None if ablation else enhancement)
    else:
        raise SetupError("No radiographs come with prepgrade. Give your own labelled ones as --data.")
    for file in files:
        say(f"Wrote {file}")
    if data and not ablation:
        say("Next, run `prepgrade evaluate` on cases that it has not seen.")


def _rendered(run: _Run, open_data: Path | None, photos: int | None, networks: list[Network]) -> list[Path]:
    from prepgrade.training.open_crowns import load_open_crowns
    from prepgrade.training.recipes import RECIPES
    from prepgrade.training.run import TrainingRun

    crowns = load_open_crowns(open_data) if open_data else []
    if open_data and not crowns:
        raise SetupError(f"{open_data} holds no molars under dundee-teeth or sjtu-crowns.")
    training = TrainingRun(run.out, run.work, run.seed, crowns, run.jobs, photos and max(photos, 16), run.epochs)
    return [training.train(RECIPES[run.size][name], run.size, typer.echo) for name in networks]


def _fine_tuned(run: _Run, data: Path, one_each: bool) -> list[Path]:
    from prepgrade.cli.terminal import say
    from prepgrade.evaluation.labelled import read_labelled
    from prepgrade.inference.networks import OnnxNetworks
    from prepgrade.inference.repository import started_from_shipped
    from prepgrade.training.fine_tune import fine_tune

    photos = read_labelled(data, OnnxNetworks(), say)
    photos = [replace(photo, group=photo.group or photo.sha256) if one_each else photo for photo in photos]
    return fine_tune(photos, started_from_shipped(run.out), run.work, run.seed, run.epochs, say)


def _arch(run: _Run, data: Path | None, open_data: Path | None, count: int | None) -> list[Path]:
    from prepgrade.cli.terminal import say
    from prepgrade.evaluation.arches import read_arches
    from prepgrade.training import arch_run
    from prepgrade.training.open_forms import load_open_forms

    forms = load_open_forms(open_data) if open_data else []
    if open_data and not forms:
        raise SetupError(f"{open_data} holds no sjtu-crowns.")
    generated = arch_run.generated_arches(run.work, count or arch_run.GENERATED, run.seed, forms, run.jobs)
    arches = read_arches(data, say) if data else list(generated)
    recipes = {name: replace(one, epochs=run.epochs or one.epochs) for name, one in arch_run.RECIPES[run.size].items()}
    return [
        arch_run.train_arch_network(name, recipe, arches, run.out, run.work, run.seed, say)
        for name, recipe in recipes.items()
    ]


def _radiographs(
    run: _Run, task: Task, data: Path, one_each: bool, architecture: str | None, enhancement: str | None
) -> list[Path]:
    from prepgrade.cli.terminal import say, show_table
    from prepgrade.evaluation.radiograph_sets import read_radiograph_set
    from prepgrade.training.radiograph_run import RadiographRun

    if enhancement is None and task != Task.halves:
        raise SetupError("--ablation compares the enhancements of --task halves.")
    radiographs = read_radiograph_set(data, one_each, say)
    training = RadiographRun(radiographs, run.out, run.work, run.seed, say, run.size == Size.paper, run.epochs)
    if task != Task.halves:
        return [training.caries(architecture) if task == Task.caries else training.teeth()]
    if enhancement:
        return [training.halves(architecture, enhancement)]
    rows, file = training.ablation(architecture)
    show_table(rows)
    return [file]

"""`prepgrade train`."""

from dataclasses import replace
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Option


class Size(StrEnum):
    compact = "compact"
    paper = "paper"


class Network(StrEnum):
    locator = "locator"
    cavity = "cavity"
    cusps = "cusps"


def train(
    out: Annotated[Path, Option(help="The folder of networks to add to.", file_okay=False)],
    open_data: Annotated[
        Path | None,
        Option(help="A folder holding dundee-teeth and sjtu-crowns. Without it, all teeth are procedural."),
    ] = None,
    data: Annotated[
        Path | None, Option(help="Fine-tune on a school's labelled photos, or on its photos and scans.")
    ] = None,
    one_photo_per_tooth: Annotated[
        bool, Option("--one-photo-per-tooth", help="No tooth in --data is shown twice.")
    ] = False,
    seed: Annotated[int, Option(min=0)] = 0,
    size: Annotated[Size, Option(help="The networks that ship, or the paper's own.")] = Size.compact,
    network: Annotated[list[Network] | None, Option(help="Train only this one; may be repeated.")] = None,
    work: Annotated[Path, Option(help="Keeps photos and checkpoints, so a stopped run resumes.")] = Path("runs"),
    photos: Annotated[int | None, Option(min=16, help="Photos to render, in place of the recipe's.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="Epochs, in place of the recipe's.")] = None,
    jobs: Annotated[int, Option(min=1, help="Cores to use.")] = 1,
) -> None:
    """Train the photo networks on rendered photos, or fine-tune them on your own. Each run adds a version."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise typer.BadParameter("Training needs more libraries: install prepgrade with its 'train' extra.")
    if data:
        return _fine_tune(data, one_photo_per_tooth, out, work, seed, jobs, epochs)
    from prepgrade.training.open_crowns import load_open_crowns
    from prepgrade.training.recipes import RECIPES
    from prepgrade.training.run import TrainingRun

    crowns = load_open_crowns(open_data) if open_data else []
    if open_data and not crowns:
        raise typer.BadParameter(f"{open_data} holds no molars under dundee-teeth or sjtu-crowns.")
    run = TrainingRun(out, work, seed, crowns, jobs, photos, epochs)
    for name in network or Network:
        typer.echo(f"Wrote {run.train(RECIPES[size][name], size, typer.echo)}")
    return None


def _fine_tune(data: Path, one_each: bool, out: Path, work: Path, seed: int, jobs: int, epochs: int | None) -> None:
    from prepgrade.cli.terminal import say
    from prepgrade.evaluation.labelled import read_labelled
    from prepgrade.inference.networks import OnnxNetworks
    from prepgrade.inference.repository import started_from_shipped
    from prepgrade.training.fine_tune import fine_tune

    photos = read_labelled(data, OnnxNetworks(), say)
    photos = [replace(photo, group=photo.group or photo.sha256) if one_each else photo for photo in photos]
    for file in fine_tune(photos, started_from_shipped(out), work, seed, jobs, epochs, say):
        say(f"Wrote {file}")
    say("Next, run `prepgrade evaluate` on other students' photos.")

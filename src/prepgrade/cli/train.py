"""`prepgrade train`."""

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
    out: Annotated[Path, Option(help="The model repository to write.", file_okay=False)],
    open_data: Annotated[
        Path | None,
        Option(help="A folder holding dundee-teeth and sjtu-crowns. Without it, all teeth are procedural."),
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    size: Annotated[Size, Option(help="The networks that ship, or the paper's own.")] = Size.compact,
    network: Annotated[list[Network] | None, Option(help="Train only this one; may be repeated.")] = None,
    work: Annotated[Path, Option(help="Keeps photos and checkpoints, so a stopped run resumes.")] = Path("runs"),
    photos: Annotated[int | None, Option(min=16, help="Photos to render, in place of the recipe's.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="Epochs, in place of the recipe's.")] = None,
    jobs: Annotated[int, Option(min=1, help="Cores to use.")] = 1,
) -> None:
    """Render training photos, train the photo networks and export them as ONNX."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise typer.BadParameter("Training needs more libraries: install prepgrade with its 'train' extra.")
    from prepgrade.training.open_crowns import load_open_crowns
    from prepgrade.training.recipes import RECIPES
    from prepgrade.training.run import TrainingRun

    crowns = load_open_crowns(open_data) if open_data else []
    if open_data and not crowns:
        raise typer.BadParameter(f"{open_data} holds no molars under dundee-teeth or sjtu-crowns.")
    run = TrainingRun(out, work, seed, crowns, jobs, photos, epochs)
    for name in network or Network:
        typer.echo(f"Wrote {run.train(RECIPES[size][name], size, typer.echo)}")

"""`prepgrade calibrate`, `evaluate` and `validate`."""

from pathlib import Path, PurePosixPath
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from prepgrade.cli.train import Task, TaskOption
from prepgrade.domain.reasons import SetupError

Data = Annotated[Path, Option(help="Labelled cases, laid out as for `prepgrade train`.")]


def calibrate(
    photos: Annotated[list[Path] | None, Argument(help="The card lying flat, then two or more of it tilted.")] = None,
    out: Annotated[Path, Option(help="The file to write.")] = Path("calibration.json"),
    card: Annotated[Path | None, Option(help="Write the card to print to this PDF, and stop.")] = None,
    crown_height_mm: Annotated[
        float | None, Option(min=0, max=100, help="Of the biting surface above the flat card.")
    ] = None,
    distance_mm: Annotated[
        float | None, Option(min=10, help="From lens to card, if there are no tilted photos.")
    ] = None,
    card_width_mm: Annotated[float, Option(min=20, max=400, help="The printed pattern's measured width.")] = 100,
) -> None:
    """Find a fixed camera's scale and lens correction from photos of a printed card."""
    from prepgrade.calibration import camera
    from prepgrade.calibration.card import write_card
    from prepgrade.inputs.limits import Limits
    from prepgrade.inputs.photos import Photo
    from prepgrade.inputs.sources import Source
    from prepgrade.pipeline.standard import unusable_as

    if card:
        write_card(card)
        typer.echo(f"Wrote {card}. Print it at 100%.")
        return
    if not photos or crown_height_mm is None:
        raise SetupError("Give the card's photos and --crown-height-mm, or --card FILE to write the card.")
    opened = {}
    for file in photos:
        with unusable_as("card's photo", file.name):
            opened[str(file)] = Photo(Source(PurePosixPath(file.name), file).read(Limits()), Limits())
            opened[str(file)].pixels(64)
    found = camera.calibrate(opened, crown_height_mm, card_width_mm, distance_mm)
    out.write_text(found.model_dump_json(indent=2) + "\n")
    typer.echo(
        f"Wrote {out}: {found.mm_per_px:.5f} mm per pixel at the crown. The card fits to {found.error_px:.2f} pixels."
    )


def evaluate(
    data: Data,
    models: Annotated[
        Path | None, Option(help="The school's networks. For photos, a new folder starts as the shipped ones.")
    ] = None,
    task: TaskOption = Task.photos,
    current: Annotated[
        Path | None, Option(help="The networks to compare with.", show_default="the shipped ones")
    ] = None,
) -> None:
    """Measure a model on your own cases. Exits with 1 if a photo model does not pass."""
    if models is None and task != Task.arch:
        raise SetupError("Give --models, the folder of networks to measure.")
    if task == Task.photos and models:
        _evaluate_photos(data, models, current)
    from prepgrade.cli.terminal import say, show_table
    from prepgrade.evaluation.arches import arch_figures, read_arches
    from prepgrade.evaluation.radiograph_figures import unseen_figures
    from prepgrade.evaluation.radiograph_sets import read_radiograph_set
    from prepgrade.inference.networks import OnnxNetworks
    from prepgrade.inference.repository import ARCH_NETWORKS
    from prepgrade.pipeline.batch import use_one_core

    use_one_core()
    if task == Task.arch or models is None:
        figures = arch_figures(read_arches(data, say), OnnxNetworks(models, names=ARCH_NETWORKS))
    else:
        figures = unseen_figures(task, read_radiograph_set(data, True, say), models, say)
    show_table([{"": name, task.value: f"{value:.4g}"} for name, value in figures.items()])


def _evaluate_photos(data: Path, models: Path, current: Path | None) -> NoReturn:
    from prepgrade.cli.terminal import say, show_table
    from prepgrade.evaluation.labelled import read_labelled
    from prepgrade.evaluation.trial import LEAST_DICE, LEAST_PHOTOS, trial
    from prepgrade.inference.networks import OnnxNetworks
    from prepgrade.inference.repository import started_from_shipped

    photos = read_labelled(data, OnnxNetworks(started_from_shipped(models)), say)
    outcome = trial(photos, models, current, say)
    show_table(
        [{"": name, "current": outcome["current"][name], "new": value} for name, value in outcome["new"].items()]
    )
    needs = f"A Dice of {LEAST_DICE} on {LEAST_PHOTOS} cavities is needed, so its photo scores stay practice estimates."
    verdict = "passed." if outcome["passed"] else f"not passed. {needs}"
    say(f"{outcome['model']}, on {outcome['photos']} photos: {verdict}")
    raise typer.Exit(int(not outcome["passed"]))


def validate(
    marks: Annotated[Path, Argument(help="A CSV with a row for each case and examiner.")],
    results: Annotated[Path, Option(help="The folder that `prepgrade grade` wrote, or its summary.csv.")],
    out: Annotated[
        Path | None, Option(help="Where to write validation.html and .csv.", show_default="beside the summary")
    ] = None,
) -> None:
    """Compare prepgrade's results with examiners' marks."""
    from prepgrade.cli.terminal import say, show_table
    from prepgrade.evaluation.marks import compare_marks
    from prepgrade.evaluation.validation_report import table_rows, write_validation

    summary = results / "summary.csv" if results.is_dir() else results
    agreements = compare_marks(marks, summary, say)
    write_validation(out or summary.parent, agreements)
    shown = ("domain", "n", "bias", "mae", "mape_pct", "pearson_r", "icc")
    show_table([{name: row[name] for name in shown} for row in table_rows(agreements)])
    say(f"See {(out or summary.parent) / 'validation.html'}")

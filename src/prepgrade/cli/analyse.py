"""`prepgrade arch`, `bitewing` and `panoramic`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from prepgrade.domain.reasons import Refusal, SetupError

if TYPE_CHECKING:
    from prepgrade.domain.findings import Analysis, Findings

Paths = Annotated[list[Path], Argument(help="Files, folders or zips.", metavar="PATH...")]
Out = Annotated[Path, Option(help="The folder for the results.")]
Models = Annotated[Path | None, Option(help="Networks from `prepgrade train`.", exists=True, file_okay=False)]


def arch(
    paths: Paths,
    out: Out,
    labels: Annotated[Path | None, Option(help="A corrected labels.json to rebuild the outputs from.")] = None,
    models: Models = None,
) -> None:
    """Find and number the teeth in a jaw's scan."""
    _analyse("arch", paths, out, models, labels=labels.read_bytes() if labels else None)


def bitewing(
    paths: Paths,
    out: Out,
    models: Models = None,
    detector: Annotated[bool, Option("--detector", help="Find the teeth with your trained detector.")] = False,
) -> None:
    """Split a bitewing into teeth and, with your own model, look for caries. Not for diagnosis."""
    _analyse("bitewing", paths, out, models, use_detector=detector)


def panoramic(paths: Paths, out: Out, models: Models = None) -> None:
    """Look for caries on a panoramic, with your own model. Not for diagnosis."""
    _analyse("panoramic", paths, out, models, jobs=os.cpu_count() or 1)


def _analyse(kind: "Analysis", paths: Sequence[Path], out: Path, models: Path | None, **options: Any) -> None:
    from functools import cache

    from prepgrade.cli.terminal import say, show_skipped
    from prepgrade.domain.findings import NOT_A_DIAGNOSIS
    from prepgrade.inference.networks import networks_in
    from prepgrade.inputs.cases import find_files
    from prepgrade.inputs.radiographs import may_be_radiograph
    from prepgrade.inputs.sources import medium_of
    from prepgrade.pipeline.analyses import Analyser
    from prepgrade.pipeline.batch import use_one_core
    from prepgrade.report.folder import prepare_folder, write_case

    use_one_core()
    opened = cache(lambda names: networks_in(models, names))
    analyser = Analyser(kind, lambda names: opened(tuple(names)), **options)
    if kind == "arch" and not opened(("arch", "tooth")):
        raise SetupError(f"{models} has no jaw networks. `prepgrade train --task arch` writes them.")
    if analyser.use_detector and not opened(("teeth",)):
        raise SetupError(
            "There is no tooth detector. Train one with `prepgrade train --task teeth`, and give --models."
        )
    is_wanted = (lambda name: medium_of(name) == "scan") if kind == "arch" else may_be_radiograph
    batch, refused = find_files(paths, is_wanted, analyser.limits, prepare_folder(out)), False
    show_skipped(batch.skipped)
    if not batch.cases or (analyser.labels is not None and len(batch.cases) > 1):
        raise SetupError("Give one scan with --labels." if batch.cases else "No file of that kind was found there.")
    for case in batch.cases:
        try:
            findings, files = analyser(case.name, case.read_only_file(analyser.limits))
        except Refusal as refusal:
            findings, files = analyser.refused(refusal.reason)
        write_case(out / case.name, files)
        say(" ".join([f"{case.name}:", *_summary(findings), *(reason.message for reason in findings.reasons)]))
        refused |= findings.status == "refused"
    say(f"See {out}. {'' if kind == 'arch' else NOT_A_DIAGNOSIS}")
    raise typer.Exit(int(refused))


def _summary(findings: "Findings") -> list[str]:
    halves = [half for tooth in findings.teeth or [] for half in getattr(tooth, "halves", None) or []]
    counts = {
        "teeth": None if findings.teeth is None else len(findings.teeth),
        "suspected half teeth": sum(half.suspected for half in halves) if halves else None,
        "suspected lesions": None if findings.lesions is None else len(findings.lesions),
    }
    return [f"{count} {what}." for what, count in counts.items() if count is not None]

"""`prepgrade grade`."""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from prepgrade.inputs.limits import Limits


def grade(
    paths: Annotated[list[Path], Argument(help="Photos, scans, folders, zips or a CSV manifest.", metavar="PATH...")],
    out: Annotated[Path, Option(help="The folder for the reports and summary.csv.")],
    reference: Annotated[list[Path] | None, Option(help="A master's scan, photo or mask; may be repeated.")] = None,
    unprepared: Annotated[Path | None, Option(help="A scan of the same type of tooth, uncut.")] = None,
    rubric: Annotated[str, Option(help="class1, paper or a TOML file.")] = "class1",
    mm_per_px: Annotated[float | None, Option(help="The photos' scale.")] = None,
    calibration: Annotated[Path | None, Option(help="The camera's file from `prepgrade calibrate`.")] = None,
    tooth: Annotated[
        str | None, Option(help="FDI (46) or Universal (#30). Picks it from a jaw, and names its sides.")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, help="Cores to use.", show_default="all")] = None,
    depth_csv: Annotated[bool, Option("--depth-csv", help="Also write each scan's depth at every vertex.")] = False,
    models: Annotated[Path | None, Option(help="Photo networks from `prepgrade train`.")] = None,
    max_megapixels: Annotated[float, Option(min=0)] = Limits.photo_megapixels,
    max_faces: Annotated[int, Option(min=0)] = Limits.scan_faces,
    max_file_mb: Annotated[float, Option(min=0)] = Limits.file_mb,
    max_zip_entries: Annotated[int, Option(min=0)] = Limits.archive_entries,
    max_zip_gb: Annotated[float, Option(min=0)] = Limits.archive_gb,
) -> None:
    """Grade prepared teeth. Exits with 1 if any was refused, and with 2 for a wrong call."""
    gc.disable()  # a third of the start would go on searching the libraries' own objects for garbage
    from prepgrade.cli.terminal import progress, show_results, show_skipped
    from prepgrade.inputs.cases import find_cases
    from prepgrade.pipeline.api import Options, grade_batch
    from prepgrade.pipeline.batch import use_one_core

    gc.freeze()
    gc.enable()
    use_one_core()
    limits = Limits(max_megapixels, max_faces, max_file_mb, max_zip_entries, max_zip_gb)
    options = Options(
        reference or (), unprepared, rubric, mm_per_px, tooth, out, depth_csv, models, limits, calibration
    )
    batch = find_cases(paths, limits)
    show_skipped(batch.skipped)
    with progress(len(batch.cases)) as advance:
        results = grade_batch(batch, options, jobs or os.cpu_count() or 1, lambda _: advance())
    show_results(results, out)
    raise typer.Exit(int(any(result.status == "refused" for result in results)))

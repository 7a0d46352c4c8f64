"""The output folder. A second run into it loses nothing of the first."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from prepgrade.domain.reasons import SetupError
from prepgrade.domain.result import Result
from prepgrade.report.summary import summary_csv

EARLIER = "earlier"
WRITTEN: tuple[str, ...] = ("result.json", "report.html", "cavity_mask.png", "depth_vertices.csv")
WRITTEN += ("labels.json", "arch.ply", "tooth-[1-4][1-8].stl", "overlay.jpg", "caries_mask.png")


def prepare_folder(out: Path) -> Path:
    """Fails before any grading is done, not after."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        if (out / "summary.csv").exists():
            (out / "summary.csv").open("a").close()
    except OSError as fault:
        raise SetupError(
            f"Cannot write to {fault.filename}: {fault.strerror}. Close it, or choose another --out."
        ) from None
    return out


def write_case(folder: Path, files: Mapping[str, bytes]) -> None:
    """A different result that has this name already moves to `earlier/1`, `earlier/2` and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    standing = [folder / name for name in ("result.json", "labels.json")]  # the second is corrected by hand
    if any(file.exists() and file.read_bytes() != files.get(file.name) for file in standing):
        numbers = [int(kept.name) for kept in folder.glob(f"{EARLIER}/*") if kept.name.isdigit()]
        (keep := folder / EARLIER / str(max(numbers, default=0) + 1)).mkdir(parents=True)
        for file in [file for pattern in WRITTEN for file in folder.glob(pattern)]:
            file.rename(keep / file.name)
    for name, data in files.items():
        _write_whole(folder / name, data)


def write_summary(out: Path, results: Sequence[Result]) -> None:
    """Of this run's cases, and of those that other runs left in the folder."""
    rows = {result.case: result for result in results}
    if (out / "summary.csv").exists():
        rows = {result.case: result for result in _standing_results(out)} | rows
    _write_whole(out / "summary.csv", summary_csv(rows[case] for case in sorted(rows, key=str.casefold)))


def _standing_results(out: Path) -> Iterator[Result]:
    for file in out.rglob("result.json"):
        try:
            result = Result.model_validate_json(file.read_bytes())
        except ValidationError:
            continue  # some other program's
        if (out / result.case) == file.parent:
            yield result


def _write_whole(file: Path, data: bytes) -> None:
    partial = file.with_name(f".{file.name}.partial")
    partial.write_bytes(data)
    partial.replace(file)

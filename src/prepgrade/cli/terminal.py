"""What the terminal shows. Names are printed as text, never as markup."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table
from rich.text import Text

from prepgrade.domain.result import Result

COLOURS = {"graded": "green", "needs_review": "yellow", "refused": "red"}
MOST_ROWS = 40


@contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Grading", total=total)
        yield lambda: bar.advance(task)


def show_skipped(names: Sequence[str]) -> None:
    for name in names:
        Console(stderr=True).print(plain(f"Skipped {name}: this command does not read that kind of file."))


def show_results(results: Sequence[Result], out: Path) -> None:
    table = Table(Column("Case", overflow="fold"), "Status", "Grade", "CQS", "From", "Faults", box=box.SIMPLE_HEAD)
    shown = results if len(results) <= MOST_ROWS else [result for result in results if result.reasons][:MOST_ROWS]
    for result in shown:
        scores = ("" if score is None else f"{score:.2f}" for score in (result.grade, result.cqs))
        status = Text(result.status.replace("_", " "), COLOURS[result.status])
        table.add_row(plain(result.case), status, *scores, result.basis, _faults(result))
    counts = Counter(result.status.replace("_", " ") for result in results)
    where = out / results[0].case / "report.html" if len(results) == 1 else out / "summary.csv"
    console = Console()
    if shown:
        console.print(table)
    for result in shown:
        for reason in result.reasons:
            console.print(plain(f"{result.case}: {reason.message}"))
    console.print(
        plain(f"{', '.join(f'{count} {status}' for status, count in counts.items())}. See {where}"), soft_wrap=True
    )


def say(text: str) -> None:
    Console().print(plain(text), soft_wrap=True)


def show_table(rows: Sequence[Mapping[str, object]]) -> None:
    table = Table(*rows[0], box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*("" if value is None else plain(str(value)) for value in row.values()))
    Console().print(table)


def _faults(result: Result) -> str:
    return ", ".join(verdict.fault.replace("_", " ") for verdict in result.criteria if verdict.fault)


def plain(text: str) -> Text:
    return Text("".join(character if character.isprintable() else "?" for character in text))

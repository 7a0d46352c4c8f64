"""summary.csv: one row for each case."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from prepgrade.domain.result import Result

PIECE_CHARACTERS = 65_536
SINGLES = ("shape_similarity_pct", "ratio", "depth_mm", "smoothness_sd_mm", "wall_divergence_deg", "removed_mm3")
PAIRS = ("isthmus", "intercuspal", "marginal_ridge")
COLUMNS = (
    *("case", "student", "exercise", "tooth", "status", "grade", "cqs", "basis", "faults", "reasons"),
    *SINGLES,
    *(f"{name}_{number}_mm" for name in PAIRS for number in (1, 2)),
    *("within_tolerance_pct", "rubric", "reference"),
)


def summary_csv(results: Iterable[Result]) -> bytes:
    return b"".join(csv_lines(COLUMNS, map(summary_row, results)))


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """In pieces, and with a byte-order mark, without which Excel misreads accents."""
    text = io.StringIO()
    text.write("\ufeff")
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _inert(value) for column, value in row.items()})
        if text.tell() > PIECE_CHARACTERS:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


def summary_row(result: Result) -> dict[str, Any]:
    measured, reference = result.measurements, result.versions.reference
    row = result.model_dump(include={"case", "student", "exercise", "tooth", "status", "grade", "cqs"})
    row |= {name: getattr(measured, name) for name in SINGLES}
    for name in PAIRS:
        row |= {f"{name}_{number}_mm": value for number, value in enumerate(getattr(measured, f"{name}_mm") or [], 1)}
    return row | {
        "basis": "photo only" if result.basis == "photo" else result.basis,
        "faults": "; ".join(f"{verdict.fault} ({verdict.level})" for verdict in result.criteria if verdict.fault),
        "reasons": " ".join(reason.message for reason in result.reasons),
        "within_tolerance_pct": result.comparison and result.comparison.within_tolerance_pct,
        "rubric": result.versions.rubric.name,
        "reference": reference and reference.name,
    }


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and (value.lstrip().startswith(tuple("=+-@")) or value.startswith(("\t", "\r")))
    return f"'{value}" if is_formula else value

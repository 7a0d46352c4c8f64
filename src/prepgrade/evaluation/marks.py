"""Examiners' marks, beside prepgrade's own."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.agreement import Agreement, agreement
from prepgrade.inputs.table import Row, read_table

# Each domain of the paper's Table 1, and the columns of summary.csv that it pools.
DOMAINS = {
    "Grade": ("grade",),
    "CQS": ("cqs",),
    "Shape similarity (%)": ("shape_similarity_pct",),
    "Isthmus (mm)": ("isthmus_1_mm", "isthmus_2_mm"),
    "Intercuspal distance (mm)": ("intercuspal_1_mm", "intercuspal_2_mm"),
    "Depth (mm)": ("depth_mm",),
    "Marginal ridge (mm)": ("marginal_ridge_1_mm", "marginal_ridge_2_mm"),
}
MEASURES = [column for columns in DOMAINS.values() for column in columns]
COLUMNS = {"case": ("case id",), "examiner": ("rater", "expert", "marker")}
COLUMNS |= {column: (column.removesuffix("_mm").removesuffix("_pct"),) for column in MEASURES}
GREATEST = {"grade": 10, "cqs": 10, "shape_similarity_pct": 100}
GREATEST_MM = 15


def compare_marks(marks_file: Path, summary_file: Path, report: Callable[[str], None]) -> dict[str, Agreement]:
    automated = {_case(row): row for row in _rows(summary_file)}
    by_case: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in _rows(marks_file):
        if "examiner" not in row.cells:
            raise SetupError(f"{row.place} names no examiner. Give one row to each examiner's marks for each case.")
        if _case(row) not in automated:
            raise SetupError(f"{row.place}: {row.cells['case']!r} is not a case in {summary_file.name}.")
        if (
            earlier := by_case[_case(row)].setdefault(" ".join(row.cells["examiner"].casefold().split()), row)
        ) is not row:
            raise SetupError(f"{row.place} has the same case and examiner as {earlier.place}.")
    examiners = sorted({examiner for rows in by_case.values() for examiner in rows})
    found = {}
    for domain, columns in DOMAINS.items():
        own = np.array([_values(automated[case], columns) for case in by_case]).ravel()
        theirs = np.array([[_values(rows.get(name), columns) for name in examiners] for rows in by_case.values()])
        theirs = theirs.swapaxes(1, 2).reshape(len(own), -1) if by_case else np.empty((0, 1))
        marked = np.isfinite(theirs).any(axis=1)
        if left_out := int(np.sum(marked & np.isnan(own))):
            report(f"{domain}: {left_out} marked values are left out, since prepgrade gave none.")
        if (used := marked & np.isfinite(own)).any():
            found[domain] = agreement(own[used], theirs[used][:, np.isfinite(theirs).any(axis=0)])
    if not found:
        raise SetupError(
            f"{marks_file.name} has no mark that prepgrade also gave. Head columns as: {', '.join(MEASURES)}."
        )
    return found


def _rows(file: Path) -> list[Row]:
    return read_table(file.read_bytes(), file.name, COLUMNS, "case")


def _case(row: Row) -> str:
    if "case" not in row.cells:
        raise SetupError(f"{row.place} names no case.")
    return row.cells["case"].removeprefix("'").replace("\\", "/").casefold()


def _values(row: Row | None, columns: tuple[str, ...]) -> list[float]:
    """A pair is put in order of size, since examiners do not know which end prepgrade calls the first."""
    values = [row.number(column) if row else None for column in columns]
    for column, value in zip(columns, values, strict=True):
        if row and value is not None and not 0 <= value <= GREATEST.get(column, GREATEST_MM):
            raise SetupError(
                f"{row.place}: {column} is {value:g}, and must be from 0 to {GREATEST.get(column, GREATEST_MM)}."
            )
    return sorted(value for value in values if value is not None) if None not in values else [np.nan] * len(columns)

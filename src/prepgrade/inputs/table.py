"""CSV files as spreadsheets save them: any common separator, any letter case, a title above the header."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from prepgrade.domain.reasons import SetupError

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 30


class NoSuchTable(SetupError):
    """No row is the header that was looked for."""


@dataclass(frozen=True)
class Row:
    """`place` names the file and line, for messages. Empty cells are left out of `cells`."""

    place: str
    cells: dict[str, str]

    def number(self, column: str) -> float | None:
        """Either decimal mark will do. No column read this way has values in the thousands."""
        text = self.cells.get(column, "-")
        if text.lower() in ("-", "–", "na", "n/a"):
            return None
        unit = {"mm": "mm", "pct": "%"}.get(column.rpartition("_")[2], "")
        if not (number := re.fullmatch(rf"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?) *(?:{unit})?", text)):
            raise SetupError(f"{self.place}: {column} is {text!r}, which is not a number.")
        return float(number[1].replace(",", "."))


def read_table(data: bytes, source: str, columns: Mapping[str, tuple[str, ...]], required: str) -> list[Row]:
    """`columns` gives each wanted column's other spellings. Columns that it does not name are ignored."""
    try:
        text = unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SetupError(f"{source} is not UTF-8 text. In your spreadsheet, save it as 'CSV UTF-8'.") from None
    names = {_folded(spelling): name for name, others in columns.items() for spelling in (name, *others)}
    readings = [_from_header(text, separator, names, required) for separator in SEPARATORS]
    header, records = max(readings, key=lambda reading: (sum(map(bool, reading[0])), len(reading[0])))
    if not header:
        raise NoSuchTable(f"{source} has no column headed '{required}'.")
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise SetupError(f"{source} has two columns for '{twice.pop()}'. Remove one.")
    rows = []
    for line, record in records:
        if any(record[len(header) :]):
            raise SetupError(
                f"{source}, line {line}: more cells than headings. Quote any value that holds a separator."
            )
        cells = {name: cell for name, cell in zip(header, record, strict=False) if name and cell}
        if cells and any(names.get(_folded(cell)) != name for name, cell in cells.items()):  # not the header again
            rows.append(Row(f"{source}, line {line}", cells))
    return rows


def _from_header(
    text: str, separator: str, names: Mapping[str, str], required: str
) -> tuple[list[str | None], list[tuple[int, list[str]]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for _, record in zip(range(HEADER_WITHIN_ROWS), reader, strict=False):
            if required in (header := [names.get(_folded(cell)) for cell in record]):
                return header, [(reader.line_num, [cell.strip() for cell in record]) for record in reader]
    except csv.Error:
        pass
    return [], []


def _folded(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()

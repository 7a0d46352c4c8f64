"""A manifest says which case, student and exercise each file belongs to."""

from dataclasses import dataclass

from prepgrade.domain.labels import Labels, checked_scale
from prepgrade.domain.reasons import SetupError
from prepgrade.domain.tooth_number import parse_tooth
from prepgrade.inputs.table import Row, read_table

COLUMNS = {
    "file": ("files", "file name", "file path", "path"),
    "case": ("case id", "case name"),
    "student": ("student id",),
    "exercise": ("exercise id",),
    "tooth": ("tooth number",),
    "mm_per_px": ("mm per pixel", "mm/px", "mm/pixel"),
}


@dataclass(frozen=True)
class Entry:
    place: str
    file: str
    case: str | None
    labels: Labels


def read_manifest(data: bytes, source: str) -> list[Entry]:
    return [_entry(row) for row in read_table(data, source, COLUMNS, "file")]


def _entry(row: Row) -> Entry:
    cells, mm_per_px = row.cells, row.number("mm_per_px")
    if "file" not in cells:
        raise SetupError(f"{row.place}: the file is not named. Name it, or remove the row.")
    try:
        tooth = parse_tooth(cells["tooth"]) if "tooth" in cells else None
        labels = Labels(cells.get("student"), cells.get("exercise"), tooth, checked_scale(mm_per_px))
    except SetupError as fault:
        raise SetupError(f"{row.place}: {fault}") from None
    return Entry(row.place, cells["file"], cells.get("case"), labels)

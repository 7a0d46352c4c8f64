"""Reading rubrics, and explaining a faulty one by line."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from prepgrade.domain.reasons import SetupError
from prepgrade.scoring.rubric import Rubric

SHIPPED = {file.stem: file for file in sorted((Path(__file__).parent / "rubrics").glob("*.toml"))}
GREATEST_BYTES = 100_000
WORDING = {
    "missing": "is missing",
    "extra_forbidden": "is not a setting; check its spelling and the heading that it is under",
    "tuple_type": "must be two numbers, as in [1.5, 2.0]",
    "too_long": "must be two numbers, as in [1.5, 2.0]; write decimals with a point",
}


def rubric_text(name_or_file: str | Path) -> str:
    file = SHIPPED.get(str(name_or_file).lower(), Path(name_or_file))
    if not file.is_file():
        raise SetupError(f"The rubric {str(name_or_file)!r} is neither a file nor one of: {', '.join(SHIPPED)}.")
    if file.stat().st_size > GREATEST_BYTES:
        raise SetupError(f"{file.name} is too large to be a rubric.")
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(f"{file.name} is not UTF-8 text. Save it again as UTF-8.") from None


def load_rubric(name_or_file: str | Path) -> Rubric:
    return parse_rubric(rubric_text(name_or_file), Path(name_or_file).name)


def parse_rubric(text: str, source: str) -> Rubric:
    try:
        return Rubric.model_validate(_folded(tomllib.loads(text)))
    except tomllib.TOMLDecodeError as fault:
        raise SetupError(f"{source} is not valid TOML: {fault}.") from None
    except ValidationError as faults:
        lines = []
        for fault_details in faults.errors():
            path = [part for part in fault_details["loc"] if isinstance(part, str) and part != "[key]"]
            cause = WORDING.get(
                fault_details["type"], "is wrong: " + fault_details["msg"].removeprefix("Value error, ")
            )
            lines.append(f"{source}, line {_line_of(text, path)}: `{'.'.join(path)}` {cause}.")
        raise SetupError("\n".join(dict.fromkeys(lines))) from None


def _folded(value: Any) -> Any:
    """Letter case, and a hyphen for an underscore, make no difference to a key."""
    if not isinstance(value, dict):
        return value
    table = {_fold(key): _folded(item) for key, item in value.items()}
    if len(table) < len(value):
        raise SetupError(f"One of these settings is given twice, spelled differently: {', '.join(value)}.")
    return table


def _fold(key: str) -> str:
    return key.strip(" \t\"'").lower().replace("-", "_")


def _line_of(text: str, path: Sequence[str]) -> int:
    """The line that names the most of `path`."""
    table: list[str] = []
    best = (0, 1)
    for number, line in enumerate(text.splitlines(), 1):
        if named := re.match(r"\s*(\[)?([^\]=#]+)[\]=]", line):
            parts = list(map(_fold, named[2].split(".")))
            table, full = (parts, parts) if named[1] else (table, table + parts)
            if full == list(path[: len(full)]) and len(full) > best[0]:
                best = (len(full), number)
    return best[1]

"""What a station has sent. It only saves work: were it lost, idempotency keys would still prevent duplicates."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sent:
    """One file as it was when sent. `paired` says that its submission has the other medium too."""

    stamp: list[int]
    digest: str
    fields: dict[str, str]
    submission_id: str | None
    paired: bool


class Ledger:
    """A line is added for each change, and the last line about a file stands."""

    def __init__(self, folder: Path, key_id: str) -> None:
        self._file = folder / f".prepgrade-sent-{key_id[-8:]}.jsonl"
        self.files: dict[str, Sent] = {}
        for line in self._file.read_text().splitlines() if self._file.exists() else []:
            with suppress(ValueError):  # a line that a power cut left unfinished
                self.files |= {name: Sent(**facts) for name, facts in json.loads(line).items()}

    def note(self, files: dict[str, Sent]) -> None:
        self.files |= files
        with suppress(OSError), self._file.open("a") as file:  # a memory card may be read-only
            file.write("\n" + json.dumps({name: asdict(sent) for name, sent in files.items()}))


def stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

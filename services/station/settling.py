"""Whether a file has been written to its end."""

import time
import zipfile
from pathlib import Path

from prepgrade.domain.reasons import Refusal
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo
from prepgrade.inputs.scans import read_scan
from prepgrade.inputs.sources import medium_of

from .ledger import stamp

# A file that stays unreadable this many times the settling time is not being written. It is sent, and refused.
PATIENCE = 30


class Settling:
    """It must have stopped changing, and it must read: a scanner may pause in the middle of a file."""

    def __init__(self, settle_s: float, watching: bool) -> None:
        self._settle_s, self._watching = settle_s, watching
        self._seen: dict[Path, tuple[list[int], float, bool | None]] = {}

    def is_whole(self, file: Path) -> bool:
        now, current = time.monotonic(), stamp(file)
        before, since, reads = self._seen.get(file, (None, now, None))
        if before != current:
            since, reads = now, None
        still_s = now - since if self._watching else max(now - since, time.time() - current[1] / 1e9)
        if reads is None and still_s >= self._settle_s:
            reads = _reads(file)
        self._seen[file] = current, since, reads
        return bool(reads) or still_s >= self._settle_s * (PATIENCE if self._watching else 1)


def _reads(file: Path) -> bool:
    medium = medium_of(file.name)
    if medium is None:
        return zipfile.is_zipfile(file)
    if file.stat().st_size > Limits.file_mb * 1e6:
        return True
    try:
        if medium == "photo":
            Photo(file.read_bytes(), Limits()).pixels(64)
        else:
            read_scan(file.read_bytes(), Limits())
    except Refusal as refusal:
        return refusal.reason.code == "too_large"
    return True

"""Files on disk and in zip archives, read only once their size is known to be within the limits."""

import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from prepgrade.domain.reasons import Refusal
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import PHOTO_SUFFIXES
from prepgrade.inputs.scans import SCAN_SUFFIXES, check_declared_faces

Medium = Literal["photo", "scan"]
CLUTTER = ("__macosx", "thumbs.db", "desktop.ini")
CHUNK_BYTES = 4 << 20
UTF8_NAME_FLAG = 0x800


@dataclass(frozen=True)
class Source:
    """A file, or a `member` of a zip file. `name` is its path under whatever the user pointed at."""

    name: PurePosixPath
    file: Path
    member: str | None = None

    @property
    def medium(self) -> Medium | None:
        return medium_of(self.name.name)

    @property
    def location(self) -> PurePosixPath:
        """Where it is, with an archive standing as a folder."""
        return PurePosixPath(self.file.as_posix(), self.name if self.member else "")

    def read(self, limits: Limits) -> bytes:
        chunks = self.chunks(limits)
        start = next(chunks, b"")
        if self.medium == "scan" and len(start) == CHUNK_BYTES:
            check_declared_faces(start, limits)
        return b"".join([start, *chunks])

    def chunks(self, limits: Limits) -> Iterator[bytes]:
        """Bounded reads, in case an entry lies about its size."""
        try:
            archive = None if self.member is None else _archive(self.file, self.file.stat().st_mtime_ns)
            check_size(archive.getinfo(str(self.member)).file_size if archive else self.file.stat().st_size, limits)
            with archive.open(str(self.member)) if archive else self.file.open("rb") as stream:
                yield from iter(lambda: stream.read(CHUNK_BYTES), b"")
        except OSError as fault:
            raise Refusal(
                "unreadable_file", f"{self.name.name} cannot be opened: {fault.strerror or fault}."
            ) from fault
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as fault:
            advice = "It is damaged, has a password or uses a rare compression. Make a plain zip again."
            raise Refusal("unreadable_file", f"{self.name.name} cannot be unpacked. {advice}") from fault


def medium_of(file_name: str) -> Medium | None:
    suffix = PurePosixPath(file_name).suffix.lower()
    return "photo" if suffix in PHOTO_SUFFIXES else "scan" if suffix in SCAN_SUFFIXES else None


def check_size(size: int, limits: Limits) -> None:
    if size == 0:
        raise Refusal("empty_file", "The file is empty. Copy or export it again.")
    if size > limits.file_mb * 1e6:
        advice = "Export a smaller one, or raise --max-file-mb."
        raise Refusal("too_large", f"The file is {size / 1e6:,.1f} MB and the limit is {limits.file_mb:g} MB. {advice}")


def is_clutter(name: PurePosixPath) -> bool:
    return any(part.startswith(".") or part.lower() in CLUTTER for part in name.parts)


def member_path(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))


def archive_sources(file: Path, limits: Limits) -> list[Source]:
    return [Source(name, file, member) for name, member in archive_members(file, limits).items()]


def archive_members(file: Path | IO[bytes], limits: Limits) -> dict[PurePosixPath, str]:
    """Each file's path, and its name in the zip. Only the zip's index is read."""
    try:
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as fault:
        raise Refusal("unreadable_archive", "The zip is damaged or cut short. Make it again.") from fault
    if len(entries) > limits.archive_entries or sum(entry.file_size for entry in entries) > limits.archive_gb * 1e9:
        most = f"{limits.archive_entries:,} files or {limits.archive_gb:g} GB"
        raise Refusal("too_large", f"The zip unpacks to more than {most}. Split it into smaller ones.")
    names = [member_path(_entry_name(entry)) for entry in entries]
    if any(name.is_absolute() or ".." in name.parts for name in names) or len(set(names)) < len(names):
        raise Refusal("unsafe_archive", "The zip has paths that lead out of it, or one path twice. Make it again.")
    return {name: entry.filename for name, entry in zip(names, entries, strict=True) if not is_clutter(name)}


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    if entry.flag_bits & UTF8_NAME_FLAG:
        return entry.filename
    name = entry.filename.encode("cp437", "replace").decode(errors="replace")
    return entry.filename if "\ufffd" in name else name


@lru_cache(maxsize=1)
def _archive(file: Path, _modified: int) -> zipfile.ZipFile:
    """Kept open, or each of 10,000 entries would read the list of all 10,000."""
    return zipfile.ZipFile(file)

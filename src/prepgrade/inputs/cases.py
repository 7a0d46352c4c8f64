"""From the paths that a user gives to a list of cases, each with a name of its own."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import Reason, Refusal, SetupError
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.manifest import Entry, read_manifest
from prepgrade.inputs.sources import Source, archive_sources, is_clutter, member_path
from prepgrade.inputs.table import NoSuchTable

OUTPUT_NAMES = ("summary.csv", "result.json", "report.html", "cavity_mask.png", "depth_vertices.csv", "earlier")
UNSUPPORTED = "This is not a photo (JPEG, PNG, HEIC, TIFF, WebP) or a scan (STL, PLY, OBJ). Export it as one."


@dataclass(frozen=True)
class Case:
    """`name` is a relative path that is safe to write under. A case with a `fault` is refused unread."""

    name: str
    photo: Source | None = None
    scan: Source | None = None
    labels: Labels = field(default_factory=Labels)
    fault: Reason | None = None

    def read_only_file(self, limits: Limits) -> bytes:
        if self.fault:
            raise Refusal(self.fault.code, self.fault.message)
        source = self.photo or self.scan
        assert source
        return source.read(limits)


@dataclass
class Batch:
    cases: list[Case] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    zips: list[Source] = field(default_factory=list)  # those that were left unopened


def find_cases(paths: Sequence[Path], limits: Limits, open_zips: bool = True) -> Batch:
    batch = Batch()
    sources = list(
        {source.location: source for path in paths for source in _sources(path, limits, batch, open_zips)}.values()
    )
    given = {path.absolute() for path in paths}
    listed: list[tuple[Entry, Source | None]] = []
    finder = _Finder(sources)
    for table in (source for source in sources if source.name.suffix.lower() == ".csv"):
        entries = _entries(table, limits, is_given=table.member is None and table.file in given)
        listed += [(entry, finder.find(entry, table)) for entry in entries]
    taken = {source.location for _, source in listed if source}
    for source in (source for source in sources if source.medium is None and source.name.suffix.lower() != ".csv"):
        if source.member is None and source.file in given:
            batch.cases.append(Case(source.name.stem, fault=Reason("unsupported_file", UNSUPPORTED)))
        else:
            batch.skipped.append(str(source.name))
    unlisted = [source for source in sources if source.medium and source.location not in taken]
    entries_for_all = listed + [(Entry("", str(source.name), None, Labels()), source) for source in unlisted]
    batch.cases = _named_apart([*batch.cases, *_grouped(entries_for_all)])
    return batch


def find_files(paths: Sequence[Path], is_wanted: Callable[[str], bool], limits: Limits, out: Path) -> Batch:
    """A case for each file. One that is named outright is tried whatever its name; what is in `out` is not."""
    batch, given, out = Batch(), {path.absolute() for path in paths}, out.absolute()
    for source in {one.location: one for path in paths for one in _sources(path, limits, batch, True)}.values():
        if source.member is None and source.file in given:
            batch.cases.append(Case(source.name.stem, scan=source))
        elif not is_wanted(source.name.name):
            batch.skipped.append(str(source.name))
        elif not (source.file.is_relative_to(out) and (source.file.parent / "result.json").exists()):
            batch.cases.append(Case(str(source.name.with_suffix("")), scan=source))
    batch.cases = _named_apart(batch.cases)
    return batch


def _sources(path: Path, limits: Limits, batch: Batch, open_zips: bool) -> Iterator[Source]:
    if not path.exists():
        raise SetupError(f"{path} does not exist.")
    path = path.absolute()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        name = PurePosixPath(file.relative_to(path if path.is_dir() else path.parent).as_posix())
        if file != path and (not file.is_file() or is_clutter(name) or file.name in OUTPUT_NAMES):
            continue
        if file.suffix.lower() != ".zip":
            yield Source(name, file)
            continue
        if not open_zips:
            batch.zips.append(Source(name, file))
            continue
        folder = PurePosixPath() if file == path else name.with_suffix("")
        try:
            yield from (replace(source, name=folder / source.name) for source in archive_sources(file, limits))
        except Refusal as refusal:
            batch.cases.append(Case(str(name.with_suffix("")), fault=refusal.reason))


def _entries(table: Source, limits: Limits, is_given: bool) -> list[Entry]:
    """A CSV that merely lies in the folder is a manifest only if it has a `file` column."""
    try:
        return read_manifest(table.read(replace(limits, file_mb=min(limits.file_mb, 20))), str(table.name))
    except (NoSuchTable, Refusal) as fault:
        if is_given or "manifest" in table.name.name.lower():
            raise SetupError(f"The manifest {table.name} cannot be used. {fault}") from None
        return []


class _Finder:
    """Finds a manifest's files: beside the manifest, or else by the end of their path."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._by_file_name = defaultdict(list)
        self._by_location = {}
        for source in sources:
            self._by_file_name[_folded(source.name.name)].append(source)
            self._by_location[_folded(str(source.location))] = source

    def find(self, entry: Entry, table: Source) -> Source | None:
        path = member_path(entry.file)
        if beside := self._by_location.get(_folded(str(table.location.parent / path))):
            return beside
        if table.member is None and (file := table.file.parent / path).is_file():
            return Source(PurePosixPath(path.name) if path.is_absolute() else path, file)
        alike = self._by_file_name[_folded(path.name)]
        alike = [source for source in alike if _folded(f"/{source.name}").endswith(_folded(f"/{path}"))]
        if len(alike) > 1:
            raise SetupError(
                f"{entry.place}: {entry.file} could be {alike[0].name} or {alike[1].name}. Give its folder."
            )
        return alike[0] if alike else None


def _grouped(files: Sequence[tuple[Entry, Source | None]]) -> Iterator[Case]:
    """By the manifest's case, or else by folder and stem. Files of different students are never one case."""
    groups = defaultdict(list)
    for entry, source in files:
        place = source.location if source else member_path(entry.file)
        key = _folded(entry.case) if entry.case else (str(place.parent), _folded(place.stem))
        groups[key].append((entry, source))
    for group in groups.values():
        media = Counter(source.medium for _, source in group if source)
        students = {entry.labels.student for entry, _ in group} - {None}
        if max(media.values(), default=0) <= 1 and len(students) <= 1:
            yield _case(group, with_suffix=False)
        elif case := group[0][0].case:
            places = " and ".join(entry.place for entry, _ in group[:3])
            raise SetupError(f"The case {case!r} has two photos, two scans or two students ({places}).")
        else:
            yield from (_case([member], with_suffix=True) for member in group)


def _case(group: Sequence[tuple[Entry, Source | None]], with_suffix: bool) -> Case:
    first, first_source = group[0]
    path = first_source.name if first_source else member_path(first.file)
    case = Case(first.case or str(path if with_suffix else path.parent / path.stem))
    for entry, source in group:
        case = replace(case, labels=case.labels.filled_from(entry.labels))
        if source is None:
            case = replace(
                case, fault=Reason("missing_file", f"{entry.place} names {entry.file}, which was not found.")
            )
        elif source.medium is None:
            case = replace(case, fault=Reason("unsupported_file", UNSUPPORTED))
        else:
            case = replace(case, photo=source) if source.medium == "photo" else replace(case, scan=source)
    return case


def _named_apart(cases: Sequence[Case]) -> list[Case]:
    """Names that clash take their folder's name, and then a number."""
    clashes = Counter(_folded(_safe(case.name)) for case in cases)
    taken: Counter[str] = Counter()
    named = []
    for case in cases:
        name, source = _safe(case.name), case.photo or case.scan
        if clashes[_folded(name)] > 1 and source:
            root = source.file.stem if source.member else source.file.parents[len(source.name.parts) - 1].name
            name = _safe(f"{root}/{name}")
        while taken[_folded(name)]:
            taken[_folded(name)] += 1
            name = f"{name}-{taken[_folded(name)]}"
        taken[_folded(name)] = 1
        named.append(replace(case, name=name))
    return sorted(named, key=lambda case: _folded(case.name))


def _safe(name: str) -> str:
    """A relative path that stays under its folder on any system."""
    parts = (re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]', "_", part) for part in re.split(r"[/\\]", name))
    parts = (part.encode()[:240].decode(errors="ignore") for part in parts if part.strip(". "))
    return "/".join(f"{part}_" if part.lower() in OUTPUT_NAMES else part for part in parts) or "case"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()

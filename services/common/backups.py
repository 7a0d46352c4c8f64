"""Backups: a folder of SQLite snapshots that share one copy of each file. Either mode restores either mode's."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from alembic.util import CommandError
from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, update
from sqlalchemy.orm import Session

from prepgrade.domain.reasons import SetupError

from . import tables
from .backend import Backend
from .database import Database
from .erasure import ERASED, erase_person, erased_ids, mark_erased
from .inventory import expected_files
from .models import PREFIX as MODELS
from .roster import tidy
from .settings import Settings
from .store import FolderStore, Store, copy
from .tables import Institution, Key, Person

TRIES, ROWS_AT_ONCE = 4, 1000
# In the order in which they may be filled. Workers and litter belong to a running service, not to an institution.
KEPT = [table for table in tables.Table.metadata.sorted_tables if table.name not in ("workers", "litter")]


def back_up(backend: Backend, folder: Path, keep: int) -> tuple[Path, list[str]]:
    """The snapshot, and the files that it should have had. One deleted while it was taken means taking it again."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    files, missing = FolderStore(folder / "files"), list[str]()
    for tries_left in reversed(range(TRIES)):
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            with _opened(taken := Path(scratch, "snapshot.sqlite")) as snapshot, snapshot.write() as session:
                with backend.database.frozen() as source:
                    for school in source.scalars(select(Institution.id)).all():
                        _copy_rows(source, session.connection(), school)
                wanted = list(expected_files(session.connection()))
            missed_before, missing = missing, _copy_new(wanted, backend.store, files)
            final = folder / f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S.%f}.sqlite"
            if missing in ([], missed_before) or not tries_left:
                for key in (*backend.store.keys(ERASED), *backend.store.keys(MODELS)):
                    copy(key, backend.store, files)
                taken.replace(final)
                break
    _prune(folder, files, keep)
    return final, missing


def restore(backend: Backend, folder: Path, name: str | None, institution: str | None, replace: bool) -> list[str]:
    """Nothing here is changed unless the backup is whole. Returns the institutions' names."""
    snapshots = [file for file in _snapshots(folder) if name in (None, file.name, file.stem)]
    if not snapshots:
        raise SetupError(f"{folder} holds no such snapshot.")
    backend.store.check()
    files = FolderStore(folder / "files")
    erased = erased_ids(files) | erased_ids(backend.store)
    with tempfile.TemporaryDirectory() as scratch, _opened(Path(shutil.copy(snapshots[-1], scratch))) as snapshot:
        _erase(snapshot, erased)
        with snapshot.frozen() as source:
            schools = {row.id: row.name for row in source.execute(select(Institution.id, Institution.name))}
            schools = {school: name for school, name in schools.items() if tidy(institution or name) == name}
            wanted = {key for key in expected_files(source) if key.partition("/")[0] in schools}
            _check_room(backend, schools, replace)
            if lacking := wanted - set(files.keys("")):
                raise SetupError(f"The backup lacks {len(lacking)} of its files, such as {min(lacking)}.")
            own_models = [key for key in files.keys(MODELS) if key.split("/")[1].rpartition("-")[2] in schools]
            for key in (*wanted, *sorted(own_models, key=lambda key: key.endswith(".onnx"))):
                copy(key, files, backend.store)
            with backend.database.write() as session:
                for school in schools:
                    _replace_rows(source, session, school)
    for key in [key for school in schools for key in backend.store.keys(f"{school}/") if replace and key not in wanted]:
        backend.store.delete(key)
    for person_id in erased:
        mark_erased(backend.store, person_id)
    return list(schools.values())


def _snapshots(folder: Path) -> list[Path]:
    return sorted(folder.glob("2*.sqlite"))


@contextmanager
def _opened(file: Path) -> Iterator[Database]:
    """Brought up to this version, as a service's own database would be."""
    database = Database(Settings(), file)
    try:
        database.migrate()
        yield database
    except CommandError:
        raise SetupError(f"{file.name} was written by a later version of prepgrade. Use that one.") from None
    finally:
        database.engine.dispose()


def _owned(table: Table, school: str) -> ColumnElement[bool]:
    if table.name == "institutions":
        return table.c.id == school
    if "institution_id" in table.c:
        return table.c.institution_id == school
    link = min((link for link in table.foreign_keys if not link.parent.nullable), key=lambda link: link.parent.name)
    return link.parent.in_(select(link.column).where(_owned(link.column.table, school)))


def _copy_rows(source: Connection, target: Connection, school: str) -> None:
    for table in KEPT:
        rows = source.execute(select(table).where(_owned(table, school)).execution_options(yield_per=ROWS_AT_ONCE))
        for part in rows.mappings().partitions():
            target.execute(insert(table), list(map(dict, part)))


def _replace_rows(source: Connection, session: Session, school: str) -> None:
    """A key that was revoked after the snapshot stays revoked, and no old link works again."""
    own = Key.institution_id == school
    revoked = session.scalars(select(Key.id).where(own, Key.revoked.is_not(None))).all()
    for table in reversed(KEPT):
        session.execute(delete(table).where(_owned(table, school)))
    _copy_rows(source, session.connection(), school)
    for start in range(0, len(revoked) + 1, ROWS_AT_ONCE):
        stale = Key.id.in_(revoked[start : start + ROWS_AT_ONCE]) | (Key.kind == "invitation")
        session.execute(update(Key).where(own, stale, Key.revoked.is_(None)).values(revoked=time.time()))


def _copy_new(keys: list[str], source: Store, target: Store) -> list[str]:
    """A key's file never changes, so one that is there already is not copied again. Returns those not found."""
    missing = set(keys) - set(target.keys(""))
    for key in sorted(missing, key=lambda key: not key.endswith("/archive")):  # a zip goes once it is unpacked
        with suppress(FileNotFoundError):
            copy(key, source, target)
            missing.remove(key)
    return sorted(missing)


def _erase(database: Database, person_ids: set[str]) -> None:
    with database.write() as session:
        for person_id in person_ids.intersection(session.scalars(select(Person.id))):
            erase_person(session, session.get_one(Person, person_id))


def _prune(folder: Path, files: Store, keep: int) -> None:
    """Old snapshots go, erased people go from the others, and so does each file that none of them needs."""
    needed, erased = set[str](), erased_ids(files)
    for file in _snapshots(folder)[:-keep]:
        file.unlink()
    for file in _snapshots(folder):
        with _opened(file) as snapshot:
            _erase(snapshot, erased)
            with snapshot.frozen() as connection:
                needed.update(expected_files(connection))
    for key in set(files.keys("")) - needed:
        if not key.startswith((ERASED, MODELS)):
            files.delete(key)


def _check_room(backend: Backend, schools: dict[str, str], replace: bool) -> None:
    if not schools:
        raise SetupError("The snapshot holds no such institution.")
    with backend.database.read() as session:
        for school in session.scalars(select(Institution)):
            if school.id in schools and not replace:
                raise SetupError(f"{school.name} is here already. --replace discards what it has now.")
            if school.id not in schools and school.name in schools.values():
                raise SetupError(f"Another institution here is also named {school.name}.")

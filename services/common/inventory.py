"""Which files the database expects, against those that are stored."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, select

from .backend import Backend
from .erasure import ERASED
from .leases import archive_prefix
from .models import PREFIX as MODELS
from .tables import Batch, ExerciseVersion, Litter, Run


@dataclass(frozen=True)
class Audit:
    """Nothing refers to an `unclaimed` file. One that a running stage has just written is such for a moment."""

    missing: list[str]
    damaged: list[str]
    unclaimed: list[str]


def expected_files(connection: Connection) -> dict[str, str | None]:
    """Each key, with its SHA-256 if it is an upload."""
    return dict(_expected(connection))


def _expected(connection: Connection) -> Iterator[tuple[str, str | None]]:
    for inputs, observed, artefacts in connection.execute(select(Run.inputs, Run.observed, Run.artefacts)):
        yield from ((file["key"], file["sha256"]) for file in inputs.values())
        yield from ((key, None) for key in (*observed.values(), *artefacts.values()))
    for files, standard in connection.execute(select(ExerciseVersion.files, ExerciseVersion.observed)):
        yield from ((standard, None), *((file["key"], file["sha256"]) for file in files))
    packed = select(Batch.institution_id, Batch.id, Batch.sha256).where(Batch.state.in_(("queued", "running")))
    yield from (
        (archive_prefix(school, batch) + "archive", digest) for school, batch, digest in connection.execute(packed)
    )


def audit(backend: Backend, deep: bool) -> Audit:
    """The store is listed between two looks at the database, so that work under way is not taken for a fault."""
    with backend.database.frozen() as connection:
        before = expected_files(connection)
    stored = set(backend.store.keys(""))
    with backend.database.frozen() as connection:
        after, litter = expected_files(connection), set(connection.scalars(select(Litter.prefix)))
    steady = {key: digest for key, digest in before.items() if key in after}
    damaged = [
        key for key, digest in steady.items() if deep and digest and key in stored and _digest(backend, key) != digest
    ]
    others = (key for key in stored - before.keys() - after.keys() if not key.startswith((MODELS, ERASED)))
    return Audit(
        sorted(steady.keys() - stored), damaged, sorted(key for key in others if litter.isdisjoint(_folders(key)))
    )


def _folders(key: str) -> Iterator[str]:
    return (key[: at + 1] for at, character in enumerate(key) if character == "/")


def _digest(backend: Backend, key: str) -> str:
    digest = hashlib.sha256()
    for chunk in backend.store.chunks(key):
        digest.update(chunk)
    return digest.hexdigest()

"""The database and the file store, which every part of the service works through."""

import time

from sqlalchemy import delete, select
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import Session

from .database import Database
from .settings import Settings
from .store import open_store
from .tables import Litter

# What is raised when a server is away. It is never the case's fault, so the work is tried again.
OUTAGES = (ConnectionError, OperationalError, InterfaceError, PoolTimeout)
UNCLAIMED_S = 24 * 3600


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.database, self.store = settings, Database(settings), open_store(settings)

    def reserve(self, *prefixes: str) -> None:
        """Files put under these prefixes are deleted a day later, unless `keep` is committed for them."""
        with self.database.write() as session:
            session.add_all(Litter(prefix=prefix, due=time.time() + UNCLAIMED_S) for prefix in prefixes)

    def sweep(self, most: int | None = None) -> None:
        with self.database.read() as session:
            due = session.scalars(select(Litter).where(Litter.due <= time.time()).limit(most)).all()
        for litter in due:
            self.store.delete(litter.prefix)
            with self.database.write() as session:
                session.execute(delete(Litter).where(Litter.id == litter.id))


def keep(session: Session, prefix: str) -> None:
    session.execute(delete(Litter).where(Litter.prefix == prefix))


def discard(session: Session, prefix: str, after_s: float = 0) -> None:
    session.add(Litter(prefix=prefix, due=time.time() + after_s))

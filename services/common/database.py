"""SQLite or PostgreSQL, and its migrations."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url, text
from sqlalchemy.orm import Session

from .settings import Settings

MIGRATIONS = Path(__file__).with_name("migrations")
REVISION = 1
MIGRATION_LOCK = 0x70726570
SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")


class Database:
    def __init__(self, settings: Settings, file: Path | None = None) -> None:
        self._one_writer: AbstractContextManager[Any] = nullcontext()
        pool: dict[str, Any] = {"pool_size": 8, "max_overflow": 40, "hide_parameters": True}
        if file := file or (settings.data and settings.data / "prepgrade.sqlite"):
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            url = URL.create("sqlite", database=str(file))
            self.engine = create_engine(url, connect_args={"timeout": 30, "isolation_level": None}, **pool)
            self._one_writer = threading.Lock()  # SQLite's own wait polls, and is not fair
            event.listen(self.engine, "connect", _prepare_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            url = make_url(settings.required("database_url")).set(drivername="postgresql+psycopg")
            self.engine = create_engine(url, connect_args={"connect_timeout": 5}, pool_pre_ping=True, **pool)
        self._writing = self.engine.execution_options(writes=True)

    def read(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    def frozen(self) -> Connection:
        """Sees the database as it is at its first query, however long it is held."""
        connection = self.engine.connect()
        return (
            connection.execution_options(isolation_level="REPEATABLE READ")
            if self.engine.name == "postgresql"
            else connection
        )

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Do no slow work in it: on SQLite every other writer waits."""
        with self._one_writer, Session(self._writing, expire_on_commit=False) as session, session.begin():
            yield session

    def migrate(self) -> None:
        from alembic import command

        with self.write() as session:
            if self.engine.name == "postgresql":
                session.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": MIGRATION_LOCK})
            command.upgrade(alembic_config(session.connection()), "head")

    def forget_deleted(self) -> None:
        """SQLite's log would keep erased rows until it is next reused."""
        if self.engine.name == "sqlite":
            with self._one_writer, closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def check(self) -> None:
        """A new version is not ready until its migration has run."""
        with self.read() as session:
            if int(session.scalars(text("SELECT version_num FROM alembic_version")).one()) < REVISION:
                raise ConnectionError("The database has not been migrated to this version.")


def alembic_config(connection: Connection) -> Any:
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _prepare_sqlite(connection: Any, _: Any) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    """A transaction that takes its write lock late can fail at once instead of waiting."""
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

"""Opening a database: durable settings for each kind, and the migrations."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import alembic.command
import alembic.config
import alembic.util
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from adapters.extras import needing_extra
from detector.errors import InputError

_LOCK_WAIT_S = 2
_POSTGRESQL_LIMITS = {
    # Without these a silent server would hold a commit for many minutes, and not fail it.
    "connect_timeout": 3,
    "tcp_user_timeout": 5000,
    "keepalives_idle": 5,
    "options": "-c lock_timeout=2000",
}


def default_path(data_dir: Path) -> Path:
    """Name the SQLite file in a data folder."""
    return data_dir / "flawgate.db"


@contextmanager
def open_database(address: str | None, data_dir: Path) -> Iterator[Engine]:
    """Connect to a URL, or else to the data folder's own file, and bring the schema up to date."""
    engine = _engine(_url(address, data_dir))
    try:
        _migrate(engine)
        yield engine
    finally:
        engine.dispose()


def look_at_database(address: str | None, data_dir: Path) -> str:
    """Say what state a database is in, without creating, migrating or locking it."""
    url = _url(address, data_dir)
    engine, name = _engine(url), url.set(query={})
    if engine.name == "sqlite":
        if not (path := Path(url.database or "")).exists():
            if address and not os.access(path.parent, os.W_OK):
                raise InputError(f"{path.parent}: is no folder that this user can write; make it")
            return f"{url.database} will be created at the first start"
        engine = create_engine(url)
    scripts = ScriptDirectory.from_config(_migrations())
    try:
        with engine.connect() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
    except SQLAlchemyError as error:
        mend = "check that it is running, and the address, the user and the password"
        raise InputError(f"{name}: {describe(error)}; {mend}") from error
    finally:
        engine.dispose()
    if revision not in {None, *(script.revision for script in scripts.walk_revisions())}:
        raise InputError(f"{name}: was written by a newer Flawgate; install that one")
    current = revision == scripts.get_current_head()
    return f"{name} {'is up to date' if current else 'will be migrated at the next start'}"


def _url(address: str | None, data_dir: Path) -> URL:
    own = URL.create("sqlite", database=str(default_path(data_dir).absolute()))
    try:
        url = make_url(address or own)
    except (ArgumentError, ValueError) as error:
        raise InputError("database: is not a URL such as postgresql://user@host/name") from error
    if "@" in f"{url.host}{url.database if url.host else ''}":  # it would show in every message
        raise InputError("database: write an @ in the password as %40")
    return url


def _migrations() -> alembic.config.Config:
    config = alembic.config.Config()
    config.set_main_option("script_location", "adapters.store:migrations")
    return config


def _migrate(engine: Engine) -> None:
    config = _migrations()
    try:
        with engine.begin() as config.attributes["connection"]:
            alembic.command.upgrade(config, "head")
    except (SQLAlchemyError, alembic.util.CommandError) as error:
        newer = isinstance(error, alembic.util.CommandError)
        problem = "it was written by a newer Flawgate" if newer else describe(error)
        raise InputError(f"database {engine.url.set(query={})}: {problem}") from error


def describe(error: Exception) -> str:
    """Give the driver's own first line, without the statement and its parameters."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def _engine(url: URL) -> Engine:
    if url.drivername in ("postgresql", "postgresql+psycopg"):
        with needing_extra("postgresql"):
            return create_engine(url, pool_pre_ping=True, connect_args=_POSTGRESQL_LIMITS)
    if url.drivername != "sqlite" or not Path(url.database or "").is_absolute():
        raise InputError(
            "database: must be postgresql://user@host/name or sqlite:////absolute/path"
        )
    engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_S, "isolation_level": None})
    event.listen(engine, "connect", _make_durable)
    event.listen(engine, "begin", _begin)
    return engine


def _make_durable(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # Python's driver would leave a migration's statements outside the transaction.
    connection.exec_driver_sql("BEGIN IMMEDIATE")

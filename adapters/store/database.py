"""Opening a database: the cell's own log, to write or to read, or the plant's copy of it."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import alembic.command
import alembic.config
import alembic.util
import filelock
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from adapters.store.chain import links_for, rows_by_id
from adapters.store.rows import Rows
from adapters.store.schema import ENTRIES, metadata
from adapters.system.extras import needing_extra
from detector.errors import InputError
from detector.files import written_whole

logger = logging.getLogger(__name__)

_LOCK_WAIT_S = 2
_POSTGRESQL_LIMITS = {
    # Without these a silent server would hold a commit for many minutes, and not fail it.
    "connect_timeout": 3,
    "tcp_user_timeout": 5000,
    "keepalives_idle": 5,
    "options": "-c lock_timeout=2000",
}
_ONE_MIGRATION_AT_A_TIME = "SELECT pg_advisory_xact_lock(1718378871)"
_ALEMBIC = threading.Lock()  # it keeps a migration's state in globals
_FIRST_CHAINED = "0005"
_INSERTS = {
    name: {table.name: insert(table).on_conflict_do_nothing() for table in metadata.sorted_tables}
    for name, insert in (("sqlite", sqlite.insert), ("postgresql", postgresql.insert))
}


def default_path(data_dir: Path) -> Path:
    """Name the SQLite file in a data folder."""
    return data_dir / "flawgate.db"


def sole_use_of(data_dir: Path) -> AbstractContextManager[object]:
    """Take a lock that ends with the process, however that ends."""
    try:
        return filelock.FileLock(data_dir / "agent.lock").acquire(blocking=False)
    except filelock.Timeout as error:
        problem = "another Flawgate is running on this data folder; stop it, or choose another"
        raise InputError(f"{data_dir}: {problem}") from error


@contextmanager
def closing_engine(engine: Engine) -> Iterator[Engine]:
    """Close all its connections. One that a stuck commit still holds is closed when that ends."""
    try:
        yield engine
    finally:
        event.listen(engine.pool, "checkin", lambda _, record: record.close())
        engine.dispose()


@contextmanager
def open_log(data_dir: Path) -> Iterator[Engine]:
    """Open a cell's log to write, and bring its schema up to date after taking a copy."""
    with closing_engine(_sqlite(path := default_path(data_dir), writes=True)) as engine:
        if (revision := _revision(engine)) and not is_current(engine):
            copy_log(path, copy := data_dir / f"flawgate-schema-{revision}.db")
            logger.info("the log is migrated to this version; %s is a copy from before", copy)
        migrate(engine)
        yield engine


@contextmanager
def read_log(data_dir: Path) -> Iterator[Engine]:
    """Open a cell's log to read, which never holds the line up."""
    if not (path := default_path(data_dir)).is_file():
        raise InputError(f"{path}: no such log; give the cell's data folder as --data-dir")
    with closing_engine(_sqlite(path, writes=False)) as engine:
        if not is_current(engine):
            if not inspect(engine).has_table("inspections"):
                raise InputError(f"{path}: is empty, or is no log of Flawgate's")
            with sole_use_of(data_dir), open_log(data_dir):  # never under an older agent
                pass
        yield engine


def plant_database(address: str) -> Engine:
    """Check a URL. Nothing is connected yet."""
    try:
        url = make_url(address)
    except (ArgumentError, ValueError) as error:
        raise InputError("database: is not a URL such as postgresql://user@host/name") from error
    if "@" in f"{url.host}{url.database if url.host else ''}":  # it would show in every message
        raise InputError("database: write an @ in the password as %40")
    if url.drivername in ("postgresql", "postgresql+psycopg"):
        with needing_extra("postgresql"):
            return create_engine(url, pool_pre_ping=True, connect_args=_POSTGRESQL_LIMITS)
    if url.drivername != "sqlite" or not (path := Path(url.database or "")).is_absolute():
        raise InputError("database: must be postgresql://user@host/name or sqlite:////a/path")
    if not path.parent.is_dir():
        raise InputError(f"database: {path.parent} is no folder; make it")
    return _sqlite(path, writes=True)


def state_of(engine: Engine | Path) -> str:
    """Say what state a database is in, without creating, migrating or locking it."""
    if isinstance(engine, Engine) and engine.name == "sqlite":
        engine = Path(engine.url.database or "")
    if isinstance(engine, Path) and not engine.exists():
        return f"{engine} will be created at the first start"
    engine = _sqlite(engine, writes=False) if isinstance(engine, Path) else engine
    with closing_engine(engine):
        state = "is up to date" if is_current(engine) else "will be migrated at the next start"
    return f"{_name(engine)} {state}"


def is_current(engine: Engine) -> bool:
    """Say whether a schema is today's, and refuse a newer one."""
    scripts = ScriptDirectory.from_config(_migrations())
    with _explained(engine):
        return bool((revision := _revision(engine)) and scripts.get_revision(revision).is_head)


def copy_log(path: Path, copy: Path) -> None:
    """Write one moment of a log as a single file, whole or not at all. The line may run on."""
    try:
        with (
            written_whole(copy) as partial,
            closing(sqlite3.connect(path)) as source,
            closing(sqlite3.connect(partial)) as target,
        ):
            source.backup(target)
            target.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be copied to {copy}: {error}") from error


def migrate(engine: Engine) -> None:
    """Bring a schema up to date. Rows from before there was a chain are sealed as they stand."""
    config = _migrations()
    with _explained(engine), engine.begin() as connection:
        if engine.name == "postgresql":
            connection.exec_driver_sql(_ONE_MIGRATION_AT_A_TIME)
        before = MigrationContext.configure(connection).get_current_revision()
        config.attributes["connection"] = connection
        with _ALEMBIC:
            alembic.command.upgrade(config, "head")
        for table in ENTRIES if before and before < _FIRST_CHAINED else ():
            for ids in connection.scalars(select(table.c.id)).partitions(500):
                rows = rows_by_id(connection, {table.name: list(ids)})
                insert_new(connection, {"chain": links_for(connection, rows)})


def insert_new(connection: Connection, rows: Rows) -> None:
    """Add rows. A commit whose answer was lost is made again, and must then add nothing."""
    for table, insert in _INSERTS[connection.dialect.name].items():
        if rows.get(table):
            connection.execute(insert, rows[table])


def describe(error: Exception) -> str:
    """Give the driver's own first line, without the statement and its parameters."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


@contextmanager
def _explained(engine: Engine) -> Iterator[None]:
    try:
        yield
    except alembic.util.CommandError as error:
        problem = "was written by a newer Flawgate; install that one"
        raise InputError(f"{_name(engine)}: {problem}") from error
    except SQLAlchemyError as error:
        mend = "; check that it runs, and its address, user and password" * bool(engine.url.host)
        raise InputError(f"{_name(engine)}: {describe(error)}{mend}") from error


def _revision(engine: Engine) -> str | None:
    with _explained(engine), engine.connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


def _name(engine: Engine) -> str:
    return str(engine.url.database if engine.name == "sqlite" else engine.url.set(query={}))


def _migrations() -> alembic.config.Config:
    config = alembic.config.Config()
    config.set_main_option("script_location", "adapters.store:migrations")
    return config


def _sqlite(path: Path, *, writes: bool) -> Engine:
    url = URL.create("sqlite", database=str(path.absolute()))
    engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_S, "isolation_level": None})
    durable = "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"

    @event.listens_for(engine, "connect")
    def set_up(connection: sqlite3.Connection, _: object) -> None:
        for pragma in durable if writes else ["query_only = ON"]:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # Python's driver would leave a migration's statements outside the transaction.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine

"""The verdict log: it only ever appends."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import pydantic_core
from sqlalchemy import Engine, select
from sqlalchemy.exc import SQLAlchemyError

from adapters.store.chain import links_for
from adapters.store.database import describe, insert_new
from adapters.store.open_parts import OpenParts
from adapters.store.rows import Rows, rows_of
from adapters.store.schema import Utc, inspections, metadata
from agent.ports import LogError
from agent.values.events import Entry, Opening
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import Mode
from detector.errors import InputError
from detector.files import written_whole

logger = logging.getLogger(__name__)


class SqlLog:
    """Writes one cell's verdicts. On opening, it commits what an earlier run had to set aside."""

    def __init__(
        self,
        engine: Engine,
        data_dir: Path,
        *,
        cell: str,
        mode: Mode,
        fingerprint: Fingerprint,
        open_parts: OpenParts | None = None,
    ) -> None:
        """Only the line has `open_parts`. Those that a crash left open get their faults now."""
        self._engine, self._data_dir, self._setup = engine, data_dir, (cell, mode, fingerprint)
        for path in sorted(data_dir.glob("unwritten-*.json")):
            self._recover(path)
        self._open_parts = open_parts
        if open_parts:
            self._close_abandoned(open_parts)

    def expect(self, opening: Opening) -> None:
        if self._open_parts:
            self._open_parts.add(opening)

    def append(self, entries: Sequence[Entry]) -> None:
        self._insert(rows_of(entries, *self._setup))
        if self._open_parts:
            self._open_parts.remove(entry.id for entry in entries)

    def set_aside(self, entries: Sequence[Entry]) -> None:
        path = self._data_dir / f"unwritten-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.json"
        try:
            with written_whole(path) as partial:
                partial.write_bytes(pydantic_core.to_json(rows_of(entries, *self._setup)))
        except OSError as error:
            raise InputError(f"{len(entries)} records are lost: {error}") from error
        logger.warning("%d records wait in %s, for the next start", len(entries), path)

    def _insert(self, rows: Rows) -> None:
        try:
            with self._engine.begin() as connection:
                insert_new(connection, rows | {"chain": links_for(connection, rows)})
        except SQLAlchemyError as error:
            raise LogError(describe(error)) from error

    def _close_abandoned(self, open_parts: OpenParts) -> None:
        left = {verdict.id: verdict for verdict in open_parts.left()}
        try:
            with self._engine.connect() as connection:
                logged = select(inspections.c.id).where(inspections.c.id.in_(left))
                for own in connection.scalars(logged) if left else ():
                    del left[own]
            self._insert(rows_of(list(left.values()), *self._setup))
        except (LogError, SQLAlchemyError) as error:
            raise InputError(
                f"{self._data_dir}: the log takes nothing: {describe(error)}"
            ) from error
        if left:
            logger.warning("%d parts were open when the last run ended, and are faults", len(left))
        open_parts.clear()

    def _recover(self, path: Path) -> None:
        try:
            rows: Rows = pydantic_core.from_json(path.read_bytes())
            for table, some in rows.items():
                times = [c.name for c in metadata.tables[table].c if isinstance(c.type, Utc)]
                for row in some:
                    row.update({name: datetime.fromisoformat(row[name]) for name in times})
            self._insert(rows)
        except (LogError, ValueError, KeyError) as error:
            raise InputError(f"{path}: its records cannot be committed: {error}") from error
        path.unlink()
        logger.info("committed the records that waited in %s", path)

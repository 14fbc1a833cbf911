"""Checking a cell's log against its chain, and its evidence against the log."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import Connection, create_engine, exists, func, select, text
from sqlalchemy.exc import SQLAlchemyError

from adapters.store.chain import batches_after, digest_of, entries_in
from adapters.store.database import closing_engine, describe, migrate
from adapters.store.rows import Row
from adapters.store.schema import DETAILS, ENTRIES, chain, events, inspections
from agent.values.events import EventKind


class Audit:
    """It reads one snapshot of the log, so the line may run meanwhile."""

    def __init__(self, connection: Connection, data_dir: Path) -> None:
        self._connection, self._data_dir = connection, data_dir
        self.links = self.files = 0
        self.head, self._met_head = "", False

    def problems(self, noted_head: str | None = None) -> Iterator[str]:
        """Name all that was changed, removed or added behind the log's back."""
        try:
            yield from self._walk(noted_head)
            yield from self._additions()
            if _view_in(self._connection) != _true_view():
                yield "the view verdicts was changed"
        except (SQLAlchemyError, ValueError, TypeError) as error:
            yield f"the log cannot be read beyond link {self.links}: {describe(error)}"
        if noted_head and not self._met_head:
            yield f"the chain has no link {noted_head}, so it was cut short or written anew"

    def _walk(self, noted_head: str | None) -> Iterator[str]:
        left = self._connection.scalar(select(func.count()).select_from(chain)) or 0
        with ThreadPoolExecutor(4) as pool:
            for rows in batches_after(self._connection, 0):
                entries = entries_in(rows)
                for link in rows["chain"]:
                    entry = entries.get((link["kind"], link["entry_id"]))
                    what = f"{link['kind']} row {link['entry_id']} (link {link['number']})"
                    if link["number"] != self.links + 1:
                        yield f"links {self.links + 1} to {link['number'] - 1} were removed"
                    elif not entry:
                        yield f"{what} was removed"
                    elif digest_of(self.head, entry) != link["digest"]:
                        part = entry[link["kind"]][0].get("part_id")
                        yield f"{what} was changed" + (f'; it names part "{part}"' if part else "")
                    self.links, self.head = link["number"], link["digest"]
                    self._met_head |= self.head.startswith(noted_head or "")
                left -= len(rows["chain"])
                files = [(row, row["path"]) for row in rows["evidence"]]
                files += [(row, row["report"]) for row in rows["approvals"]]
                digests = pool.map(_sha256, (self._data_dir / path for _, path in files))
                for (row, path), digest in zip(files, digests, strict=True):
                    self.files += digest is not None
                    if digest != row["sha256"] and (digest or not self._was_removed(row)):
                        yield f"{path} is {'not the file that was kept' if digest else 'gone'}"
        if left:
            yield f"{left} links stand outside the chain's order"

    def _additions(self) -> Iterator[str]:
        for table in ENTRIES:
            sealed = exists().where(chain.c.entry_id == table.c.id, chain.c.kind == table.name)
            for entry_id in self._connection.scalars(select(table.c.id).where(~sealed)):
                yield f"{table.name} row {entry_id} is in no link of the chain"
        for table in DETAILS:
            owned = exists().where(inspections.c.id == table.c.inspection_id)
            strays = select(table.c.inspection_id).where(~owned).distinct()
            for entry_id in self._connection.scalars(strays):
                yield f"{table.name} has rows for inspection {entry_id}, which is not there"

    def _was_removed(self, row: Row) -> bool:
        """Ask the log as it is now, since the line may have made room after the snapshot."""
        of_it = events.c.inspection_id == row.get("inspection_id", "")
        with self._connection.engine.connect() as now:
            removal = exists().where(of_it, events.c.kind == EventKind.EVIDENCE_REMOVED)
            return bool(now.scalar(select(removal)))


def _view_in(connection: Connection) -> object:
    return connection.scalar(text("SELECT sql FROM sqlite_master WHERE name = 'verdicts'"))


def _true_view() -> object:
    with closing_engine(create_engine("sqlite://")) as engine:
        migrate(engine)
        with engine.connect() as connection:
            return _view_in(connection)


def _sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None

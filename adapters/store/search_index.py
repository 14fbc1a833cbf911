"""The log boiled down to arrays, so that any question on a million parts takes one pass."""

import contextlib
import json
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from adapters.store.chain import head
from adapters.store.schema import chain
from agent.values.verdicts import Outcome
from detector.arrays import BoolArray

Columns = dict[str, NDArray[Any]]

_AT_ONCE = _SAVED_EVERY = 50_000
_FORMAT = 1
_WORD = np.uint16
_PARTS = {"row": np.int64, "at": float, "whole": bool, "decided": bool} | dict.fromkeys(
    ("verdict", "fingerprint", "cause", "rule"), _WORD
)
_FLAWS = {"part": np.int64, "view": _WORD, "class": _WORD} | dict.fromkeys(
    ("x", "y", "width", "height"), np.float32
)
# Rows are only ever added, so SQLite's rowid says how far each table has been read.
_NEW = {
    "inspections": """
        SELECT i.rowid, (julianday(decided_at) - 2440587.5) * 86400, section_end IS NULL, 0,
            decision, fingerprint, r.cause, r.rule
        FROM inspections i LEFT JOIN reasons r ON r.inspection_id = i.id AND r.number = 1
        WHERE i.rowid > ? ORDER BY i.rowid""",
    "indications": """
        SELECT i.rowid, n.view, n.class,
            COALESCE(part_x, position_px, (x1 + x2) / 2), COALESCE(part_y, (y1 + y2) / 2),
            COALESCE(f.width, 0), COALESCE(f.height, 0)
        FROM indications n CROSS JOIN inspections i ON i.id = n.inspection_id
        LEFT JOIN frames f ON f.inspection_id = i.id AND f.view = n.view AND f.page = n.page
        WHERE n.rowid > ? AND (  -- a section also lists its neighbours' that helped to break a rule
            section_end IS NULL OR n.position_px * COALESCE(pixel_mm, 1) BETWEEN
            CASE section_start WHEN 0 THEN -1e99 ELSE section_start END AND section_end
        )""",
    "events": """
        SELECT i.rowid FROM events e CROSS JOIN inspections i ON i.id = e.inspection_id
        WHERE e.rowid > ? AND e.kind = 'withdrawn'""",
    "decisions": """
        SELECT i.rowid FROM decisions d CROSS JOIN inspections i ON i.id = d.inspection_id
        WHERE d.rowid > ?""",
}


class SearchIndex:
    """It holds nothing that the log lacks, so its file may be deleted at any time."""

    parts: Columns
    flaws: Columns
    """`part` is a place in `parts`. A film's have a `width` of 0."""
    words: dict[str | None, int]
    """The number that stands for each text. The verdicts come first."""
    _link: tuple[Any, ...]

    def __init__(self, path: Path) -> None:
        self._path = path
        self._clear()
        with (
            contextlib.suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile),
            path.open("rb") as file,
            np.load(file) as saved,
        ):
            version, link, read, words = json.loads(str(saved["notes"]))
            parts, flaws = ({key: saved[key] for key in keys} for keys in (_PARTS, _FLAWS))
            if version == _FORMAT:
                self.parts, self.flaws, self._read, self._link = parts, flaws, read, tuple(link)
                self.words = {word: code for code, word in enumerate(words)}
        self._saved_at = self._link[0]

    def follow(self, connection: Connection) -> None:
        """Take in what has been logged since the last call."""
        number, digest = self._link
        if number and digest != connection.scalar(select(chain.c.digest).filter_by(number=number)):
            self._clear()  # the log was replaced, or restored from a backup
        if (link := head(connection)) == self._link:
            return
        parts = self._longer(self.parts, self._new(connection, "inspections"))
        flaws = self._longer(self.flaws, self._new(connection, "indications"))
        withdrawn, decided = (
            np.searchsorted(parts["row"], [r for some in self._new(connection, t) for (r,) in some])
            for t in ("events", "decisions")
        )
        fresh = flaws["part"][len(self.flaws["part"]) :]
        read = {
            table: connection.exec_driver_sql(f"SELECT max(rowid) FROM {table}").scalar() or 0
            for table in _NEW
        }
        fresh[:] = np.searchsorted(parts["row"], fresh)
        parts["verdict"][withdrawn] = self._code(Outcome.FAULT)
        parts["cause"][withdrawn], parts["decided"][decided] = self._code("withdrawn"), True
        self.parts, self.flaws, self._read, self._link = parts, flaws, read, link
        if link[0] > self._saved_at + _SAVED_EVERY:
            self._save()

    def among(self, codes: NDArray[Any], *words: str) -> BoolArray:
        """Mark the codes that stand for any of some words."""
        wanted = np.zeros(len(self.words), bool)
        wanted[[self.words[word] for word in words if word in self.words]] = True
        return wanted.take(codes)

    def _clear(self) -> None:
        self.parts = {key: np.empty(0, kind) for key, kind in _PARTS.items()}
        self.flaws = {key: np.empty(0, kind) for key, kind in _FLAWS.items()}
        self.words = {word: code for code, word in enumerate(Outcome)}
        self._read, self._saved_at = dict.fromkeys(_NEW, 0), 0
        self._link = 0, ""

    def _code(self, word: str | None) -> int:
        return self.words.setdefault(word, len(self.words))

    def _new(self, connection: Connection, table: str) -> Iterator[Sequence[Any]]:
        return connection.exec_driver_sql(_NEW[table], (self._read[table],)).partitions(_AT_ONCE)

    def _longer(self, columns: Columns, batches: Iterator[Sequence[Any]]) -> Columns:
        pieces = {key: [column] for key, column in columns.items()}
        for rows in batches:
            for some, values in zip(pieces.values(), zip(*rows, strict=True), strict=True):
                is_text = (kind := some[0].dtype) == _WORD
                some.append(np.fromiter(map(self._code, values) if is_text else values, kind))
        return {key: np.concatenate(some) if some[1:] else some[0] for key, some in pieces.items()}

    def _save(self) -> None:
        self._saved_at = self._link[0]
        notes = json.dumps([_FORMAT, self._link, self._read, list(self.words)])
        with contextlib.suppress(OSError):  # it only spares time at the next start
            np.savez(self._path, allow_pickle=False, notes=notes, **self.parts, **self.flaws)

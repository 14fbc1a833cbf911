"""The evidence folder: pictures as TIFF files, within a budget."""

import hashlib
import io
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tifffile
from sqlalchemy import Engine, Select, exists, func, select

from adapters.store.rows import Row
from adapters.store.schema import (
    awaits_review,
    decisions,
    events,
    evidence,
    frames,
    inspections,
    row_order,
)
from agent.values.events import Entry, Event, EventKind, Evidence
from agent.values.verdicts import Outcome, Verdict
from detector.arrays import Pixels
from detector.choices import Polarity
from detector.errors import InputError
from detector.files import written_whole

logger = logging.getLogger(__name__)

_LOW, _HIGH = 0.85, 0.9  # shares of the budget; the rest is for parts that are on their way
_AT_ONCE, _MOST_IN_MEMORY = 200, 10_000
_PRESENT = ~exists().where(
    events.c.inspection_id == evidence.c.inspection_id, events.c.kind == EventKind.EVIDENCE_REMOVED
)
_PLACE = row_order(evidence)
_SPARE = (
    select(evidence.c.inspection_id, evidence.c.path, evidence.c.bytes, _PLACE.label("place"))
    .select_from(evidence.join(inspections))
    .where(_PRESENT, ~awaits_review)
    .order_by(_PLACE)
)
_LAST_REVIEW = select(func.max(row_order(decisions))).select_from(decisions)
_LAST_REMOVED = select(evidence.c.path).where(
    evidence.c.inspection_id.in_(
        select(events.c.inspection_id)
        .filter_by(kind=EventKind.EVIDENCE_REMOVED)
        .order_by(row_order(events).desc())
        .limit(_AT_ONCE)
    )
)


class EvidenceStore:
    """The log is its only inventory."""

    def __init__(self, reader: Engine, data_dir: Path, budget_bytes: int) -> None:
        self._reader, self._data_dir, self._budget_bytes = reader, data_dir, budget_bytes
        self._leaving: Sequence[Any] = ()
        """Rows whose removal is on its way to the log."""
        with reader.connect() as connection:
            self._bytes = connection.scalar(select(func.sum(evidence.c.bytes)).where(_PRESENT)) or 0
            self._first = connection.scalar(_SPARE.with_only_columns(_PLACE).limit(1)) or 0
            """No row before this one is spare, so the search need not grow with the log."""
            self._reviews = connection.scalar(_LAST_REVIEW) or 0
            for path in connection.scalars(_LAST_REMOVED):  # a kill may have come in between
                self._delete(path)
            self.never_kept = connection.scalars(_never_kept()).all()
            """Inspections whose pictures were still in memory when a run was killed."""

    @property
    def is_crowded(self) -> bool:
        """Whether room must be made."""
        return self._bytes > _HIGH * self._budget_bytes

    def save(
        self, verdict: Verdict, number: int, place: tuple[str, int], pixels: Pixels, shown: Polarity
    ) -> Evidence:
        """Write a verdict's picture durably, given its view and page. This may raise `OSError`."""
        tifffile.imwrite(content := io.BytesIO(), pixels, photometric="minisblack", metadata=None)
        if self._bytes + len(data := content.getbuffer()) > self._budget_bytes:
            raise OSError("evidence.budget_gb is used up")
        name = f"evidence/{verdict.decided_at:%Y-%m-%d/%H}/{verdict.id}-{number}.tif"
        with written_whole(self._data_dir / name) as partial:
            partial.write_bytes(data)
        self._bytes += len(data)
        pixel_mm = next((one.pixel_mm for one in verdict.scenes if one.view == place[0]), None)
        digest = hashlib.sha256(data).hexdigest()
        return Evidence(verdict.id, *place, shown, pixel_mm, name, len(data), digest)

    def make_room(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        """Remove the oldest that awaits no review. Each removal is logged before it is done."""
        while self._has_cleared() and self._bytes > _LOW * self._budget_bytes:
            rows, chosen, left = self._oldest_spare(), dict[str, None](), self._bytes
            for row in rows:
                if left > _LOW * self._budget_bytes or row.inspection_id in chosen:
                    chosen[row.inspection_id], left = None, left - row.bytes
            if not chosen:
                return
            self._leaving = [row for row in rows if row.inspection_id in chosen]
            log([Event(EventKind.EVIDENCE_REMOVED, one, id=f"{one}-removed") for one in chosen])

    def _has_cleared(self) -> bool:
        """Delete the files that are leaving, unless the log has yet to take their removal."""
        ids = {row.inspection_id for row in self._leaving}
        with self._reader.connect() as connection:
            if connection.scalar(_SPARE.where(evidence.c.inspection_id.in_(ids)).limit(1)):
                return False
        for row in self._leaving:
            self._delete(row.path)
        self._bytes, self._leaving = self._bytes - sum(row.bytes for row in self._leaving), ()
        return True

    def _delete(self, path: str) -> None:
        try:
            (self._data_dir / path).unlink(missing_ok=True)
        except OSError as error:
            logger.warning("a picture that has made room stays on the disk; remove it: %s", error)

    def _oldest_spare(self) -> Sequence[Any]:
        own = evidence.c.inspection_id
        reviewed = select(decisions.c.inspection_id).where(row_order(decisions) > self._reviews)
        with self._reader.connect() as connection:
            freed = connection.scalars(select(_PLACE).where(own.in_(reviewed))).all()
            self._first = min([self._first, *freed])
            self._reviews = connection.scalar(_LAST_REVIEW) or 0
            ids = connection.scalars(_SPARE.where(self._first <= _PLACE).limit(_AT_ONCE)).all()
            rows = connection.execute(_SPARE.where(own.in_(ids))).all()
        self._first = rows[0].place if rows else self._first
        return rows


def _never_kept() -> Select[str]:
    """Films are passed over, since few of their frames are due."""
    own, latest = (
        inspections.c.id,
        select(inspections.c.id).order_by(row_order(inspections).desc()),
    )
    framed = exists().where(frames.c.inspection_id == own)
    return select(own).where(
        own.in_(latest.limit(_MOST_IN_MEMORY)),
        inspections.c.decision != Outcome.ACCEPT,
        framed.where(frames.c.width.is_not(None)),
        ~framed.where(frames.c.page > 0),
        ~exists().where(evidence.c.inspection_id == own),
        ~exists().where(events.c.inspection_id == own, events.c.kind == EventKind.EVIDENCE_LOST),
    )


def read_evidence(data_dir: Path, row: Row) -> bytes:
    """Read a picture's file, and refuse it if it is not as it was kept."""
    content = (path := data_dir / str(row["path"])).read_bytes()
    if hashlib.sha256(content).hexdigest() != row["sha256"]:
        raise InputError(f"{path}: is not the file that was kept; run records verify")
    return content


def pixels_of(content: bytes) -> Pixels:
    """Decode what `read_evidence` gave."""
    return tifffile.imread(io.BytesIO(content))

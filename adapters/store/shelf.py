"""The evidence folder: pictures as TIFF files, within a budget."""

import hashlib
import io
import os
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
from agent.entries import Entry, Event, EventKind, Kept
from agent.verdicts import Outcome, Verdict
from detector.arrays import Pixels
from detector.choices import Polarity
from detector.errors import InputError

_LOW, _HIGH = 0.85, 0.9  # shares of the budget; the rest is for parts that are on their way
_AT_ONCE, _MOST_IN_MEMORY = 200, 10_000
_PRESENT = ~exists().where(
    events.c.inspection_id == evidence.c.inspection_id, events.c.kind == EventKind.EVIDENCE_REMOVED
)


class Shelf:
    """The log is its only inventory."""

    def __init__(self, reader: Engine, data_dir: Path, budget_bytes: int) -> None:
        self._reader, self._data_dir, self._budget_bytes = reader, data_dir, budget_bytes
        self._cleared = 0
        """Up to this row, all is removed but what awaited review."""
        with reader.connect() as connection:
            self._bytes = connection.scalar(select(func.sum(evidence.c.bytes)).where(_PRESENT)) or 0
            self.never_kept = connection.scalars(_never_kept()).all()
            """Inspections whose pictures were still in memory when a run was killed."""

    @property
    def is_crowded(self) -> bool:
        """Whether room must be made."""
        return self._bytes > _HIGH * self._budget_bytes

    def save(
        self, verdict: Verdict, number: int, place: tuple[str, int], pixels: Pixels, shown: Polarity
    ) -> Kept:
        """Write a verdict's picture durably, given its view and page. This may raise `OSError`."""
        tifffile.imwrite(content := io.BytesIO(), pixels, photometric="minisblack", metadata=None)
        if self._bytes + len(data := content.getbuffer()) > self._budget_bytes:
            raise OSError("evidence.budget_gb is used up")
        name = f"evidence/{verdict.decided_at:%Y-%m-%d/%H}/{verdict.id}-{number}.tif"
        (path := self._data_dir / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            write_durably(path, data)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        self._bytes += len(data)
        pixel_mm = next((one.pixel_mm for one in verdict.scenes if one.view == place[0]), None)
        digest = hashlib.sha256(data).hexdigest()
        return Kept(verdict.id, *place, shown, pixel_mm, name, len(data), digest)

    def make_room(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        """Remove the oldest that awaits no review. Each removal is logged before it is done."""
        while self._bytes > _LOW * self._budget_bytes:
            rows, chosen, left = self._oldest_spare(), dict[str, int](), self._bytes
            for row in rows:
                if left > _LOW * self._budget_bytes or row.inspection_id in chosen:
                    chosen.setdefault(row.inspection_id, row.place)
                    left -= row.bytes
            why = EventKind.EVIDENCE_REMOVED
            if not (chosen and log([Event(why, one, id=f"{one}-removed") for one in chosen])):
                return
            for row in (row for row in rows if row.inspection_id in chosen):
                (self._data_dir / row.path).unlink(missing_ok=True)
            self._bytes, self._cleared = left, max(self._cleared, *chosen.values())

    def _oldest_spare(self) -> Sequence[Any]:
        """The time that this takes must not grow with all that was ever removed."""
        own, place = evidence.c.inspection_id, row_order(evidence)
        spare = select(own, evidence.c.path, evidence.c.bytes, place.label("place"))
        spare = spare.join(inspections).where(_PRESENT, ~awaits_review).order_by(place)
        reviewed = own.in_(select(decisions.c.inspection_id)), place <= self._cleared
        with self._reader.connect() as connection:
            ids = connection.scalars(spare.where(*reviewed).limit(_AT_ONCE)).all()
            ids = (
                ids or connection.scalars(spare.where(place > self._cleared).limit(_AT_ONCE)).all()
            )
            return connection.execute(spare.where(own.in_(ids))).all()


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


def write_durably(path: Path, data: bytes | memoryview) -> None:
    """Write a file, and wait for the disk."""
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())

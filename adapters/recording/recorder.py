"""Recording the line, to one file or to a rotating set."""

import contextlib
import errno
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import Field

from adapters.recording.messages import RecordedGap
from adapters.recording.setup import Setup
from adapters.recording.writer import Bundle, RecordingFile
from agent.line.byte_queue import ByteQueue
from agent.line.observers import Intake, LineEvent
from agent.validation.comparison import RecordedVerdict
from agent.values.events import Entry, Event, EventKind
from agent.values.frames import Frame, Gap, Pairing, Trigger
from agent.values.verdicts import Verdict
from detector.files import check_writable
from detector.schema import Schema

logger = logging.getLogger(__name__)

_SYNC_S, _RETRY_S = 1.0, 10.0
_MESSAGE_BYTES = 4096
_NAME, _OWN_FILES = "flawgate-%Y%m%dT%H%M%S%fZ.mcap", "flawgate-????????T????????????Z.mcap"

_Note = tuple[int, Pairing | None, Frame | Gap] | Trigger | tuple[Verdict, int]


class RecordingSettings(Schema):
    """The `[recording]` section."""

    folder: Path = Path("recordings")
    file_mb: float = Field(1000, gt=0)
    budget_gb: float = Field(100, gt=0)
    """Beyond it, the oldest files go. Only those that are named as Flawgate names them count."""
    memory_mb: int = Field(512, ge=1)
    """For frames that wait for the disk. Further ones are left out."""


class Recorder:
    """An `Observer`. If the disk is slow or fails, the recording suffers and the line does not."""

    obstacle = None

    def __init__(self, setup: Setup, settings: RecordingSettings, single: Path | None) -> None:
        """With `single`, that one file takes all, and none is ever removed."""
        if single:
            check_writable(single)
        self._bundle, self._settings, self._single = Bundle(setup), settings, single
        self._backlog = ByteQueue[tuple[int, _Note]](settings.memory_mb * 2**20)
        self._counts, self._left_out, self._told = Counter[str](), 0, 0
        self._file: RecordingFile | None = None
        try:
            self._file = self._open()
        except OSError as error:
            if single or error.errno != errno.ENOSPC:  # or else `work` tries again, and says so
                raise
        self._failed_at, self._is_time = 0.0, threading.Event()

    @property
    def has_room(self) -> bool:
        return self._backlog.fill < 0.5

    def note(self, event: LineEvent) -> None:
        match event:
            case Intake(source, Frame() | Gap() as raw, _, pairing):
                if pairing:
                    self._counts[pairing.inspection] += 1
                size = raw.pixels.nbytes if isinstance(raw, Frame) else 0
                self._put((source, pairing, raw), size)
            case Trigger():
                self._put(event, 0)
            case Verdict():
                self._put((event, self._counts[event.inspection]), 0)
                self._counts.pop(event.id, None)
        if isinstance(event, Verdict) or self._backlog.fill > 1 / 8:
            self._is_time.set()

    def work(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        synced_at = time.monotonic()
        while not self._backlog.finished:
            if not self._backlog.fill:
                # A frame is written after its verdict, so as not to take a core from the engine.
                self._is_time.wait(_SYNC_S / 2)
                self._is_time.clear()
            item, is_due = self._backlog.take(0), time.monotonic() > synced_at + _SYNC_S
            try:
                self._write(item, sync=is_due)
            except OSError as error:
                self._give_up(error, log)
            if is_due or self._backlog.finished:
                synced_at = time.monotonic()
                self._tell_losses(log)
        try:
            self._end_file()
        except OSError as error:
            self._give_up(error, log)

    def close(self) -> None:
        self._backlog.close()
        self._is_time.set()

    def _put(self, note: _Note, pixel_bytes: int) -> None:
        if self._backlog.fill < (1 if pixel_bytes else 2):
            self._backlog.put((time.time_ns(), note), pixel_bytes + _MESSAGE_BYTES)
        else:
            self._left_out += 1

    def _write(self, item: tuple[int, _Note] | None, *, sync: bool) -> None:
        if not (self._file or self._single) and time.monotonic() > self._failed_at + _RETRY_S:
            self._file = self._open()
        if not (file := self._file):
            return
        match item:
            case at_ns, (int() as source, pairing, Frame() as frame):
                file.add_frame(at_ns, source, pairing, frame)
            case at_ns, (int() as source, pairing, Gap() as gap):
                file.add(at_ns, RecordedGap(source, pairing, gap.id, gap.reason))
            case at_ns, Trigger() as trigger:
                file.add(at_ns, trigger)
            case at_ns, (Verdict() as verdict, int() as count):
                file.add(at_ns, RecordedVerdict.of(verdict, count))
        file.flush(sync=sync)
        # A file ends between parts if it can, so that it is of use alone.
        grace = 1.5 if self._counts or self._backlog.fill else 1
        if not self._single and file.bytes > grace * 1e6 * self._settings.file_mb:
            self._end_file()
            self._file = self._open()

    def _open(self) -> RecordingFile:
        if self._single:
            return RecordingFile(self._single, self._bundle)
        folder, room = self._settings.folder, 1e9 * self._settings.budget_gb
        room -= 1e6 * self._settings.file_mb
        for path in (paths := sorted(folder.glob(_OWN_FILES), reverse=True)):
            if (room := room - path.stat().st_size) < 0:
                path.unlink()
                logger.info("removed %s, to stay within recording.budget_gb", path)
        at = datetime.now(UTC)
        if paths:  # the names give the order, even after the clock was set back
            with contextlib.suppress(ValueError):
                latest = datetime.strptime(paths[0].name, _NAME).replace(tzinfo=UTC)
                at = max(at, latest + timedelta.resolution)
        return RecordingFile(folder / at.strftime(_NAME), self._bundle)

    def _end_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _give_up(self, error: OSError, log: Callable[[Sequence[Entry]], bool]) -> None:
        with contextlib.suppress(OSError):
            if self._file:
                self._file.abandon()
        self._file, self._failed_at = None, time.monotonic()
        _report(f"the recording is broken off: {error}", log)

    def _tell_losses(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        if new := (left_out := self._left_out) - self._told:
            self._told = left_out
            _report(f"the disk is too slow, and the recording lacks {new} frames or messages", log)


def _report(detail: str, log: Callable[[Sequence[Entry]], bool]) -> None:
    logger.error("%s", detail)
    log([Event(EventKind.RECORDING_LOST, None, detail)])

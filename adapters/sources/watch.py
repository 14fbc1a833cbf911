"""A folder that another system writes images into."""

import hashlib
import itertools
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from adapters.sources.files import frames_in
from agent.frames import Address, Frame, Gap
from detector.errors import InputError
from detector.images.folders import find_images

logger = logging.getLogger(__name__)

_LEAST_PAUSE_S = 0.05
_PATIENCE = 30  # times the settling time; after so long, a file is taken as it is


@dataclass
class _Waiting:
    path: Path
    since: float
    due: float


class WatchedFolder:
    """Judges each state of each file once. The log is its only memory, so the two always agree."""

    live = False

    def __init__(
        self,
        folder: Path,
        settle_s: float,
        judged: Callable[[Collection[str]], set[str]],
        prefix: str = "",
    ) -> None:
        """`judged` says which of some stamps have their verdict on record."""
        self._folder, self._settle_s, self._prefix = folder, settle_s, prefix
        self._done = judged(self._look())
        self._waiting: dict[str, _Waiting] = {}
        self._sequence = 0
        self.connected = True

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        while not stop.is_set():
            began_at = time.monotonic()
            self._refresh(began_at)
            # Looking at a very full folder must not take the processor from the engine.
            pause_s = max(_LEAST_PAUSE_S, 4 * (time.monotonic() - began_at))
            for stamp, file in list(self._waiting.items()):
                if began_at >= file.due:
                    yield from itertools.takewhile(lambda _: not stop.is_set(), self._read(stamp))
                if stop.is_set():
                    return
            stop.wait(pause_s)

    def _refresh(self, now: float) -> None:
        try:
            present = self._look()
        except (InputError, OSError) as error:
            if self.connected:
                logger.error("the watched folder cannot be read, still trying: %s", error)
            present, self.connected = {}, False
        else:
            self.connected = True
        self._waiting = {
            stamp: self._waiting.get(stamp) or _Waiting(path, now, now + self._settle_s)
            for stamp, path in present.items()
            if stamp not in self._done
        }

    def _look(self) -> dict[str, Path]:
        stamps = ((self._stamp(path), path) for path in find_images(self._folder))
        return {stamp: path for stamp, path in stamps if stamp}

    def _name(self, path: Path) -> str:
        return self._prefix + path.relative_to(self._folder).as_posix()

    def _stamp(self, path: Path) -> str | None:
        try:
            status = path.stat()
        except FileNotFoundError:
            return None
        state = f"{status.st_size} {status.st_mtime_ns} {self._name(path)}"
        return hashlib.sha256(os.fsencode(state)).hexdigest()[:32]

    def _read(self, stamp: str) -> Iterator[Frame | Gap]:
        file, now = self._waiting[stamp], time.monotonic()
        file.due = now + self._settle_s
        patient = now - file.since < _PATIENCE * self._settle_s
        # Some network file systems refuse every lease, so this too holds only for a while.
        if patient and _is_open_for_writing(file.path):
            return
        address = Address(self._name(file.path), None, self._sequence, str(file.path), stamp=stamp)
        # Read to the end first, since a later page may be the one that is not there yet.
        trial = frames_in(file.path, address)
        first = last = next(trial)
        for item in trial:
            last = item
        if self._stamp(file.path) != stamp or (patient and isinstance(last, Gap)):
            return
        self._done.add(stamp)
        self._sequence += 1
        yield from [first] if first is last else frames_in(file.path, address)


def _is_open_for_writing(path: Path) -> bool:
    """Ask Linux, which refuses a lease on such a file. It cannot tell for another machine's."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            # The usual signal for a broken lease would end the process. This one is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False

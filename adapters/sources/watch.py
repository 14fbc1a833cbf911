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
from agent.ports import LogError
from agent.values.frames import Frame, FrameId, Gap
from agent.values.verdicts import Cause, Reason
from detector.errors import InputError
from detector.images.folders import find_images

logger = logging.getLogger(__name__)

_LEAST_PAUSE_S = 0.05
_PATIENCE = 30  # times the settling time; after so long, an unfinished file is a fault


@dataclass
class _Waiting:
    path: Path
    since: float
    due: float
    settled: bool = False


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
        self._look()  # a folder that cannot be read is refused at once
        self._judged, self._done = judged, set[str]()
        self._waiting: dict[str, _Waiting] = {}
        self._sequence, self._is_local = 0, _is_local(folder)
        self.connected = True

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        while not stop.is_set():
            began_at = time.monotonic()
            yield from self._refresh(began_at)
            # Looking at a very full folder must not take the processor from the engine.
            pause_s = max(_LEAST_PAUSE_S, 4 * (time.monotonic() - began_at))
            for stamp, file in list(self._waiting.items()):
                if began_at >= file.due:
                    yield from itertools.takewhile(lambda _: not stop.is_set(), self._read(stamp))
                if stop.is_set():
                    return
            stop.wait(pause_s)

    def _refresh(self, now: float) -> Iterator[Gap]:
        try:
            present = self._look()
            # Whatever comes or goes is looked up, so only what is here need be remembered.
            come = present.keys() - self._done - self._waiting.keys()
            self._done |= self._judged(come)
            self._done -= self._judged(self._done - present.keys())
        except (InputError, LogError, OSError) as error:
            if self.connected:
                logger.error(
                    "the watched folder or the log cannot be read, still trying: %s", error
                )
            self._waiting, self.connected = {}, False
            return
        self.connected, paths = True, set(present.values())
        for stamp, file in self._waiting.items():
            # Before it has settled, a file that goes was only being renamed.
            if file.settled and stamp not in self._done and file.path not in paths:
                frame_id = FrameId(self._name(file.path), None, self._sequence, str(file.path))
                yield _lost(frame_id, "was removed before it could be judged")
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
            status = path.stat() if os.path.exists(path) else path.lstat()  # noqa: PTH110 - never raises
        except OSError:
            return None
        state = f"{status.st_size} {status.st_mtime_ns} {self._name(path)}"
        return hashlib.sha256(os.fsencode(state)).hexdigest()[:32]

    def _read(self, stamp: str) -> Iterator[Frame | Gap]:
        file, now = self._waiting[stamp], time.monotonic()
        file.due, file.settled = now + self._settle_s, True
        patient = now - file.since < _PATIENCE * self._settle_s
        frame_id = FrameId(self._name(file.path), None, self._sequence, str(file.path), stamp=stamp)
        if self._is_local and _is_open_for_writing(file.path):
            if not patient:
                self._done.add(stamp)
                yield _lost(frame_id, "is still open for writing")
            return
        # Read to the end first, since a later page may be the one that is not there yet.
        trial = frames_in(file.path, frame_id)
        first = last = next(trial)
        for item in trial:
            last = item
        if self._stamp(file.path) != stamp or (patient and isinstance(last, Gap)):
            return
        self._done.add(stamp)
        self._sequence += 1
        yield from [first] if first is last else frames_in(file.path, frame_id)


def _lost(frame_id: FrameId, problem: str) -> Gap:
    return Gap(frame_id, Reason(Cause.FRAME_UNREADABLE, f"{frame_id.part_id}: {problem}"))


def _is_local(folder: Path) -> bool:
    """A network's file system may refuse every lease, so there a refusal says nothing."""
    if sys.platform != "linux":
        return False
    lines = Path("/proc/self/mounts").read_text(errors="replace").splitlines()
    kinds = {
        Path(place.replace("\\040", " ")): kind for _, place, kind, *_ in map(str.split, lines)
    }
    places = folder.resolve(), *folder.resolve().parents
    nearest = next((kinds[one] for one in places if one in kinds), "")  # a chroot may have none
    return not nearest.startswith(("9p", "ceph", "cifs", "fuse", "nfs", "smb"))


def _is_open_for_writing(path: Path) -> bool:
    """Ask Linux, which refuses a lease on such a file."""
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

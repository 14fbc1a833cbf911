"""A pipeline that stays open, to which parts are handed one by one."""

import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from adapters.sources.files import FileSource, files_of
from adapters.sources.python import PythonSource, frame_of
from agent.line.channels import Channel
from agent.line.lifecycle import InBackground
from agent.line.pipeline import Pipeline
from agent.line.programs import ProgramTable
from agent.values.frames import Frame, FrameId, Gap
from agent.values.verdicts import Verdict
from detector.errors import InputError
from detector.images.reader import read_array
from flawgate.api.results import Result
from flawgate.app.assembly.cell import LoadedCell

_READERS = min(os.process_cpu_count() or 1, 4)
_CLOSE_S = 10


class OpenPipeline:
    """Each part's future ends in its result or in an error, whatever becomes of the pipeline."""

    def __init__(self, cell: LoadedCell, programs: ProgramTable) -> None:
        self._source, self._readers = PythonSource(live=False), ThreadPoolExecutor(_READERS)
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._owed: dict[str, tuple[Future[Result], str | None]] = {}
        self._verdicts = defaultdict[str, list[Verdict]](list)
        self._failure: BaseException | None = None
        channel = Channel(self._source, cell.sources[0].conditioner())
        self._line = InBackground(Pipeline([channel], programs, self._deliver))
        self._line.ended.add_done_callback(self._fail_the_rest)

    def submit_array(self, values: NDArray[Any]) -> Future[Result]:
        """Copy an array at once, since its owner may fill it again."""
        frame = frame_of(FrameId(number := str(next(self._numbers)), None, 0), values, read_array)
        future = self._owe(number, None)
        self._send([frame])
        return future

    def submit_files(self, path: str, *, ahead: bool) -> Future[Result]:
        """Read a file or a film's folder. With `ahead`, several other threads do that."""
        source = FileSource([(number := str(next(self._numbers)), files_of(Path(path)))])
        future, frames = self._owe(number, path), source.stream(threading.Event())
        if ahead:
            self._readers.submit(self._send, frames)
        else:
            self._send(frames)
        return future

    def close(self) -> None:
        """Stop. A part that is not finished gets a fault or an error."""
        self._source.close()
        self._line.stop()
        # The garbage collector may call this on one of the pipeline's own threads.
        wait([self._line.ended], _CLOSE_S)
        self._readers.shutdown(wait=False)

    def _owe(self, number: str, name: str | None) -> Future[Result]:
        with self._lock:
            if self._failure:
                raise self._failure
            self._owed[number] = (future := Future[Result]()), name
        return future

    def _send(self, frames: Iterable[Frame | Gap]) -> None:
        with suppress(InputError):  # the pipeline is ending, and will fail what it owes
            for frame in frames:
                self._source.put(frame)

    def _deliver(self, verdict: Verdict) -> None:
        self._verdicts[number := verdict.part_id or ""].append(verdict)
        if not verdict.section:
            result = Result.of(self._verdicts.pop(number), self._owed[number][1])
            self._owed.pop(number)[0].set_result(result)

    def _fail_the_rest(self, ended: Future[None]) -> None:
        self._source.close()
        with self._lock:
            self._failure = ended.exception() or InputError("the inspector is closed")
        for future, _ in self._owed.values():
            future.set_exception(self._failure)

"""Entries on their way to the log: grouped into commits, and kept for as long as it is down."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from agent.line.threads import Worker
from agent.ports import LogError, VerdictLog
from agent.values.events import Entry, Opening

logger = logging.getLogger(__name__)

_MAX_BACKLOG = 100_000
_MAX_COMMIT = 500
_RETRY_S = 0.25
_OVERDUE_S = 1.0


class NoLog:
    """A `VerdictLog` that keeps nothing, for inspections away from the line."""

    def append(self, entries: Sequence[Entry]) -> None:
        pass

    set_aside = append

    def expect(self, opening: Opening) -> None:
        pass


class LogWriter:
    """Commits whatever has gathered during the last commit, in order."""

    def __init__(self, log: VerdictLog) -> None:
        self._log = log
        self._backlog: list[Entry] = []
        self._waiting: dict[str, asyncio.Future[str | None]] = {}
        self._work, self._room, self.flushed = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._update()
        self._failure: str | None = None
        self._began_at = math.inf

    @property
    def is_down(self) -> bool:
        """Whether the last commit failed, or the present one is overdue."""
        return self._failure is not None or time.monotonic() - self._began_at > _OVERDUE_S

    @property
    def is_full(self) -> bool:
        """Whether the backlog is at its bound."""
        return not self._room.is_set()

    def add(self, entry: Entry) -> asyncio.Future[str | None]:
        """Queue an entry. The future gives None once it is committed, or the first failure."""
        self._backlog.append(entry)
        self._update()
        future = self._waiting[entry.id] = asyncio.get_running_loop().create_future()
        return future

    async def commit(self, entries: Sequence[Entry]) -> bool:
        """Queue entries, and say whether the first attempt committed them."""
        return not any(await asyncio.gather(*map(self.add, entries)))

    async def wait_for_room(self) -> None:
        """Hold a producer back while the backlog is at its bound."""
        await self._room.wait()

    async def run(self) -> None:
        """Commit until cancelled."""
        with closing(Worker("log")) as worker:
            while await self._work.wait():
                self._began_at = time.monotonic()
                await self._commit(self._backlog[:_MAX_COMMIT], worker)
                self._began_at = math.inf

    def close(self) -> None:
        """Set aside whatever is left."""
        if self._backlog:
            self._log.set_aside(self._backlog)

    async def _commit(self, entries: list[Entry], worker: Worker) -> None:
        try:
            await worker.do(partial(self._log.append, entries))
        except LogError as error:
            if self._failure is None:
                logger.error("the log is down, and verdicts are kept until it returns: %s", error)
            self._failure = str(error)
            self._tell(list(self._waiting))
            await asyncio.sleep(_RETRY_S)
            return
        if self._failure is not None:
            logger.info("the log is back")
        self._failure = None
        del self._backlog[: len(entries)]
        self._update()
        self._tell([entry.id for entry in entries])

    def _tell(self, entry_ids: list[str]) -> None:
        for entry_id in entry_ids:
            if (future := self._waiting.pop(entry_id, None)) and not future.done():
                future.set_result(self._failure)

    def _update(self) -> None:
        size = len(self._backlog)
        states = (
            (self._work, size > 0),
            (self.flushed, size == 0),
            (self._room, size < _MAX_BACKLOG),
        )
        for event, is_set in states:
            (event.set if is_set else event.clear)()

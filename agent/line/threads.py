"""Blocking work that the event loop can await."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from queue import SimpleQueue
from typing import Any


class Worker:
    """Like an executor of one thread, but a call that hangs cannot keep the process from ending."""

    def __init__(self, name: str) -> None:
        self._calls = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()
        threading.Thread(target=self._serve, name=name, daemon=True).start()

    def submit[T](self, work: Callable[[], T]) -> Future[T]:
        """Queue a call after those before it."""
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()
        self._calls.put((work, outcome))
        return outcome

    async def do[T](self, work: Callable[[], T]) -> T:
        """Queue a call, and await it."""
        return await asyncio.wrap_future(self.submit(work))

    def close(self) -> None:
        """Let the thread end after its last call."""
        self._calls.put(None)

    def _serve(self) -> None:
        for work, outcome in iter(self._calls.get, None):
            try:
                outcome.set_result(work())
            except BaseException as error:  # noqa: BLE001 - the caller gets it
                outcome.set_exception(error)


async def on_thread[T](name: str, work: Callable[[], T]) -> T:
    """Run one call on a worker of its own."""
    with closing(Worker(name)) as worker:
        return await worker.do(work)

"""SIGINT and SIGTERM as a request to stop cleanly."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from agent.line import lifecycle
from agent.line.pipeline import Pipeline
from detector.errors import InputError


@contextmanager
def _handling(handler: Callable[..., object]) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def on_stop_signal(stop: Callable[[], object]) -> AbstractContextManager[None]:
    """Call `stop` on the running event loop at either signal."""
    loop = asyncio.get_running_loop()
    return _handling(lambda *_: loop.call_soon_threadsafe(stop))


@contextmanager
def stop_is_an_error(message: Callable[[], str]) -> Iterator[None]:
    """Break work off at either signal, so that half a result never passes for the whole."""
    try:
        with _handling(signal.default_int_handler):
            yield
    except KeyboardInterrupt:
        raise InputError(message()) from None


async def run_until_signal(pipeline: Pipeline) -> None:
    """Run a pipeline until its source ends or a signal comes."""
    with on_stop_signal(pipeline.stop):
        await lifecycle.run(pipeline)


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Run something that a signal simply cancels."""

    async def run() -> None:
        task = asyncio.create_task(work)
        with on_stop_signal(task.cancel), suppress(asyncio.CancelledError):
            await task

    asyncio.run(run())

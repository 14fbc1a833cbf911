"""SIGINT and SIGTERM as a request to stop cleanly."""

import asyncio
import gc
import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from agent.line.pipeline import Pipeline


@contextmanager
def on_stop_signal(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` on the running event loop at either signal."""
    loop = asyncio.get_running_loop()
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


async def run_until_signal(pipeline: Pipeline) -> None:
    """Run a pipeline until its source ends or a signal comes."""
    gc.freeze()  # a full collection would walk all that was imported, and stall a verdict for 40 ms
    with on_stop_signal(pipeline.stop):
        await pipeline.run()


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Run something that a signal simply cancels."""

    async def run() -> None:
        task = asyncio.create_task(work)
        with on_stop_signal(task.cancel), suppress(asyncio.CancelledError):
            await task

    asyncio.run(run())

"""SIGINT and SIGTERM as a request to stop cleanly."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agent.pipeline import Pipeline


@contextmanager
def on_stop_signal(stop: Callable[[], None]) -> Iterator[None]:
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
    with on_stop_signal(pipeline.stop):
        await pipeline.run()

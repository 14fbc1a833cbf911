"""Starting a pipeline's tasks, and stopping them in the order in which work flows."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from contextlib import closing, suppress
from functools import partial

from agent.line.observers import Observer
from agent.line.pipeline import TICK_S, Pipeline
from agent.line.threads import Worker, on_thread
from agent.values.events import Entry

_STOP_STEP_S, _OBSERVERS_S = 3.0, 15.0


async def run(line: Pipeline) -> None:
    """Inspect until the sources end or the line is stopped. An error stops it just as cleanly."""
    start = line.tasks.start
    try:
        async with line.tasks.group:
            if await _warm_up(line):
                chores = line.log_writer.run, line.watch_deadlines, line.approvals.follow
                background = [start(chore()) for chore in (*chores, line.readiness.announce)]
                background += [start(line.plc.serve(line))] if line.plc else []
                observing = [start(_observe(line, one)) for one in line.observers]
                workers = start(line.infer()), start(line.acquire())
                await line.tasks.stopping.wait()
                await _wind_down(line, workers, observing)
                for task in (*background, *observing, *workers):
                    task.cancel()
    finally:
        line.stop_sources.set()
        line.queue.close(discard=True)
        line.log_writer.close()
    if line.tasks.errors:
        raise line.tasks.errors[0]


class InBackground:
    """Runs a pipeline on an event loop and a thread of its own, whatever its caller runs in."""

    def __init__(self, line: Pipeline) -> None:
        self._stopping, self._loop = line.tasks.stopping, (loop := asyncio.new_event_loop())
        with closing(Worker("line")) as worker:
            self.ended = worker.submit(lambda: asyncio.run(run(line), loop_factory=lambda: loop))

    def stop(self) -> None:
        """Ask the line to stop. Any thread may."""
        with suppress(RuntimeError):  # it has ended already
            self._loop.call_soon_threadsafe(self._stopping.set)

    def close(self) -> None:
        """Stop the line, wait for it, and raise any error that it had."""
        self.stop()
        self.ended.result()


async def _warm_up(line: Pipeline) -> bool:
    """Say whether the engines became ready before a stop."""
    if shape := line.limits.warm_up_shape:

        def warm_up() -> None:
            for method, size in line.programs.workloads(shape):
                method.warm_up(size)

        warming = line.tasks.start(on_thread("inference", warm_up))
        while not warming.done() and not line.tasks.stopping.is_set():
            await asyncio.wait([warming], timeout=TICK_S)
        await _briefly(warming)
    line.inference.moved_at = time.monotonic()
    return not line.tasks.stopping.is_set()


async def _observe(line: Pipeline, observer: Observer) -> None:
    loop = asyncio.get_running_loop()

    def log(entries: Sequence[Entry]) -> bool:
        return asyncio.run_coroutine_threadsafe(line.log_writer.commit(entries), loop).result()

    await on_thread("observer", partial(observer.work, log))


async def _wind_down(
    line: Pipeline, workers: Sequence[asyncio.Task[None]], observing: Sequence[asyncio.Task[None]]
) -> None:
    """No step waits for ever."""
    asked_at = time.monotonic()

    async def open_parts() -> None:
        while line.live and line.tracker.oldest_opened_at <= asked_at:  # noqa: ASYNC110
            await asyncio.sleep(TICK_S)

    await _briefly(open_parts())
    line.stop_sources.set()
    await asyncio.wait(workers, timeout=_STOP_STEP_S)
    line.queue.close(discard=True)
    line.abandon()
    # A process that ends with a thread inside the engine aborts.
    await asyncio.wait(workers, timeout=_STOP_STEP_S)
    while line.dispatches:
        await asyncio.wait(line.dispatches)
    for observer in line.observers:
        observer.close()
    if observing:
        await asyncio.wait(observing, timeout=_OBSERVERS_S)
    await _briefly(line.log_writer.flushed.wait())


async def _briefly(step: Awaitable[object]) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(step, _STOP_STEP_S)

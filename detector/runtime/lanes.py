"""Threads that each take a share of the cores, so that several windows are computed at once."""

import functools
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future

from detector.arrays import FloatArray

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
LANES = min(CORES, 4)

_Work = tuple[Callable[[int], FloatArray], Future[FloatArray]]


def on_a_lane(work: Callable[[int], FloatArray]) -> Future[FloatArray]:
    """Queue work for the next lane that is free, whose number it is given."""
    _waiting().put((work, future := Future[FloatArray]()))
    return future


@functools.cache
def _waiting() -> queue.SimpleQueue[_Work]:
    """Start the lanes, which all engines share. As daemons, they cannot prevent a stop."""
    waiting = queue.SimpleQueue[_Work]()

    def serve(lane: int, work: Callable[[int], FloatArray], future: Future[FloatArray]) -> None:
        try:
            future.set_result(work(lane))
        except Exception as error:  # noqa: BLE001 - the caller gets it
            future.set_exception(error)

    def run(lane: int) -> None:
        while True:
            serve(lane, *waiting.get())

    for lane in range(LANES):
        threading.Thread(target=run, args=[lane], name="lane", daemon=True).start()
    return waiting

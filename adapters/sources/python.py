"""Frames that a Python program hands over, as a source."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from numpy.typing import NDArray

from agent.line.byte_queue import ByteQueue
from agent.values.frames import Exposure, Frame, FrameId, Gap
from agent.values.verdicts import Cause, Reason
from detector.errors import InputError, InspectionError
from detector.images.page import Page

_POLL_S, _DRAIN_S = 0.05, 3.0
_QUEUE_BYTES, _LEAST_BYTES = 4 * 2**20, 2**16


def frame_of(
    frame_id: FrameId, values: NDArray[Any], read: Callable[[NDArray[Any]], Page] = Page.of_array
) -> Frame | Gap:
    """Copy an array into a frame, or say why it is no radiograph."""
    received_at = time.monotonic()
    try:
        return Frame.of_page(frame_id, read(values), received_at)
    except InspectionError as error:
        return Gap(frame_id, Reason(Cause.FRAME_MALFORMED, f"the array: {error}"))


class PythonSource:
    """Any thread may put frames in. It is a `Camera` too, while the program takes its orders."""

    def __init__(self, *, live: bool) -> None:
        self.live, self.connected = live, True
        self.started, self._ended = threading.Event(), threading.Event()
        self._frames = ByteQueue[Frame | Gap](_QUEUE_BYTES)
        self._orders: deque[Exposure] | None = None
        self._ordered = threading.Condition()

    def put(self, item: Frame | Gap) -> None:
        """Queue a frame or a loss. It waits while the frames before are being corrected."""
        self._frames.wait_for_room()
        if self._frames.closed:
            raise InputError("the inspection has stopped, and takes no more frames")
        self._frames.put(
            item, _LEAST_BYTES + (item.pixels.nbytes if isinstance(item, Frame) else 0)
        )

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        self.started.set()
        try:
            while not (self._frames.finished or stop.is_set()):
                if item := self._frames.take(_POLL_S):
                    yield item
        finally:
            self.close(drain=False)

    def close(self, *, drain: bool) -> None:
        """Take no more frames. With `drain`, wait until the line has those that were put in."""
        self._frames.close(discard=not drain)
        if drain:
            self._ended.wait(_DRAIN_S)
        self._ended.set()

    def orders(self) -> Iterator[Exposure]:
        """Yield each order that comes from now on, until the source is closed."""
        self._orders = orders = deque[Exposure]()
        try:
            while not self._frames.closed:
                with self._ordered:
                    self._ordered.wait_for(lambda: orders, _POLL_S)
                    order = orders.popleft() if orders else None
                if order:
                    yield order
        finally:
            self._orders = None

    @property
    def armed(self) -> bool:
        return not self._orders

    def expose(self, exposure: Exposure) -> None:
        with self._ordered:
            if (orders := self._orders) is not None:
                orders.append(exposure)
                self._ordered.notify()

    def finish(self, part_id: str) -> None:
        """Withdraw a part's orders, since another part may be in the beam by now."""
        with self._ordered:
            orders = self._orders or deque()
            for order in [order for order in orders if order.part_id == part_id]:
                orders.remove(order)

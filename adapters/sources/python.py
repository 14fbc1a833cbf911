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

_POLL_S = 0.05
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
    """Any thread may put frames in. It is a `Camera` too, once the program asks for its orders."""

    def __init__(self, *, live: bool) -> None:
        self.live, self.connected, self.started = live, True, threading.Event()
        self._frames, self._changed = ByteQueue[Frame | Gap](_QUEUE_BYTES), threading.Condition()
        self._orders, self._takes_orders = deque[Exposure](), False

    def put(self, item: Frame | Gap) -> None:
        """Queue a frame or a loss. It waits while the frames before are being corrected."""
        self._frames.wait_for_room()
        with self._changed:
            if self._frames.closed:
                raise InputError("the inspection has stopped, and takes no more frames")
            size = item.pixels.nbytes if isinstance(item, Frame) else 0
            self._frames.put(item, max(size, _LEAST_BYTES))

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        """After a stop it still gives what was put in, so that each part has its verdict."""
        self.started.set()
        while not self._frames.finished:
            if stop.is_set():
                self.close()
            if item := self._frames.take(_POLL_S):
                yield item

    def close(self) -> None:
        """Take no more frames, and give no more orders."""
        with self._changed:
            self._frames.close()
            self._changed.notify_all()

    def orders(self) -> Iterator[Exposure]:
        """Keep each order from now on, and give them in turn until the source is closed."""
        self._takes_orders = True
        return iter(self._next_order, None)

    @property
    def armed(self) -> bool:
        return not self._orders

    def expose(self, exposure: Exposure) -> None:
        with self._changed:
            if self._takes_orders:
                self._orders.append(exposure)
                self._changed.notify()

    def finish(self, part_id: str) -> None:
        """Withdraw a part's orders, since another part may be in the beam by now."""
        with self._changed:
            self._orders = deque(order for order in self._orders if order.part_id != part_id)

    def _next_order(self) -> Exposure | None:
        with self._changed:
            self._changed.wait_for(lambda: self._orders or self._frames.closed)
            return None if self._frames.closed else self._orders.popleft()

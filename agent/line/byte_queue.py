"""A queue between the event loop and a thread that works for it, bounded in bytes."""

import threading
from collections import deque
from collections.abc import Callable


class ByteQueue[T]:
    """Whoever puts an item in looks at `fill` first, and decides whether to wait or to drop it."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes, self._bytes, self.closed = limit_bytes, 0, False
        self._items: deque[tuple[T, int]] = deque()
        self._changed = threading.Condition()

    @property
    def fill(self) -> float:
        """The share in use."""
        return self._bytes / self._limit_bytes

    @property
    def finished(self) -> bool:
        """Whether it is closed and empty."""
        return self.closed and not self._items

    def put(self, item: T, cost_bytes: int) -> None:
        """Add an item."""
        with self._changed:
            self._items.append((item, cost_bytes))
            self._bytes += cost_bytes
            self._changed.notify_all()

    def wait_for_room(self) -> None:
        """Block while it is full and open."""
        with self._changed:
            self._changed.wait_for(lambda: self.fill < 1 or self.closed)

    def take(self, timeout_s: float, wanted: Callable[[T], bool] = lambda _: True) -> T | None:
        """Remove the oldest item, if one comes in time and is wanted."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self.closed, timeout_s)
            if not (self._items and wanted(self._items[0][0])):
                return None
            item, cost_bytes = self._items.popleft()
            self._bytes -= cost_bytes
            self._changed.notify_all()
            return item

    def close(self, *, discard: bool = False) -> None:
        """Say that no more will come, and whether what still waits is given up."""
        with self._changed:
            if discard:
                self._items.clear()
            self.closed = True
            self._changed.notify_all()

"""A queue between the event loop and a thread that works for it."""

import threading
from collections import deque


class ByteQueue[T]:
    """It knows the bytes that it holds, and its user keeps them within bounds."""

    def __init__(self) -> None:
        self.bytes, self.closed = 0, False
        self._items: deque[tuple[T, int]] = deque()
        self._changed = threading.Condition()

    def put(self, item: T, cost_bytes: int) -> None:
        """Add an item, after a look at `bytes`."""
        with self._changed:
            self._items.append((item, cost_bytes))
            self.bytes += cost_bytes
            self._changed.notify()

    def take(self, timeout_s: float) -> T | None:
        """Remove the oldest, if one comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self.closed, timeout_s)
            item, cost_bytes = self._items.popleft() if self._items else (None, 0)
            self.bytes -= cost_bytes
            return item

    @property
    def finished(self) -> bool:
        """Whether it is closed and empty."""
        return self.closed and not self._items

    def close(self) -> None:
        """Say that no more will come."""
        with self._changed:
            self.closed = True
            self._changed.notify()

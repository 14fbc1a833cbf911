"""Those who are told all that the line sees and decides, and can never hold it up."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from agent.channels import Arrival, Raw
from agent.entries import Entry
from agent.frames import Trigger
from agent.health import Health
from agent.verdicts import Cause, FrameResult, Verdict

T = TypeVar("T")


@dataclass(frozen=True)
class Pairing:
    """The inspection that a frame serves."""

    inspection: str
    recipe: int
    view: str


@dataclass(frozen=True, eq=False)
class Sighting:
    """What a source gave, and what was made of it."""

    source: int
    raw: Raw
    arrival: Arrival
    pairing: Pairing | None


@dataclass(frozen=True)
class Inspected:
    """A frame's result, ahead of its part's verdict."""

    inspection: str
    result: FrameResult


Fact = Sighting | Trigger | Inspected | Verdict | Health


class Witness(Protocol):
    """It takes notes on the event loop, and does its slow work on a thread of its own."""

    @property
    def obstacle(self) -> Cause | None:
        """Why the line should send no further part."""

    @property
    def has_room(self) -> bool:
        """A source that can wait does so until this holds, and then nothing is lost."""

    def note(self, fact: Fact) -> None:
        """Take a fact at once. A verdict comes as it stands in the end."""

    def work(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        """Run until closed. `log` takes entries, and says whether they are committed."""

    def close(self) -> None:
        """Let `work` finish what it has, and return."""


class Backlog(Generic[T]):
    """A queue between a witness's two threads, which knows the bytes that it holds."""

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

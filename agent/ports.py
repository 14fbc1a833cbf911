"""The protocols that adapters implement, and the one through which a PLC sees the agent."""

import threading
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Protocol

from agent.values.events import Entry, Opening
from agent.values.frames import Departure, Duplicate, Exposure, Frame, Gap, Trigger
from agent.values.health import Status
from agent.values.verdicts import Cause, Verdict


class Source(Protocol):
    """Where frames come from. It runs on a thread of its own and may block."""

    @property
    def live(self) -> bool:
        """A live source cannot wait: its frames have deadlines, and are lost under overload."""

    @property
    def connected(self) -> bool: ...

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap | Duplicate | Departure]:
        """Yield until `stop` is set or nothing is left. Bad input is a `Gap`, not an exception."""


class Camera(Protocol):
    """A source whose frames name no part, so that each view must be asked for."""

    @property
    def armed(self) -> bool:
        """Whether it has acted on all that it was asked. Only then may a PLC fire its trigger."""

    def expose(self, exposure: Exposure) -> None:
        """Order a view, without blocking. Only what is exposed after this call may answer it."""

    def finish(self, part_id: str) -> None:
        """Make the next frame the last of this part's film, if that is still running."""


class LogError(Exception):
    """The log did not confirm a commit. It may have made it all the same."""


class VerdictLog(Protocol):
    """The record. Its entries come from one thread at a time."""

    def expect(self, opening: Opening) -> None:
        """Note a part, so that it gets a fault if the agent dies. This one call never blocks."""

    def append(self, entries: Sequence[Entry]) -> None:
        """Commit all the entries durably or raise `LogError`. A repeated entry is stored once."""

    def set_aside(self, entries: Sequence[Entry]) -> None:
        """Keep entries that could not be committed before the stop, for the next start."""


class Line(Protocol):
    """The agent, as a PLC link sees it."""

    def status(self) -> Status: ...

    def trigger(self, trigger: Trigger) -> None: ...

    def end_film(self, part_id: str) -> None: ...

    def choose(self, recipe: int) -> None:
        """Give this recipe to the parts that begin from now on."""

    def report(self, gap: Gap) -> None: ...


class Delivery(Enum):
    """What became of a verdict on its way to the PLC."""

    ACKNOWLEDGED = auto()
    UNCONFIRMED = auto()
    WITHHELD = auto()
    """It was an accept, and was never sent since its deadline had passed."""


class Plc(Protocol):
    """The link to the PLC."""

    @property
    def connected(self) -> bool: ...

    @property
    def obstacle(self) -> Cause | None:
        """Why, though connected, the PLC itself is not told ready."""

    async def serve(self, line: Line) -> None:
        """Exchange signals, reconnecting as needed, until cancelled."""

    async def deliver(self, verdict: Verdict) -> Delivery:
        """Send a verdict. This ends within a bounded time, whatever the link does."""

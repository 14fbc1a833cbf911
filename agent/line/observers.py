"""Those who are told all that the line sees and decides, and can never hold it up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from agent.line.channels import Arrival, Raw
from agent.values.events import Entry
from agent.values.frames import Pairing, Trigger
from agent.values.health import Health
from agent.values.verdicts import Cause, FrameResult, Verdict


@dataclass(frozen=True, eq=False)
class Intake:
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


type LineEvent = Intake | Trigger | Inspected | Verdict | Health


class Observer(Protocol):
    """It takes notes on the event loop, and does its slow work on a thread of its own."""

    @property
    def obstacle(self) -> Cause | None:
        """Why the line should send no further part."""

    @property
    def has_room(self) -> bool:
        """A source that can wait does so until this holds, and then nothing is lost."""

    def note(self, event: LineEvent) -> None:
        """Take an event at once. A verdict comes as it stands in the end."""

    def work(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        """Run until closed. `log` takes entries, and says whether they are committed."""

    def close(self) -> None:
        """Let `work` finish what it has, and return."""

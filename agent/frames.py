"""What reaches the agent: frames and gaps from a source, triggers from a PLC.

Every time here is in seconds on `time.monotonic`.
"""

from dataclasses import dataclass

from agent.verdicts import Cause, Reason
from detector.arrays import Pixels


@dataclass(frozen=True)
class Address:
    """Which picture something is. The part's id in it is what proves whose picture that is."""

    part_id: str
    view: str | None
    """May be left out where a part has one view."""
    sequence: int
    origin: str | None = None
    """The file that it came from, if any."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One radiograph, read-only and at its full bit depth."""

    address: Address
    pixels: Pixels
    received_at: float

    def __post_init__(self) -> None:
        self.pixels.flags.writeable = False


@dataclass(frozen=True)
class Gap:
    """Something known to be lost. It travels with the frames, so that it cannot be overlooked."""

    address: Address | None
    """None if even the part is unknown."""
    reason: Reason


@dataclass(frozen=True)
class Duplicate:
    """A frame that the feed has already delivered."""

    address: Address


@dataclass(frozen=True)
class Trigger:
    """The PLC's word that a view of a part is being taken."""

    sequence: int
    part_id: str
    view: str
    at: float
    last: bool = False
    """No further view of this part will be triggered."""
    refusal: Reason | None = None
    """Why the part must fault whatever its frames show."""

    @property
    def aborts(self) -> bool:
        """Whether the PLC gives the part up."""
        return self.refusal is not None and self.refusal.cause is Cause.ABORTED

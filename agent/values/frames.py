"""What reaches the agent: frames and gaps from a source, triggers from a PLC.

Every time here is in seconds on `time.monotonic`.
"""

from dataclasses import dataclass
from typing import Self

from agent.values.verdicts import Cause, FrameResult, Reason
from detector.arrays import BoolArray, Pixels
from detector.choices import Polarity
from detector.images.page import Page


@dataclass(frozen=True)
class FrameId:
    """Which picture something is. The part's id in it is what proves whose picture that is."""

    part_id: str
    view: str | None
    """May be left out where a part has one view."""
    sequence: int
    origin: str | None = None
    """The file that it came from, if any."""
    index: int = 0
    """Its place among the frames of its view."""
    last: bool = True
    """No further frame of this view follows."""
    recipe: int | str | None = None
    """The number or name of its part's recipe, if the sender says."""
    encoder: float | None = None
    """The count of a moving weld's encoder at the exposure."""
    stamp: str | None = None
    """Tells this state of a watched file from any other, so that it is judged once."""

    def result(self, view: str, *reasons: Reason) -> FrameResult:
        """Begin the record of this frame."""
        return FrameResult(
            view, self.sequence, self.origin, reasons, index=self.index, stamp=self.stamp
        )


@dataclass(frozen=True, eq=False)
class Frame:
    """One radiograph as its source gave it, read-only and at its full bit depth."""

    id: FrameId
    pixels: Pixels
    received_at: float
    missing: BoolArray | None = None
    """The pixels that hold no measurement."""
    polarity: Polarity | None = None
    """What its file says, which overrules the cell's setting."""
    stretched: bool = False
    """The values are no longer the panel's counts, so no calibration fits them."""
    backlog: bool = False
    """It waited in the sender for an unknown time, so it is older than any trigger to come."""

    def __post_init__(self) -> None:
        self.pixels.flags.writeable = False

    @classmethod
    def of_page(cls, frame_id: FrameId, page: Page, received_at: float) -> Self:
        """Take a picture that has been decoded."""
        return cls(frame_id, page.pixels, received_at, page.missing, page.polarity, page.stretched)


@dataclass(frozen=True)
class Gap:
    """Something known to be lost. It travels with the frames, so that it cannot be overlooked."""

    id: FrameId | None
    """None if even the part is unknown."""
    reason: Reason


@dataclass(frozen=True)
class Pairing:
    """The inspection that a frame serves."""

    inspection: str
    recipe: int
    view: str


@dataclass(frozen=True)
class Duplicate:
    """A frame that the feed has already delivered."""

    id: FrameId


@dataclass(frozen=True)
class Departure:
    """Word from a source that no further frame of a part will come."""

    part_id: str


@dataclass(frozen=True)
class Trigger:
    """The PLC's word that a view of a part is being taken."""

    sequence: int
    part_id: str
    view: str
    at: float
    last: bool = False
    """No further view of this part will be triggered."""
    recipe: int | None = None
    refusal: Reason | None = None
    """Why the part must fault whatever its frames show."""

    @property
    def aborts(self) -> bool:
        """Whether the PLC gives the part up."""
        return self.refusal is not None and self.refusal.cause is Cause.ABORTED


@dataclass(frozen=True)
class Exposure:
    """An order to a camera: take this view of this part, from now on."""

    part_id: str
    view: str
    until: float | None
    """After this the part has faulted, and its frames are of no use. None is for a film."""

"""What the agent decides, and why."""

import itertools
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum, StrEnum
from functools import partial
from typing import NamedTuple

from agent.values.fingerprint import Fingerprint
from agent.values.scenes import Polygon, Scene, WeldPosition
from detector.arrays import Shape
from detector.outlines import Outline

SIMULATED = "simulated"
"""The origin of a frame that shows no real part."""


def new_id() -> str:
    """Give an id that rises with time. Scattered ids would slow a commit as the log grows."""
    return uuid.uuid7().hex


class Outcome(StrEnum):
    """The four verdicts, from best to worst."""

    ACCEPT = "accept"
    REVIEW = "review"
    REJECT = "reject"
    FAULT = "fault"


class Mode(StrEnum):
    """What the PLC hears. Its signal numbers them in this order, from 0."""

    SHADOW = "shadow"
    """No result."""
    AUTOMATIC = "automatic"
    ASSISTED = "assisted"
    """A review in place of each accept."""


class Cause(IntEnum):
    """Why a part is not accepted or the line is not ready. The PLC is sent the number."""

    FORBIDDEN = 1
    TOO_LARGE = 2
    TOO_MANY = 3
    TOO_MUCH = 4
    TOO_CLOSE = 5
    ASSISTED = 6

    FRAME_LOST = 10
    FRAME_MALFORMED = 11
    FRAME_SIZE = 12
    FRAME_UNREADABLE = 13
    FRAME_FROZEN = 14
    WRONG_POLARITY = 15
    SOURCE_DOWN = 16

    DEADLINE_MISSED = 20
    OVERLOAD = 21
    INFERENCE_FAILED = 22
    ENGINE_STALLED = 23
    LOG_DOWN = 24
    STOPPED = 25
    EVIDENCE_FULL = 26

    UNPAIRED = 30
    TRIGGER_MISSED = 31
    WRONG_RECIPE = 32
    ABORTED = 33
    PLC_SILENT = 34
    NOT_APPROVED = 35
    CHECK_DUE = 36
    CHECK_FAILED = 37

    TUBE_OFF = 40
    EMPTY_BEAM = 41
    BURNT_OUT = 42
    NO_DATA = 43
    TOO_NOISY = 44
    BAD_CLUSTER = 45
    NO_MATCH = 46
    NOT_COVERED = 47


@dataclass(frozen=True)
class Breach:
    """How a rule was broken."""

    rule: str
    clause: str | None
    measured: float
    limit: float
    unit: str
    indications: tuple[int, ...]
    """Their numbers, which run from 1 through all the verdict's scenes."""
    view: str | None
    """None if they are from several."""
    region: Polygon | None = None
    """The window or the group that failed, in their scene."""


@dataclass(frozen=True)
class Reason:
    """One ground for not accepting a part."""

    cause: Cause
    message: str
    outcome: Outcome = Outcome.FAULT
    breach: Breach | None = None


def worst_first(reasons: Iterable[Reason]) -> tuple[Reason, ...]:
    """Order reasons so that the first one gives the verdict."""
    return tuple(sorted(reasons, key=lambda reason: -list(Outcome).index(reason.outcome)))


def inspection_of(verdict_id: str) -> str:
    """Give the id of a part's own verdict, from that or from a section's."""
    return verdict_id.partition("-")[0]


def outcome_of(reasons: Sequence[Reason]) -> Outcome:
    """Give the verdict that reasons in that order come to."""
    return reasons[0].outcome if reasons else Outcome.ACCEPT


@dataclass(frozen=True)
class FrameResult:
    """What became of one frame."""

    view: str
    sequence: int
    origin: str | None
    reasons: tuple[Reason, ...] = ()
    """What speaks against the frame itself."""
    scene: Scene | None = None
    position: WeldPosition | None = None
    shape: Shape | None = None
    queue_ms: float | None = None
    inference_ms: float | None = None
    index: int = 0
    stamp: str | None = None


@dataclass(frozen=True)
class Section:
    """A stretch of a long weld, counted from 1."""

    number: int
    start: float
    end: float
    unit: str


def label_of(part_id: str | None, section: Section | None) -> str | None:
    """Add a section's number to its part's id, so that it never passes for the whole weld."""
    return f"{part_id}#{section.number}" if section else part_id


class Listed(NamedTuple):
    """An indication as a verdict lists it."""

    number: int
    name: str
    score: float
    xyxy: list[float]
    outline: Outline
    scene: Scene
    zones: list[str]


@dataclass(frozen=True)
class Verdict:
    """The one decision about one inspection of a part."""

    part_id: str | None
    """None stands for parts that were lost before anything named them."""
    reasons: tuple[Reason, ...]
    """Worst first. A part is accepted exactly when there is none."""
    deadline: float
    frames: tuple[FrameResult, ...] = ()
    scenes: tuple[Scene, ...] = ()
    section: Section | None = None
    """It is for this stretch only, and the part's own verdict is still to come."""
    fingerprint: Fingerprint | None = None
    """None where no recipe had a say."""
    trigger: int | None = None
    """Sequence number of the part's first trigger, if a PLC awaits the verdict."""
    latency_ms: float | None = None
    """From the arrival of the last frame to the decision."""
    id: str = field(default_factory=new_id)
    decided_at: datetime = field(default_factory=partial(datetime.now, UTC))

    @property
    def indications(self) -> Iterator[Listed]:
        """Its own, and those of a neighbouring section that helped to break a rule."""
        involved = {n for one in self.reasons if one.breach for n in one.breach.indications}
        numbers = itertools.count(1)
        for scene in self.scenes:
            for place, indication in enumerate(scene.indications):
                if (
                    (number := next(numbers)) in involved
                    or scene.focus is None
                    or scene.focus[place]
                ):
                    touched = () if scene.zones is None else scene.zones[place]
                    zones = list(itertools.compress(scene.zone_names, touched))
                    yield Listed(number, *indication, scene, zones)

    @property
    def inspection(self) -> str:
        """The id of the part's own verdict, which its sections share."""
        return inspection_of(self.id)

    @property
    def is_simulated(self) -> bool:
        """Whether a frame came from Flawgate's stand-in for the panel."""
        return any(frame.origin == SIMULATED for frame in self.frames)

    @property
    def label(self) -> str | None:
        """The part's id, with a section's number."""
        return label_of(self.part_id, self.section)

    @property
    def outcome(self) -> Outcome:
        """The verdict in a word."""
        return outcome_of(self.reasons)

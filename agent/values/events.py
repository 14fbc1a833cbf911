"""What the log holds beside verdicts. Each is an addition, and changes no earlier row."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial

from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import Verdict, new_id
from detector.choices import Polarity


@dataclass(frozen=True, kw_only=True)
class _Stamped:
    id: str = field(default_factory=new_id)
    at: datetime = field(default_factory=partial(datetime.now, UTC))


class EventKind(StrEnum):
    """What can happen beside or after a verdict."""

    ACKNOWLEDGED = "acknowledged"
    """The PLC confirmed that it read the verdict."""
    UNCONFIRMED = "unconfirmed"
    """It did not, and may or may not have read it."""
    WITHDRAWN = "withdrawn"
    """An accept could not be committed or sent in time, and is now a fault."""
    ABORTED = "aborted"
    """The PLC aborted the part after its verdict had fallen."""
    FRAME_DROPPED = "frame_dropped"
    """A frame came again, or after its part's verdict."""
    EVIDENCE_LOST = "evidence_lost"
    """Some of its pictures could not be kept."""
    EVIDENCE_REMOVED = "evidence_removed"
    """Its pictures made room for newer ones."""
    RECORDING_LOST = "recording_lost"
    """Something is missing from the recording."""


@dataclass(frozen=True)
class Event(_Stamped):
    """Something that happened."""

    kind: EventKind
    verdict_id: str | None
    detail: str | None = None


@dataclass(frozen=True)
class Evidence(_Stamped):
    """A picture that was saved as evidence for a verdict."""

    inspection_id: str
    view: str
    page: int
    polarity: Polarity
    pixel_mm: float | None
    path: str
    """From the data folder."""
    bytes: int
    sha256: str


@dataclass(frozen=True)
class Approval(_Stamped):
    """A person's word that a set-up may work the gate."""

    fingerprint: Fingerprint
    approver: str
    report: str
    """The path of its copy, from the data folder."""
    sha256: str
    demonstrated: bool
    waiver: str | None
    known_bad: str
    """The id of the part with which the cell is checked."""


class Disposition(StrEnum):
    """What a person can say of a part."""

    ACCEPT = "accept"
    REJECT = "reject"
    REINSPECT = "reinspect"


@dataclass(frozen=True)
class Decision(_Stamped):
    """A person's word on a part that has had its verdict. It never reaches the gate."""

    inspection_id: str
    author: str
    disposition: Disposition
    comment: str
    marks: str
    """The indications that were confirmed, dismissed or drawn, as JSON."""


@dataclass(frozen=True)
class Opening:
    """A part has begun, and is owed a verdict with this id. It is no row of the log."""

    id: str
    part_id: str
    trigger: int | None


Entry = Verdict | Event | Evidence | Approval | Decision

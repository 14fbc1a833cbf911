"""What passes between the agent and a camera's process."""

from dataclasses import dataclass
from enum import Enum, auto

from detector.arrays import Pixels


@dataclass(frozen=True)
class Order:
    """Take frames from now on. Any earlier order ends."""

    number: int
    frames: int | None
    """How many, or None for no end."""


@dataclass(frozen=True)
class DeviceList:
    """The devices that the producer has."""

    devices: list[dict[str, str]]


@dataclass(frozen=True)
class Opened:
    """The camera is set up, and waits for an order."""

    device_id: str
    pixel_format: str


@dataclass(frozen=True)
class Armed:
    """The camera is acquiring for an order."""

    order: int


@dataclass(frozen=True, eq=False)
class Taken:
    """A frame that was exposed for an order, or the reason why it cannot be used."""

    order: int
    frame_id: int | None
    pixels: Pixels | None
    problem: str = ""


@dataclass(frozen=True)
class Alive:
    """The camera has just answered a probe."""


type Report = DeviceList | Opened | Armed | Taken | Alive


class Purpose(Enum):
    """Which device a process opens."""

    NAMED = auto()
    FIRST = auto()
    NONE = auto()
    """It only looks for the named one, since opening it would change its features."""


class CameraError(Exception):
    """The camera is absent or has stopped working. It may come back."""

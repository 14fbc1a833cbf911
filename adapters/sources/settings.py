"""The `[source]` sections of a cell's settings."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from detector.schema import Schema

type Feature = bool | int | float | str

_TRIGGER_FEATURES = {"TriggerMode", "TriggerSource", "TriggerSelector", "AcquisitionMode"}


def one_or_more(value: Any) -> Any:
    """Let a lone value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


class _Source(Schema):
    name: str | None = Field(None, pattern=r"^[\w.-]{1,40}$")
    """Begins the ids of parts that the source names itself. Each of several sources needs one."""
    views: tuple[str, ...] | None = Field(None, min_length=1)
    """The views that it takes. By default it takes them all."""
    calibration: Path | None = None
    """A file from `flawgate calibrate`. Without one, frames are judged as they come."""


class _LiveSource(_Source):
    allow_repeats: bool = Field(False, strict=True)
    """For test senders. By default a frame that equals the one before shows a frozen feed."""


class FolderSettings(_Source):
    """The images in a folder and below it, one part each."""

    type: Literal["folder"]
    path: Path
    watch: bool = Field(False, strict=True)
    """Wait for new files, and judge each once. By default the line stops after the last."""
    settle_ms: float = Field(1000, ge=50, le=600_000)
    """A watched file must stay unchanged for this long before it is read."""


class ZeroMqSettings(_LiveSource):
    """A ZeroMQ feed. The sender binds, and Flawgate connects."""

    type: Literal["zeromq"]
    address: str = Field(pattern=r"^(tcp://.+:\d+|ipc://.+)$")
    format: Literal["flawgate", "dectris-v1", "dectris-v2"] = "flawgate"
    socket: Literal["pull", "sub"] = "pull"
    """With the default, a sender waits for Flawgate. With "sub" it drops frames instead."""
    channel: str | None = None
    """The threshold to take from a DECTRIS V2 stream that has several."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.channel and self.format != "dectris-v2":
            raise ValueError('channel is only for format = "dectris-v2"')
        return self


class GenICamSettings(_LiveSource):
    """A panel behind a GenTL producer."""

    type: Literal["genicam"]
    producer: Path
    """The vendor's .cti file."""
    device: str | None = None
    """Its id, serial number or user name. It may be left out if the producer has only one."""
    trigger: Literal["free-run", "software", "hardware"] = "free-run"
    line: str | None = None
    """The input that a hardware trigger comes on, such as "Line0"."""
    features: Annotated[tuple[dict[str, Feature], ...], BeforeValidator(one_or_more)] = ()
    """Set in the order written. Several tables allow a selector to be set twice."""
    skip_frames: int = Field(1, ge=0, le=100, strict=True)
    """Thrown away whenever a free run starts, since they may hold charge from before."""
    silence_ms: float = Field(5000, ge=100, le=3_600_000)
    """A camera that owes a frame for this long is opened afresh."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.trigger == "hardware") != (self.line is not None):
            raise ValueError('trigger = "hardware" and line go together')
        if taken := _TRIGGER_FEATURES.intersection(name for some in self.features for name in some):
            raise ValueError(f"features: {min(taken)} follows from trigger and line; remove it")
        return self


class PythonSettings(_LiveSource):
    """Frames that the user's own program sends, through `flawgate.Cell`."""

    type: Literal["python"]


type SourceSettings = Annotated[
    FolderSettings | ZeroMqSettings | GenICamSettings | PythonSettings, Field(discriminator="type")
]

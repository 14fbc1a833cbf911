"""The `[source]` section of a cell's settings."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from detector.schema import Schema


class FolderSettings(Schema):
    """The images in a folder and below it, one part each. The line stops after the last."""

    type: Literal["folder"]
    path: Path


class ZeroMqSettings(Schema):
    """A ZeroMQ feed in Flawgate's own format. The sender binds, and Flawgate connects."""

    type: Literal["zeromq"]
    address: str = Field(pattern=r"^(tcp://.+:\d+|ipc://.+)$")
    socket: Literal["pull", "sub"] = "pull"
    """With the default, a sender waits for Flawgate. With "sub" it drops frames instead."""

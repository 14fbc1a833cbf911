"""The `[plc]` section of a cell's settings."""

from typing import Literal, Self

from pydantic import Field, model_validator

from adapters.plc.signals import WORDS
from detector.schema import Schema


class ModbusSettings(Schema):
    """A PLC that serves Modbus TCP. Both blocks of signals are its holding registers."""

    type: Literal["modbus"]
    host: str = Field(min_length=1)
    port: int = Field(502, ge=1, le=65535)
    unit: int = Field(1, ge=0, le=255)
    read_from: int = Field(0, ge=0, le=65536 - WORDS)
    """First register, counted from 0, of the block that the PLC writes."""
    write_to: int = Field(100, ge=0, le=65536 - WORDS)
    """First register of the block that Flawgate writes."""
    poll_ms: float = Field(5, gt=0, le=50)
    """Pause between two reads. A verdict does not wait for it."""
    timeout_ms: float = Field(250, gt=0, le=10_000)
    """A request that is unanswered for this long drops the connection."""

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if abs(self.read_from - self.write_to) < WORDS:
            raise ValueError(f"read_from and write_to overlap; each block has {WORDS} registers")
        return self

"""All that the handshake needs of a protocol."""

from collections.abc import Sequence
from typing import Protocol


class LinkError(Exception):
    """A request failed or timed out. A write that failed may still take effect, even much later."""


class Transport(Protocol):
    """Moves whole blocks of 16-bit words, each in one request. It never repeats one."""

    async def connect(self) -> None: ...

    async def read(self) -> Sequence[int]:
        """Read the other side's block."""

    async def write(self, words: Sequence[int]) -> None:
        """Write this side's block."""

    async def close(self) -> None: ...


def signed(words: Sequence[int]) -> list[int]:
    """Give the same bits as a PLC's INT."""
    return [word - 0x10000 if word & 0x8000 else word for word in words]

"""All that the handshake needs of a protocol."""

from collections.abc import Sequence
from typing import Protocol


class LinkError(Exception):
    """A request failed or timed out. A write that failed may still take effect, even much later."""


class Transport(Protocol):
    """Moves whole blocks of words. It never retries, reconnects or waits without a time limit."""

    async def connect(self) -> None: ...

    async def read(self) -> Sequence[int]:
        """Read the other side's block."""

    async def write(self, words: Sequence[int]) -> None:
        """Write this side's block."""

    def close(self) -> None: ...

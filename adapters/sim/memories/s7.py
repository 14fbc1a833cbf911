"""Data blocks, over S7."""

import asyncio
import socket
from collections.abc import Sequence

from snap7.server import Server
from snap7.type import SrvArea

from adapters.plc.s7 import BLOCK
from adapters.plc.settings import S7Settings


class S7Memory:
    """Served by python-snap7, on threads of its own."""

    def __init__(self, settings: S7Settings) -> None:
        self._settings, self._server = settings, Server(log=False)
        self._theirs, self._ours = map(settings.locate, (settings.write_to, settings.read_from))
        self._blocks: dict[int, bytearray] = {}

    async def connect(self) -> None:
        size = max(self._theirs[1], self._ours[1]) + BLOCK.size
        self._blocks = {number: bytearray(size) for number, _ in (self._theirs, self._ours)}
        self._server = Server(log=False)
        for number, data in self._blocks.items():
            self._server.register_area(SrvArea.DB, number, data)
        self._server.start_to(socket.gethostbyname(self._settings.host), self._settings.port)

    async def read(self) -> Sequence[int]:
        return BLOCK.unpack_from(self._blocks[self._theirs[0]], self._theirs[1])

    async def write(self, words: Sequence[int]) -> None:
        BLOCK.pack_into(self._blocks[self._ours[0]], self._ours[1], *words)

    async def close(self) -> None:
        await asyncio.to_thread(self._server.stop)

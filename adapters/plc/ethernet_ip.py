"""EtherNet/IP as a transport, for Logix tags."""

import contextlib
import socket
from collections.abc import Sequence
from functools import partial
from typing import Any

from pylogix import PLC

from adapters.plc.settings import EthernetIpSettings
from adapters.plc.signals import WORDS
from adapters.plc.transport import LinkError, signed
from agent.line.threads import Worker, on_thread

_INT = 0xC3
_SOCKET_S = 30  # the link gives up sooner, and closes the socket under the waiting thread


class EthernetIpTransport:
    """pylogix blocks, and returns its failures in place of raising them."""

    _plc: PLC

    def __init__(self, settings: EthernetIpSettings) -> None:
        self._settings = settings

    async def connect(self) -> None:
        plc = self._settings
        self._plc, self._is_idle = PLC(plc.host, plc.slot, _SOCKET_S, plc.micro800, plc.port), True
        self._worker = Worker("plc")
        for tag in (plc.read_from, plc.write_to):
            await self._ask(tag, partial(self._plc.Read, tag, WORDS))
            if self._plc.KnownTags[tag][0] != _INT:
                raise LinkError(f"{tag} must be of type INT[{WORDS}]")

    async def read(self) -> Sequence[int]:
        tag = self._settings.read_from
        return list(await self._ask(tag, partial(self._plc.Read, tag, WORDS)))

    async def write(self, words: Sequence[int]) -> None:
        tag = self._settings.write_to
        await self._ask(tag, partial(self._plc.Write, tag, signed(words)))

    async def close(self) -> None:
        connection = self._plc.conn
        self._worker.close()
        try:
            if self._is_idle:  # a PLC has few connections, and would keep this one for a while
                await on_thread("plc", self._plc.Close)
        finally:
            with contextlib.suppress(OSError):
                connection.Socket.shutdown(socket.SHUT_RDWR)
            connection.Socket.close()
            connection.msg_socket.close()

    async def _ask(self, tag: str, request: partial[Any]) -> Any:
        self._is_idle = False
        reply = await self._worker.do(request)
        self._is_idle = True
        if reply.Status != "Success":
            mend = "; check plc.slot, plc.read_from and plc.write_to"
            raise LinkError(f"{tag}: {reply.Status}{mend * self._plc.conn.SocketConnected}")
        return reply.Value

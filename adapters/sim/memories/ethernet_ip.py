"""Two tags, over just as much of EtherNet/IP as a Logix client needs to read and write them.

The one library that serves it is GPL.
"""

import asyncio
import contextlib
import struct
from collections.abc import Sequence

from adapters.plc.settings import EthernetIpSettings
from adapters.plc.signals import WORDS

_HEADER = struct.Struct("<HHII8sI")  # command, length, session, status, context, options
_REGISTER, _UNREGISTER, _UNCONNECTED = 0x65, 0x66, 0x6F
_READ_TAG, _WRITE_TAG, _REPLY = 0x4C, 0x4D, 0x80
_SYMBOL, _INT = 0x91, b"\xc3\0"
_NO_SUCH_TAG = 5
_BLOCK = struct.Struct(f"<{WORDS}H")


class EthernetIpMemory:
    """It grants every connection, and knows whole arrays of INT only."""

    _server: asyncio.Server

    def __init__(self, settings: EthernetIpSettings) -> None:
        self._settings = settings
        self._tags: dict[str, bytes] = {}
        self._clients: set[asyncio.StreamWriter] = set()

    async def connect(self) -> None:
        plc = self._settings
        self._tags = dict.fromkeys((plc.read_from, plc.write_to), bytes(_BLOCK.size))
        self._server = await asyncio.start_server(self._serve, plc.host, plc.port)

    async def read(self) -> Sequence[int]:
        return _BLOCK.unpack(self._tags[self._settings.write_to])

    async def write(self, words: Sequence[int]) -> None:
        self._tags[self._settings.read_from] = _BLOCK.pack(*words)

    async def close(self) -> None:
        self._server.close()
        for client in self._clients:
            client.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(writer)
        with contextlib.suppress(EOFError, OSError, IndexError, ValueError):
            while True:
                command, length, _, _, context, _ = _HEADER.unpack(
                    await reader.readexactly(_HEADER.size)
                )
                request = await reader.readexactly(length)
                if command == _UNREGISTER:
                    break
                reply = request if command == _REGISTER else self._answer(command, request)
                writer.write(_HEADER.pack(command, len(reply), 1, 0, context, 0) + reply)
        self._clients.discard(writer)
        writer.close()

    def _answer(self, command: int, request: bytes) -> bytes:
        """Keep the request's own address items, and put the reply in place of its data."""
        if command == _UNCONNECTED:  # a forward open or close
            items, data = request[:14], bytes([request[16] | _REPLY, 0, 0, 0]) + bytes(26)
        else:
            items, data = request[:18], request[20:22] + self._service(request[22:])
        return items + len(data).to_bytes(2, "little") + data

    def _service(self, message: bytes) -> bytes:
        service, end, names, at = message[0], 2 + 2 * message[1], [], 2
        while at < end and message[at] == _SYMBOL:
            names.append(message[at + 2 : at + 2 + message[at + 1]].decode())
            at += 2 + message[at + 1] + message[at + 1] % 2
        tag, data, done = ".".join(names), message[end:], bytes([service | _REPLY, 0, 0, 0])
        if tag in self._tags and service == _READ_TAG:
            return done + _INT + self._tags[tag][: 2 * data[0]]
        if tag in self._tags and service == _WRITE_TAG and len(data) == 4 + _BLOCK.size:
            self._tags[tag] = data[4:]
            return done
        return bytes([service | _REPLY, 0, _NO_SUCH_TAG, 0])

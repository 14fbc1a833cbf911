"""Siemens S7 as a transport."""

import logging
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from snap7.async_client import AsyncClient
from snap7.error import S7ProtocolError

from adapters.plc.settings import S7Settings
from adapters.plc.signals import WORDS
from adapters.plc.transport import LinkError

logging.getLogger("snap7").setLevel(logging.CRITICAL)

BLOCK = struct.Struct(f">{WORDS}H")


class S7Transport:
    """A block is 64 bytes, which fit the smallest PDU of any CPU."""

    def __init__(self, settings: S7Settings) -> None:
        self._settings, self._client = settings, AsyncClient()

    async def connect(self) -> None:
        plc, self._client = self._settings, AsyncClient()
        await self._client.connect(plc.host, plc.rack, plc.slot, plc.port)

    async def read(self) -> Sequence[int]:
        with _explained(block := self._settings.read_from):
            return BLOCK.unpack(
                await self._client.db_read(*self._settings.locate(block), BLOCK.size)
            )

    async def write(self, words: Sequence[int]) -> None:
        with _explained(block := self._settings.write_to):
            await self._client.db_write(
                *self._settings.locate(block), bytearray(BLOCK.pack(*words))
            )

    async def close(self) -> None:
        await self._client.disconnect()


@contextmanager
def _explained(block: str) -> Iterator[None]:
    try:
        yield
    except (S7ProtocolError, struct.error) as error:
        raise LinkError(
            f"{block}: {error}; check plc.read_from and plc.write_to, that PUT and GET are "
            "permitted, and that the data block is not optimised"
        ) from error

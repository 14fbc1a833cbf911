"""Modbus TCP as a transport."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from pymodbus import ModbusException
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.pdu.pdu import ModbusPdu, PDUexception

from adapters.plc.settings import ModbusSettings
from adapters.plc.signals import WORDS
from adapters.plc.transport import LinkError

# It would repeat, at every attempt, what the handshake says once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class ModbusTransport:
    """Reads with function 3 and writes with function 16."""

    def __init__(self, settings: ModbusSettings) -> None:
        self._settings = settings
        self._where = f"{settings.host}:{settings.port}"
        self._client: AsyncModbusTcpClient | None = None

    async def connect(self) -> None:
        # A write that timed out may still land, so a retry could accept the next part.
        self._client = AsyncModbusTcpClient(
            self._settings.host,
            port=self._settings.port,
            timeout=self._settings.timeout_ms / 1000,
            retries=0,
            reconnect_delay=0,
        )
        if not await asyncio.shield(self._client.connect()):
            raise LinkError(f"{self._where} does not answer")

    async def read(self) -> Sequence[int]:
        first, unit = self._settings.read_from, self._settings.unit
        reply = await self._ask(
            lambda client: client.read_holding_registers(first, count=WORDS, device_id=unit)
        )
        if len(reply.registers) != WORDS:
            raise LinkError(f"{self._where} sent {len(reply.registers)} registers, not {WORDS}")
        return reply.registers

    async def write(self, words: Sequence[int]) -> None:
        first, unit = self._settings.write_to, self._settings.unit
        await self._ask(lambda client: client.write_registers(first, list(words), device_id=unit))

    def close(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    async def _ask(
        self, request: Callable[[AsyncModbusTcpClient], Awaitable[ModbusPdu]]
    ) -> ModbusPdu:
        if not (self._client and self._client.connected):
            raise LinkError(f"{self._where} is not connected")
        try:
            # Under Python 3.11 pymodbus swallows a cancellation that coincides with its reply.
            reply = await asyncio.shield(request(self._client))
        except (ModbusException, OSError) as error:
            raise LinkError(f"{self._where}: {error}") from error
        if isinstance(reply, PDUexception):
            raise LinkError(
                f"{self._where} refused with Modbus exception {reply.exception_code}; "
                "check plc.unit, plc.read_from and plc.write_to"
            )
        return reply

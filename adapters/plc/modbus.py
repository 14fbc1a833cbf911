"""Modbus TCP as a transport."""

import logging
from collections.abc import Sequence

from pymodbus.client import AsyncModbusTcpClient
from pymodbus.pdu.pdu import ModbusPdu, PDUexception

from adapters.plc.settings import ModbusSettings
from adapters.plc.signals import WORDS
from adapters.plc.transport import LinkError

# It would repeat, at every attempt, what the handshake says once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class ModbusTransport:
    """Reads with function 3 and writes with function 16."""

    _client: AsyncModbusTcpClient

    def __init__(self, settings: ModbusSettings) -> None:
        self._settings = settings

    async def connect(self) -> None:
        host, port = self._settings.host, self._settings.port
        # A write that timed out may still land, so a retry could accept the next part.
        self._client = AsyncModbusTcpClient(
            host, port=port, timeout=60, retries=0, reconnect_delay=0
        )
        if not await self._client.connect():
            raise LinkError("the connection is refused")

    async def read(self) -> Sequence[int]:
        first, unit = self._settings.read_from, self._settings.unit
        reply = await self._client.read_holding_registers(first, count=WORDS, device_id=unit)
        return _checked(reply).registers

    async def write(self, words: Sequence[int]) -> None:
        first, unit = self._settings.write_to, self._settings.unit
        _checked(await self._client.write_registers(first, list(words), device_id=unit))

    async def close(self) -> None:
        self._client.close()


def _checked(reply: ModbusPdu) -> ModbusPdu:
    if isinstance(reply, PDUexception):
        mend = "check plc.unit, plc.read_from and plc.write_to"
        raise LinkError(f"Modbus exception {reply.exception_code}; {mend}")
    return reply

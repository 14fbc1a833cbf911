"""Holding registers, over Modbus TCP."""

import logging
from collections.abc import Sequence
from typing import cast

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from adapters.plc.settings import ModbusSettings
from adapters.plc.signals import WORDS

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

_READ, _WRITE = 3, 16


class ModbusMemory:
    """Served by pymodbus."""

    _server: ModbusTcpServer

    def __init__(self, settings: ModbusSettings) -> None:
        self._settings = settings

    async def connect(self) -> None:
        plc = self._settings
        count = max(plc.read_from, plc.write_to) + WORDS
        device = SimDevice(plc.unit, SimData(0, count=count, values=0, datatype=DataType.REGISTERS))
        self._server = ModbusTcpServer(device, address=(plc.host, plc.port))
        await self._server.serve_forever(background=True)

    async def read(self) -> Sequence[int]:
        unit, first = self._settings.unit, self._settings.write_to
        return cast("list[int]", await self._server.async_getValues(unit, _READ, first, WORDS))

    async def write(self, words: Sequence[int]) -> None:
        unit, first = self._settings.unit, self._settings.read_from
        await self._server.async_setValues(unit, _WRITE, first, list(words))

    async def close(self) -> None:
        self._server.close()

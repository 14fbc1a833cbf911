"""A simulated PLC's memory, served over Modbus TCP."""

import asyncio
from collections.abc import Sequence
from typing import cast

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from adapters.plc.settings import ModbusSettings
from adapters.plc.signals import WORDS

_READ, _WRITE = 3, 16


class ModbusMemory:
    """The PLC's own `Transport`: it reads the block that the agent writes, and the reverse."""

    def __init__(self, port: int = 0) -> None:
        self.settings = ModbusSettings(type="modbus", host="127.0.0.1")
        """What an agent needs to reach it, once it is connected."""
        count = self.settings.write_to + WORDS
        registers = SimData(0, count=count, values=0, datatype=DataType.REGISTERS)
        device = SimDevice(self.settings.unit, registers)
        self._server = ModbusTcpServer(device, address=(self.settings.host, port))

    async def connect(self) -> None:
        await self._server.serve_forever(background=True)
        port = cast("asyncio.Server", self._server.transport).sockets[0].getsockname()[1]
        self.settings = self.settings.model_copy(update={"port": port})

    async def read(self) -> Sequence[int]:
        unit, first = self.settings.unit, self.settings.write_to
        return cast("list[int]", await self._server.async_getValues(unit, _READ, first, WORDS))

    async def write(self, words: Sequence[int]) -> None:
        unit, first = self.settings.unit, self.settings.read_from
        await self._server.async_setValues(unit, _WRITE, first, list(words))

    def close(self) -> None:
        self._server.close()

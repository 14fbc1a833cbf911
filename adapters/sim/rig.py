"""The hardware of a cell, simulated: a PLC, and a panel on ZeroMQ."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from adapters.plc.link import Link
from adapters.plc.settings import AnyPlc, ModbusSettings
from adapters.sim.conveyor import SimulatedPart
from adapters.sim.feed import Feed
from adapters.sim.memories.modbus import ModbusMemory
from adapters.sim.plc import Passage, SimulatedPlc


@dataclass(frozen=True)
class Rig:
    """Both listen on free loopback ports, and wait for an agent."""

    settings: AnyPlc
    """What an agent needs to reach the PLC."""
    plc: SimulatedPlc
    feed: Feed

    async def inspect(self, part: SimulatedPart) -> Passage:
        """Take a part of one view from the ready signal to the gate."""
        await self.plc.until(lambda: self.plc.ready)
        passage = await self.plc.start_part(part.id)
        if part.error:
            await self.feed.send(part.id, None, error=part.error, origin=part.origin)
        for index, pixels in enumerate(part.frames):
            last = index + 1 == len(part.frames)
            await self.feed.send(part.id, pixels, origin=part.origin, index=index, last=last)
        return await passage


@asynccontextmanager
async def simulated_rig(*, timeout_s: float, recipe: int = 1) -> AsyncIterator[Rig]:
    """Start a rig on Modbus TCP. Its PLC diverts a part that has no result after `timeout_s`."""
    settings = ModbusSettings(type="modbus", host="127.0.0.1", port=free_port())
    plc = SimulatedPlc(timeout_s=timeout_s, recipe=recipe)
    with closing(Feed()) as feed:
        async with plc.running(Link(ModbusMemory(settings), settings)):
            yield Rig(settings, plc, feed)


def free_port() -> int:
    """Find a port of loopback that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])

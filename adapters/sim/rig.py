"""The hardware of a cell, simulated: a PLC on Modbus TCP and a panel on ZeroMQ."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from adapters.sim.conveyor import Part
from adapters.sim.feed import Feed
from adapters.sim.modbus import ModbusMemory
from adapters.sim.plc import Passage, SimulatedPlc


@dataclass(frozen=True)
class Rig:
    """Both listen on free loopback ports, and wait for an agent."""

    memory: ModbusMemory
    plc: SimulatedPlc
    feed: Feed

    async def inspect(self, part: Part) -> Passage:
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
    """Start the rig. Its PLC diverts a part that has no result after `timeout_s`."""
    with closing(ModbusMemory()) as memory, closing(Feed()) as feed:
        await memory.connect()
        plc = SimulatedPlc(memory, timeout_s=timeout_s, recipe=recipe)
        async with asyncio.TaskGroup() as tasks:
            scanning = tasks.create_task(plc.run())
            yield Rig(memory, plc, feed)
            scanning.cancel()

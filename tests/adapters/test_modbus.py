"""The Modbus transport, and the line on top of it, against libmodbus."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress

import pytest
from pymodbus.client import AsyncModbusTcpClient

from adapters.plc.modbus import ModbusTransport
from adapters.plc.settings import ModbusSettings
from adapters.plc.signals import WORDS, FromPlc, ToPlc, from_words, to_words
from adapters.plc.transport import LinkError
from adapters.sim.feed import Feed
from adapters.sim.plc import Gate, SimulatedPlc
from adapters.sim.rig import Rig
from tests.adapters.cell import eventually, running_agent
from tests.conftest import POROUS, SOUND


def settings_for(server, **keys):
    return ModbusSettings(type="modbus", host="127.0.0.1", port=server.port, **keys)


@asynccontextmanager
async def connected(server, **keys):
    with closing(ModbusTransport(settings_for(server, **keys))) as transport:
        await transport.connect()
        yield transport


async def writes_applied(server):
    async with AsyncModbusTcpClient("127.0.0.1", port=server.port) as client:
        return (await client.read_input_registers(0)).registers[0]


def test_blocks_are_laid_out_as_the_manual_says():
    inward = to_words(FromPlc(1, 2, 3, 4, 5, 6, 7, 8, b"ABC", 9))
    assert inward == [1, 2, 3, 4, 5, 6, 7, 8, *[0] * 7, 0x4142, 0x4300, *[0] * 14, 9]
    outward = ToPlc(*range(1, 14), b"x" * 32, 1)
    assert to_words(outward) == [*range(1, 14), 0, 0, *[0x7878] * 16, 1]
    assert from_words(ToPlc, to_words(outward)) == outward


async def test_block_that_one_side_writes_is_the_one_that_the_other_reads(libmodbus):
    words = [0xFFFF - 257 * n for n in range(WORDS)]
    async with (
        connected(libmodbus) as agent,
        connected(libmodbus, read_from=100, write_to=0) as plc,
    ):
        await agent.write(words)
        assert await plc.read() == words
        assert await agent.read() == [0] * WORDS


async def test_wrong_address_names_the_settings_to_check(libmodbus):
    async with connected(libmodbus, read_from=190) as transport:
        with pytest.raises(LinkError, match=r"exception 2; check .*plc\.read_from"):
            await transport.read()


async def test_write_that_times_out_is_not_repeated(libmodbus):
    async with connected(libmodbus) as transport:
        await transport.read()
        libmodbus.freeze()
        with pytest.raises(LinkError):
            await transport.write([7] * WORDS)
        libmodbus.thaw()
        await asyncio.sleep(0.3)
    assert await writes_applied(libmodbus) == 1


async def test_write_is_not_replayed_to_a_restarted_server(libmodbus):
    async with connected(libmodbus) as transport:
        libmodbus.kill()
        with pytest.raises(LinkError):
            await transport.write([7] * WORDS)
        libmodbus.start()
        await asyncio.sleep(0.3)
        with pytest.raises(LinkError):
            await transport.write([7] * WORDS)
    assert await writes_applied(libmodbus) == 0


@asynccontextmanager
async def plc_program_on(server):
    async with connected(server, read_from=100, write_to=0, timeout_ms=5000) as memory:
        memory.settings = settings_for(server)
        plc = SimulatedPlc(memory, timeout_s=8)
        scanning = asyncio.create_task(plc.run())
        with closing(Feed()) as feed:
            yield Rig(memory, plc, feed)
        scanning.cancel()
        with suppress(asyncio.CancelledError):
            await scanning


async def test_line_runs_on_libmodbus_and_recovers_from_a_frozen_plc(libmodbus, tmp_path):
    async with (
        plc_program_on(libmodbus) as rig,
        running_agent(rig, tmp_path, plc=rig.memory.settings, deadline_ms=1000) as cell,
    ):
        assert await cell.gate_for("good", SOUND) is Gate.PASS
        assert await cell.gate_for("bad", POROUS) is Gate.DIVERT
        passage = await rig.plc.start_part("frozen")
        libmodbus.freeze()
        await asyncio.sleep(0.3)
        await rig.feed.send("frozen", SOUND)
        await eventually(lambda: len(cell.finished) == 3)
        libmodbus.thaw()
        assert await cell.gate_for("after", SOUND) is Gate.PASS
        assert not passage.done()
    assert [(row.verdict, row.delivery) for row in cell.records()] == [
        ("accept", "acknowledged"),
        ("reject", "acknowledged"),
        ("fault", "unconfirmed"),
        ("accept", "acknowledged"),
    ]

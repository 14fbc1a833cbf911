"""The contract that every protocol's transport keeps, against a server written by others."""

import asyncio
from contextlib import asynccontextmanager, closing

import pytest

from adapters.plc.settings import mirrored
from adapters.plc.signals import FromPlc, ToPlc, VerdictCode, from_words, to_words
from adapters.plc.transport import LinkError
from adapters.sim.feed import Feed
from adapters.sim.plc import Gate, SimulatedPlc
from adapters.sim.relay import Relay
from adapters.sim.rig import Rig, free_port
from flawgate.app.assembly.links import open_link, open_memory
from tests.adapters.cell import eventually, running_agent
from tests.adapters.plcs import PROTOCOLS, ForeignPlc, connected
from tests.conftest import POROUS, SOUND

MARK = b"VVVVVVVV"
ACCEPT = ToPlc(verdict=VerdictCode.ACCEPT, part_id=MARK, valid=1)


@pytest.fixture(params=PROTOCOLS)
def server(request, libmodbus):
    with closing(ForeignPlc(request.param, libmodbus)) as server:
        yield server


async def held_by(server):
    async with connected(mirrored(server.settings())) as plc:
        return await plc.read(ToPlc)


@asynccontextmanager
async def tapped(server):
    """A link that times out soon, through a cable that notices a second write with the mark."""
    await (relay := Relay(server.port)).start()
    relay.hold_back(MARK, after=1)
    try:
        async with connected(server.settings(port=relay.port, timeout_ms=500)) as link:
            yield link
        assert not relay.holding.is_set()
    finally:
        await relay.close()


def test_blocks_are_laid_out_as_the_manual_says():
    inward = to_words(FromPlc(1, 2, 3, 4, 5, 6, 7, 8, b"ABC", 9))
    assert inward == [1, 2, 3, 4, 5, 6, 7, 8, *[0] * 7, 0x4142, 0x4300, *[0] * 14, 9]
    outward = ToPlc(*range(1, 14), b"x" * 32, 1)
    assert to_words(outward) == [*range(1, 14), 0, 0, *[0x7878] * 16, 1]
    assert from_words(ToPlc, to_words(outward)) == outward


async def test_each_side_reads_what_the_other_wrote_to_the_last_bit(server):
    outward = ToPlc(0xFFFF, 0x8000, 0x7FFF, part_id="Größe".encode() + b"\xff" * 25, valid=1)
    inward = FromPlc(0x8001, part_id=b"\x80A", trigger=32767)
    settings = server.settings()
    async with connected(settings) as agent, connected(mirrored(settings)) as plc:
        await agent.write(outward)
        assert (await plc.read(ToPlc), await agent.read(FromPlc)) == (outward, FromPlc())
        await plc.write(inward)
        assert (await plc.read(ToPlc), await agent.read(FromPlc)) == (outward, inward)


@pytest.mark.parametrize(
    ("order", "held"),
    [
        ({"byte_order": "swapped"}, ToPlc(0x0201, 0x0300, part_id=b"BADC")),
        ({"string_order": "low-first"}, ToPlc(0x0102, 3, part_id=b"BADC")),
        ({"word_order": "swapped"}, ToPlc(3, 0x0102, part_id=b"\0\0\0\0CD")),
    ],
)
async def test_order_is_turned_both_ways(libmodbus, order, held):
    block = ToPlc(0x0102, 3, part_id=b"ABCD")
    with closing(ForeignPlc("modbus", libmodbus)) as server:
        settings = server.settings(**order)
        async with connected(settings) as agent, connected(mirrored(settings)) as alike:
            await agent.write(block)
            assert (await held_by(server), await alike.read(ToPlc)) == (held, block)


async def test_wrong_address_names_the_setting_to_check(server):
    wrong = {"modbus": 190, "s7": "DB2.DBW0", "opcua": "ns=1;s=Other", "ethernet-ip": "Other"}
    with pytest.raises(LinkError, match=r"check .*plc\.read_from"):
        async with connected(server.settings(read_from=wrong[server.protocol])) as link:
            await link.read(FromPlc)


@pytest.mark.parametrize(("protocol", "name"), [("opcua", "ns=1;s=Wide"), ("ethernet-ip", "Wide")])
async def test_array_of_a_wider_type_is_refused(protocol, name):
    with closing(ForeignPlc(protocol)) as server, pytest.raises(LinkError, match=r"Wide must"):
        async with connected(server.settings(write_to=name)):
            pass


async def test_absent_server_is_an_error_of_the_link(server):
    with pytest.raises(LinkError, match=r"^127\.0\.0\.1:\d+: ."):
        async with connected(server.settings(port=free_port())):
            pass


async def test_write_that_times_out_is_not_repeated_and_ends_the_connection(server):
    async with tapped(server) as link:
        server.freeze()
        with pytest.raises(LinkError, match=r"no answer in 0\.5 s"):
            await link.write(ACCEPT)
        server.thaw()
        await asyncio.sleep(0.3)
        with pytest.raises(LinkError, match="not connected"):
            await link.read(FromPlc)
        assert await held_by(server) == ACCEPT  # which is why the PLC must check each result
        await link.close()
        await link.connect()
        assert await link.read(FromPlc) == FromPlc()


async def test_write_is_not_replayed_to_a_restarted_server(server):
    async with connected(server.settings()) as link:
        server.close()
        with pytest.raises(LinkError):
            await link.write(ACCEPT)
        server.start()
        with pytest.raises(LinkError):
            await link.write(ACCEPT)
        await link.close()
        await link.connect()
        await link.read(FromPlc)
        assert await held_by(server) == ToPlc()


async def test_simulated_memory_serves_the_same_client(server):
    keys = {"read_from": "ns=2;s=A", "write_to": "ns=2;s=B"} if server.protocol == "opcua" else {}
    memory = open_memory(settings := server.settings(port=free_port(), **keys))
    await memory.connect()
    await memory.write(inward := FromPlc(0x8001, part_id=b"AB"))
    async with connected(settings) as agent:
        await agent.write(ACCEPT)
        assert (await agent.read(FromPlc), await memory.read(ToPlc)) == (inward, ACCEPT)
    await memory.close()


async def test_line_runs_and_recovers_from_a_frozen_plc(server, tmp_path):
    plc, settings = SimulatedPlc(timeout_s=20), server.settings(timeout_ms=400)
    with closing(Feed()) as feed:
        async with (
            plc.running(open_link(mirrored(server.settings(timeout_ms=10_000)))),
            running_agent(
                Rig(settings, plc, feed), tmp_path, plc=settings, deadline_ms=1200
            ) as cell,
        ):
            assert await cell.gate_for("good", SOUND) is Gate.PASS
            assert await cell.gate_for("bad", POROUS) is Gate.DIVERT
            passage = await plc.start_part("frozen")
            server.freeze()
            await asyncio.sleep(0.5)
            await feed.send("frozen", SOUND)
            await eventually(lambda: len(cell.finished) == 3)
            server.thaw()
            beat = plc.inputs.heartbeat
            await eventually(lambda: plc.inputs.heartbeat > beat + 3)
            assert await cell.gate_for("after", SOUND) is Gate.PASS
            assert not passage.done()
    assert [(row.verdict, row.delivery) for row in cell.records()] == [
        ("accept", "acknowledged"),
        ("reject", "acknowledged"),
        ("fault", "unconfirmed"),
        ("accept", "acknowledged"),
    ]

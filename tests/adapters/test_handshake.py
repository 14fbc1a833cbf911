"""The handshake word by word, against a PLC whose every signal the test sets."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

import pytest

from adapters.plc.handshake import Handshake
from adapters.plc.signals import LAST_COUNT, Command, FromPlc, ToPlc, VerdictCode
from adapters.plc.trace import Trace
from adapters.plc.transport import LinkError
from adapters.sim.plc import Gate
from adapters.sim.rig import simulated_rig
from agent.ports import Delivery
from agent.values.health import Status
from agent.values.verdicts import Cause, Mode, Reason, Verdict
from tests.adapters.cell import eventually
from tests.adapters.plcs import connected


class Wire:
    """Both the link and the line."""

    def __init__(self, signals):
        self.signals, self.writes, self.up = signals, [], True
        self.triggers, self.gaps = [], []
        self.trigger, self.report = self.triggers.append, self.gaps.append
        self.handshake = Handshake(
            self, recipes=lambda: {1: ["main"]}, mode=Mode.AUTOMATIC, poll_s=0.001
        )

    def choose(self, recipe):
        self.recipe = recipe

    def status(self):
        return Status(None)

    async def connect(self):
        await asyncio.sleep(0)
        if not self.up:
            raise LinkError("down")

    async def read(self, kind):
        await self.connect()
        return self.signals

    async def write(self, block):
        await self.connect()
        self.writes.append(block)

    async def close(self):
        pass

    def set(self, **signals):
        self.signals = self.signals._replace(**signals)

    def accept(self, part, within_s=5):
        return self.deliver(part, within_s)

    def deliver(self, part, within_s, *reasons):
        verdict = Verdict(part, reasons, time.monotonic() + within_s, trigger=1)
        return asyncio.create_task(self.handshake.deliver(verdict))

    async def shown(self, part):
        await eventually(lambda: self.writes[-1].valid and self.writes[-1].part_id == part.encode())
        return self.writes[-1]


@asynccontextmanager
async def wired(**signals):
    wire = Wire(FromPlc(enable=1, recipe=1, command=Command.LAST_VIEW, view=1, **signals))
    serving = asyncio.create_task(wire.handshake.serve(wire))
    await eventually(lambda: wire.writes)
    yield wire
    serving.cancel()
    with suppress(asyncio.CancelledError):
        await serving


async def test_result_data_never_changes_beside_a_raised_flag():
    async with wired() as wire:
        deliveries = [wire.accept(part) for part in "ABC"]
        for part in "ABC":
            wire.set(result_ack=(await wire.shown(part)).result)
        assert await asyncio.gather(*deliveries) == [Delivery.ACKNOWLEDGED] * 3
    for before, after in zip(wire.writes, wire.writes[1:], strict=False):
        assert before[8:13] == after[8:13] or not (before.valid or after.valid)
    assert (wire.writes[-1].ready, wire.writes[-1].valid) == (0, 0)


async def test_what_the_last_run_left_in_the_plc_is_not_taken_for_new():
    async with wired(trigger=7, boot_id=123, part_id=b"old", result_ack=1) as wire:
        delivery = wire.accept("A")
        assert (await wire.shown("A")).result != 1
        assert await delivery is Delivery.UNCONFIRMED
    assert (wire.triggers, wire.writes[0].valid) == ([], 0)
    assert wire.writes[0].boot_id not in (0, 123)


async def test_accept_is_taken_down_at_its_deadline_and_one_behind_it_is_never_sent():
    async with wired() as wire:
        first, second = wire.accept("A", within_s=0.3), wire.accept("B", within_s=0.29)
        await wire.shown("A")
        assert await second is Delivery.WITHHELD
        await eventually(lambda: not wire.writes[-1].valid)
        assert not first.done()
        assert await first is Delivery.UNCONFIRMED
    assert b"B" not in [block.part_id for block in wire.writes]


async def test_accept_that_was_taken_down_holds_up_no_other_and_may_still_be_acknowledged():
    async with wired() as wire:
        first, second = wire.accept("A", within_s=0.2), wire.accept("B", within_s=0.9)
        shown = [await wire.shown(part) for part in "AB"]
        for block, delivery in zip(shown, (first, second), strict=True):
            wire.set(result_ack=block.result)
            assert await delivery is Delivery.ACKNOWLEDGED


async def test_results_that_are_late_already_wait_for_one_that_is_not():
    async with wired() as wire:
        late = [wire.deliver(part, -1, Reason(Cause.LOG_DOWN, "locked")) for part in "ABC"]
        await wire.shown("A")
        timely = wire.accept("D")
        for part in "ADBC":
            wire.set(result_ack=(await wire.shown(part)).result)
        assert await asyncio.gather(*late, timely) == [Delivery.ACKNOWLEDGED] * 4


async def test_reconnection_does_not_replay_an_accept():
    async with wired() as wire:
        delivery = wire.accept("A")
        await wire.shown("A")
        wire.up = False
        await asyncio.sleep(0.05)
        wire.writes.clear()
        wire.up = True
        assert await delivery is Delivery.UNCONFIRMED
    assert wire.writes
    assert not any(block.valid for block in wire.writes)


async def test_triggers_wrap_and_a_missed_one_is_reported():
    async with wired() as wire:
        for number in (LAST_COUNT - 1, LAST_COUNT, 1, 2, 5):
            wire.set(trigger=number, boot_id=wire.writes[-1].boot_id, part_id=b"P%d" % number)
            await eventually(lambda number=number: wire.writes[-1].trigger_ack == number)
    assert [trigger.part_id for trigger in wire.triggers] == ["P32766", "P32767", "P1", "P2", "P5"]
    assert [gap.reason.cause for gap in wire.gaps] == [Cause.TRIGGER_MISSED]


async def test_ready_needs_a_living_plc_that_enables_the_loaded_recipe():
    async with wired() as wire:
        assert (wire.writes[-1].ready, wire.writes[-1].fault_code) == (0, Cause.PLC_SILENT)
        wire.set(heartbeat=1, recipe=2)
        await eventually(lambda: wire.writes[-1].fault_code == Cause.WRONG_RECIPE)
        wire.set(heartbeat=2, recipe=1)
        await eventually(lambda: wire.writes[-1].ready)
        wire.set(enable=0)
        await eventually(lambda: not wire.writes[-1].ready)


@pytest.mark.parametrize(
    ("change", "gate"),
    [
        ({}, Gate.PASS),
        ({"boot_id": 8}, Gate.DIVERT),
        ({"result_trigger": 2}, Gate.DIVERT),
        ({"part_id": b"B"}, Gate.DIVERT),
        ({"valid": 0}, Gate.DIVERT),
        ({"verdict": VerdictCode.REVIEW}, Gate.DIVERT),
        ({"verdict": 1}, Gate.DIVERT),
    ],
)
async def test_simulated_plc_passes_a_part_only_if_everything_matches(change, gate):
    async with simulated_rig(timeout_s=0.5) as rig, connected(rig.settings) as agent:
        block = ToPlc(heartbeat=1, boot_id=9, ready=1, recipe=1, trigger_ack=1)
        await agent.write(block)
        await eventually(lambda: rig.plc.ready)
        passage = await rig.plc.start_part("A")
        result = {"result": 1, "result_trigger": 1, "verdict": VerdictCode.ACCEPT, "part_id": b"A"}
        await agent.write(block._replace(**result | {"valid": 1} | change))
        assert (await passage).gate is gate


def test_full_disk_under_the_trace_raises_nothing():
    def write(line):
        lines.append(line)
        raise OSError(28, "No space left on device")

    lines = []
    Trace(write)(ToPlc(ready=1, recipe=2))
    assert len(lines) == 2

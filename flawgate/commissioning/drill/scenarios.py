"""What goes wrong. Each breaks the running cell, mends it, and says whether the fault took hold."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Awaitable, Callable

from adapters.plc.signals import LAST_COUNT, Command
from adapters.sim.pictures import Truth
from agent.values.verdicts import Cause
from flawgate.commissioning.drill.cell import LAX, STRICT, TIMEOUT_S, DrillCell

_OUTAGE_S = 1.6  # longer than the heartbeat's limit and any part's time
_TRIES = 5


async def _stalled(cell: DrillCell, mend: Callable[[], object]) -> bool:
    """Run parts into an outage. It took hold if the ready signal dropped."""
    await cell.traffic(_OUTAGE_S)
    dropped = not cell.plc.ready
    mend()
    return dropped


async def agent_killed(cell: DrillCell) -> bool:
    """The process dies with parts in flight, and is started again."""
    boot_id = cell.plc.inputs.boot_id
    await cell.send(Truth.SOUND)
    await cell.agent.end("KILL")
    await cell.agent.start()
    await cell.traffic(_OUTAGE_S)
    await cell.until(lambda: cell.plc.inputs.boot_id != boot_id)
    return True


async def agent_frozen(cell: DrillCell) -> bool:
    """The process stands still, and then wakes with old frames and old results."""
    await cell.send(Truth.SOUND)
    cell.agent.send("STOP")
    return await _stalled(cell, lambda: cell.agent.send("CONT"))


async def inference_hung(cell: DrillCell) -> bool:
    """The engine stops answering while the rest runs on."""
    cell.agent.send("USR1")
    return await _stalled(cell, lambda: cell.agent.send("USR2"))


async def plc_restarted(cell: DrillCell) -> bool:
    """The PLC loses its memory, and counts its triggers from 1 again."""
    await cell.send(Truth.SOUND)
    await cell.power_off()
    await asyncio.sleep(0.5)
    await cell.power_on()
    return not cell.plc.outputs.trigger


async def link_silent(cell: DrillCell) -> bool:
    """The cable passes nothing and closes nothing, and then delivers all that it held."""
    await cell.send(Truth.SOUND)
    cell.relay.open.clear()
    return await _stalled(cell, cell.relay.open.set)


async def write_delayed(cell: DrillCell) -> bool:
    """An accept lands after its part was diverted, just as a bad part with the same id waits."""
    for attempt in range(_TRIES):
        # The first write with the id sets the result, and the second raises the valid flag.
        await cell.until(lambda: cell.plc.ready)
        cell.relay.hold_back((pallet := chr(ord("V") + attempt) * 12).encode()[:8], after=1)
        await (await cell.send(Truth.SOUND, pallet)).passage
        await (await cell.send(Truth.FLAWED)).passage
        await asyncio.sleep(TIMEOUT_S)
        await cell.until(lambda: cell.plc.ready)
        cell.relay.open.clear()  # or the agent would answer for the second part first
        arriving = asyncio.create_task(cell.send(Truth.FLAWED, pallet))
        await asyncio.sleep(0.02)
        cell.relay.release.set()
        await asyncio.sleep(0.1)
        shown = cell.plc.inputs
        cell.relay.open.set()
        await arriving
        if (shown.valid, shown.part_id, shown.reason) == (1, pallet.encode(), 0):
            return True
    return False


async def acknowledgement_lost(cell: DrillCell) -> bool:
    """The PLC acts on results, and the agent never hears that it has."""
    cell.plc.acknowledges = False
    await cell.traffic(_OUTAGE_S)
    cell.plc.acknowledges = True
    return cell.plc.inputs.result != cell.plc.outputs.result_ack


async def counter_wrap(cell: DrillCell) -> bool:
    """Triggers, results and heartbeats all pass 32767."""
    await cell.agent.end("TERM")
    await asyncio.gather(*(sent.passage for sent in cell.sent))
    # A new agent numbers its results on from the last one that was acknowledged.
    cell.plc.acknowledges = False
    cell.set(trigger=LAST_COUNT - 4, heartbeat=LAST_COUNT - 4, result_ack=LAST_COUNT - 4)
    await cell.agent.start()
    await cell.until(lambda: cell.plc.ready)
    await (await cell.send(Truth.SOUND)).passage
    cell.plc.acknowledges, first = True, cell.plc.inputs.result
    while cell.plc.outputs.trigger > 100 or cell.plc.inputs.result > 100:
        await cell.traffic(0.3)
    return first > LAST_COUNT - 4


async def trigger_overrun(cell: DrillCell) -> bool:
    """The PLC fires triggers without waiting for their acknowledgements."""
    truths = Truth.SOUND, Truth.FLAWED, Truth.SOUND, Truth.FLAWED
    burst = await asyncio.gather(*(cell.trigger(truth) for truth in truths))
    await asyncio.gather(*map(cell.expose, burst, truths, strict=True))
    return not all([(await sent.passage).verdict for sent in burst])


async def recipe_changed(cell: DrillCell) -> bool:
    """A recipe that would pass a bad part comes into force between its trigger and its frame."""
    await cell.until(lambda: cell.plc.ready)
    bad = await cell.trigger(Truth.FLAWED)
    cell.set(recipe=LAX)
    await cell.until(lambda: cell.plc.inputs.recipe == LAX)
    await (await cell.expose(bad, Truth.FLAWED)).passage
    cell.set(recipe=STRICT)
    await cell.until(lambda: cell.plc.inputs.recipe == STRICT)
    return True


async def part_aborted(cell: DrillCell) -> bool:
    """The PLC gives a sound part up before its frame comes."""
    await cell.until(lambda: cell.plc.ready)
    (sound := await cell.trigger(Truth.SOUND)).may_pass = False
    await cell.plc.trigger(sound.id, 1, Command.ABORT)
    await (await cell.expose(sound, Truth.SOUND)).passage
    return True


async def database_down(cell: DrillCell) -> bool:
    """The database takes no commit, so no part may pass."""
    await asyncio.gather(*(sent.passage for sent in cell.sent))
    with contextlib.closing(sqlite3.connect(cell.database, timeout=10)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        before = len(cell.sent)
        await cell.traffic(_OUTAGE_S)
        for sent in cell.sent[before:]:
            sent.may_pass = False
            await sent.passage
        return cell.plc.inputs.fault_code == Cause.LOG_DOWN


SCENARIOS: tuple[Callable[[DrillCell], Awaitable[bool]], ...] = (
    *(agent_killed, agent_frozen, inference_hung, plc_restarted, link_silent, write_delayed),
    *(acknowledgement_lost, counter_wrap, trigger_overrun, recipe_changed, part_aborted),
    database_down,
)

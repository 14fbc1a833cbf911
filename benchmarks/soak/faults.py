"""What goes wrong. Each lasts for about a second, and then its cause is taken away."""

import asyncio
import contextlib
import os
import shutil
import signal
import sqlite3

from adapters.sim.feed import Feed


async def _a_while(cell):
    await asyncio.sleep(cell.rng.uniform(0.3, 1.6))


async def kill(cell):
    """The agent gets SIGKILL, and is started again."""
    await cell.agent.end("KILL")
    await cell.agent.start()


async def full_disk(cell):
    """The disk shrinks to what is on it."""

    async def resized(size):
        command = "mount", "--options-mode=ignore", "-o", f"remount,size={size}", disk
        mount = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.DEVNULL)
        return not await mount.wait()

    total = shutil.disk_usage(disk := cell.database.parent).total
    async with asyncio.timeout(60):
        while not await resized(shutil.disk_usage(disk).used + 2**18 * cell.rate // 250):
            pass  # it has grown meanwhile
    await _a_while(cell)
    await _a_while(cell)
    await resized(total)


async def locked_database(cell):
    """Another program holds the log's write lock."""
    with contextlib.closing(sqlite3.connect(cell.database, 10, check_same_thread=False)) as lock:
        await asyncio.to_thread(lock.execute, "BEGIN IMMEDIATE")
        await _a_while(cell)
        await _a_while(cell)


async def stepped_clock(cell):
    """The agent's wall clock jumps by up to two days, either way."""
    cell.clock_step_s[0] = cell.rng.integers(-48 * 3600, 48 * 3600)
    await _a_while(cell)


async def source_frozen(cell):
    """The panel keeps its connection, and sends nothing."""
    cell.has_panel = False
    await _a_while(cell)
    cell.has_panel = True


async def source_gone(cell):
    """The sender ends, and a new one starts."""
    cell.has_panel = False
    await asyncio.sleep(0.06)
    cell.feed.close()
    await _a_while(cell)
    cell.feed, cell.has_panel = Feed(cell.feed.settings), True


async def plc_frozen(cell):
    """The link passes nothing, and then all that it held."""
    cell.relay.open.clear()
    await _a_while(cell)
    cell.relay.open.set()


async def plc_gone(cell):
    """The PLC loses its power and its memory."""
    await cell.power_off()
    await _a_while(cell)
    await cell.power_on()


async def hung_inference(cell):
    """The engine stops answering."""
    cell.agent.send("USR1")
    await _a_while(cell)
    cell.agent.send("USR2")


async def frozen_agent(cell):
    """The whole process stands still."""
    cell.agent.send("STOP")
    await _a_while(cell)
    cell.agent.send("CONT")


async def tenfold_load(cell):
    """Each part has ten frames, and each of those four times the pixels."""
    cell.frames_a_part = 10
    await _a_while(cell)
    cell.frames_a_part = 1


async def station_killed(cell):
    """The web process gets SIGKILL."""
    for pid in cell.children():
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline") as file:  # noqa: ASYNC230, PTH123
            if "spawn_main" in file.read():
                os.kill(pid, signal.SIGKILL)
    await _a_while(cell)


SURVIVED = (
    *(full_disk, locked_database, stepped_clock, source_frozen, source_gone, plc_frozen, plc_gone),
    *(hung_inference, frozen_agent, tenfold_load, station_killed),
)

"""Run the real agent through faults at random moments, and print the account as JSON.

The first fifth of the parts is the warm-up, and has all the kills. One process runs the rest, so
that a leak can show. Each tenth of that is described by the parts between its faults. At the end it
takes turns with a new process, which tells its own ageing from a change in the machine's speed.
"""

import argparse
import asyncio
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from adapters.plc.settings import ModbusSettings
from adapters.sim.plc import Gate, SimulatedPlc
from adapters.sim.rig import free_port
from benchmarks.soak import faults
from benchmarks.soak.account import WARM_UP, account, latencies
from benchmarks.soak.cell import SoakCell
from flawgate.app.assembly.links import open_memory
from flawgate.commissioning.drill.cell import TIMEOUT_S

SETTLING_S, IN_TURNS = 2.0, 0.05
OWN_DISK = 'mount -t tmpfs -o size="$1"m disk "$2"; shift 2; exec "$@"'


def plan(options, rng):
    """Give each fault with the part at which it strikes."""
    others = itertools.islice(itertools.cycle(faults.SURVIVED), options.faults - options.kills)
    warm = WARM_UP * options.parts
    places = (rng.permutation(options.faults - options.kills) + rng.random()) / options.faults
    stretch = 0.97 * options.parts * options.faults / (options.faults - options.kills)
    timed = [*zip(places * stretch, others, strict=True)]
    timed += [(at, faults.kill) for at in rng.uniform(0, 0.6 * warm, options.kills)]
    return sorted(timed, key=lambda pair: pair[0])


def new_cell(folder, options):
    """Build a cell with a PLC of its own."""
    settings = ModbusSettings(type="modbus", host="127.0.0.1", port=free_port())
    parts = settings, open_memory(settings), SimulatedPlc(timeout_s=TIMEOUT_S)
    return SoakCell(folder, *parts, rate=options.rate, seed=options.seed)


async def take_turns(aged, options):
    """Give the aged agent and a new one a second of parts in turn, so both meet one machine."""
    (folder := aged.database.with_name("new")).mkdir()
    async with (new := new_cell(folder, options)).running():
        await new.until(lambda: new.plc.ready)
        cells, first = {"aged": aged, "new": new}, len(aged.sent)
        for turn in range(2 + int(IN_TURNS * options.parts / options.rate)):
            for cell in cells.values():
                cell.is_calm = turn > 0
                await cell.convey(range(options.rate))
                await asyncio.sleep(0.05)
        await asyncio.gather(
            *(sent.passage for cell in cells.values() for sent in cell.sent[-options.rate :])
        )
    return {"aged": latencies(aged, aged.sent[first:]), "new": latencies(new, new.sent)}


async def recover(cell):
    """Wait, with no help, until good parts pass again."""
    first = len(cell.sent)

    def passed():
        done = (one.passage for one in cell.sent[first:] if one.passage.done())
        return sum(one.result().gate is Gate.PASS for one in done) >= 10

    async with asyncio.timeout(120):
        await cell.until(lambda: cell.plc.ready and passed())


async def soak(cell, options):
    """Give the faults that struck, samples of the agent's usage by part, and the turns' figures."""
    struck, samples, ended = Counter(), [], asyncio.Event()

    async def calm_until(part):
        await recover(cell)
        settled_at = asyncio.get_running_loop().time() + SETTLING_S
        while len(cell.sent) < part:
            await asyncio.sleep(0.1)
            if cell.is_calm:
                samples.append((len(cell.sent), *cell.usage()))
            cell.is_calm = asyncio.get_running_loop().time() > settled_at
        cell.is_calm = False

    async with cell.running(), asyncio.TaskGroup() as tasks:
        await cell.until(lambda: cell.plc.ready)
        conveyor = tasks.create_task(cell.convey(iter(ended.is_set, True)))
        for part, fault in plan(options, cell.rng):
            await calm_until(part)
            cell.calm -= {one.id for one in cell.sent[-cell.rate // 4 :]}  # they are in flight
            await asyncio.to_thread(cell.remember_rows)
            await asyncio.sleep(cell.rng.uniform(0, 0.02))
            print(f"part {len(cell.sent)}: {fault.__name__}", file=sys.stderr)
            await fault(cell)
            struck[fault.__name__] += 1
        await calm_until(options.parts)
        ended.set()
        await conveyor
        await asyncio.gather(*(sent.passage for sent in cell.sent))
        in_turns = await take_turns(cell, options)
        await cell.agent.end("TERM")
    return struck, np.reshape(samples, (-1, 4)), in_turns


def main():
    """Get a disk that may be filled, in a mount namespace, and run there."""
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {
        "parts": 200_000,
        "faults": 220,
        "kills": 22,
        "rate": 100,
        "seed": 0,
        "disk-mb": 2000,
    }
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    if not (options := parser.parse_args()).folder:
        with tempfile.TemporaryDirectory() as folder:
            os.mkdir(disk := f"{folder}/data")  # noqa: PTH102
            own = sys.executable, "-m", "benchmarks.soak", *sys.argv[1:], "--folder", folder
            mount = "unshare", "--map-root-user", "--mount", "sh", "-ec", OWN_DISK, "soak"
            if status := subprocess.call([*mount, str(options.disk_mb), disk, *own]):
                print(Path(folder, "agent.log").read_text()[-3000:], file=sys.stderr)
            sys.exit(status)
    cell = new_cell(options.folder, options)
    print(json.dumps(account(cell, options.parts, *asyncio.run(soak(cell, options))), indent=2))


if __name__ == "__main__":
    main()

"""Run the real agent through faults at random moments, and print the account as JSON.

The first fifth of the parts is the warm-up, and has all the kills. One process runs the rest, so
that a leak can show. Each tenth of that is described by the parts between its faults. `probe_us`
is the processor time of a fixed sum, which shows whether the machine itself kept its speed.
"""

import argparse
import asyncio
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from adapters.cli.assembly.links import open_memory
from adapters.drill.cell import TIMEOUT_S
from adapters.plc.settings import ModbusSettings
from adapters.sim.plc import Gate, SimulatedPlc
from adapters.sim.rig import free_port
from adapters.store.audit import Audit
from adapters.store.database import read_log
from benchmarks.soak import faults
from benchmarks.soak.cell import SoakCell

WARM_UP, SETTLING_S = 0.2, 2.0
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


def probe_us():
    """Time a piece of work that never changes."""
    began = time.thread_time()
    sum(n * n for n in range(2000))
    return 1e6 * (time.thread_time() - began)


async def recover(cell):
    """Wait, with no help, until good parts pass again."""
    first = len(cell.sent)

    def passed():
        done = (one.passage for one in cell.sent[first:] if one.passage.done())
        return sum(one.result().gate is Gate.PASS for one in done) >= 10

    async with asyncio.timeout(120):
        await cell.until(lambda: cell.plc.ready and passed())


async def soak(cell, options):
    """Give the faults that struck, and samples of the agent's usage by part."""
    struck, samples = Counter(), []

    async def calm_until(part):
        await recover(cell)
        settled_at = asyncio.get_running_loop().time() + SETTLING_S
        while len(cell.sent) < part:
            await asyncio.sleep(0.1)
            if cell.is_calm:
                samples.append((len(cell.sent), *cell.usage(), probe_us()))
            cell.is_calm = asyncio.get_running_loop().time() > settled_at
        cell.is_calm = False

    async with cell.running(), asyncio.TaskGroup() as tasks:
        await cell.until(lambda: cell.plc.ready)
        conveyor = tasks.create_task(cell.convey())
        for part, fault in plan(options, cell.rng):
            await calm_until(part)
            cell.calm -= {one.id for one in cell.sent[-cell.rate // 4 :]}  # they are in flight
            await asyncio.to_thread(cell.remember_rows)
            await asyncio.sleep(cell.rng.uniform(0, 0.02))
            print(f"part {len(cell.sent)}: {fault.__name__}", file=sys.stderr)
            await fault(cell)
            struck[fault.__name__] += 1
        await calm_until(options.parts)
        conveyor.cancel()
        await asyncio.gather(*(sent.passage for sent in cell.sent))
        await cell.agent.end("TERM")
    return struck, np.reshape(samples, (-1, 5))


def tenth(cell, samples, first):
    """Describe the calm parts of a tenth of the run after its warm-up."""
    start, end = (
        round(len(cell.sent) * (WARM_UP + (1 - WARM_UP) * n / 10)) for n in (first, first + 1)
    )
    times = [s.passage.result().latency_ms for s in cell.sent[start:end] if s.id in cell.calm]
    usage = samples[(start <= samples[:, 0]) & (samples[:, 0] < end), 1:]
    if not (times and len(usage)):
        return None
    figures = *np.median(usage, axis=0), *np.percentile(times, [50, 99])
    names = "resident_mb", "open_files", "threads", "probe_us", "p50_ms", "p99_ms"
    return {"parts": len(times)} | dict(zip(names, np.round(figures, 1).tolist(), strict=True))


def account(cell, struck, samples):
    """Hold the gate, the PLC's triggers and the log against each other."""
    rows = cell.query("SELECT part_id, verdict FROM verdicts WHERE part_id IS NOT NULL")
    accepted = {part for part, verdict in rows if verdict == "accept"}
    answers = Counter(
        part for (part,) in cell.query("SELECT part_id FROM inspections WHERE plc_trigger")
    )
    passed = [sent for sent in cell.sent if sent.passage.result().gate is Gate.PASS]
    with read_log(cell.database.parent) as engine, engine.connect() as connection:
        problems = list(Audit(connection, cell.database.parent).problems())
    [(abandoned,)] = cell.query("SELECT count(*) FROM reasons WHERE message LIKE '%abruptly%'")
    said = cell.database.parents[1].joinpath("agent.log").read_text(errors="replace")
    days = cell.query("SELECT julianday(decided_at) FROM inspections ORDER BY rowid")
    steps = int(np.count_nonzero(abs(np.diff(np.ravel(days))) > 1 / 1440))
    return {
        "parts": len(cell.sent),
        "faults": dict(struck),
        "passed": len(passed),
        "wrong_accepts": sum(not (sent.may_pass and sent.id in accepted) for sent in passed),
        "triggers_acknowledged": len(cell.acknowledged),
        "of_those_with_one_verdict": sum(answers[part] == 1 for part in cell.acknowledged),
        "answered_twice": sum(count > 1 for count in answers.values()),
        "closed_after_a_crash": abandoned,
        "clock_steps_in_the_log": steps,
        "met_a_full_disk": "disk is full" in said or "No space left" in said,
        "rows_lost": len(cell.rows - {one for (one,) in cell.query("SELECT digest FROM chain")}),
        "log_bytes_a_part": cell.database.stat().st_size // len(cell.sent),
        "audit_problems": problems[:5],
        "tenths": [tenth(cell, samples, number) for number in range(10)],
    }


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
    settings = ModbusSettings(type="modbus", host="127.0.0.1", port=free_port())
    parts = settings, open_memory(settings), SimulatedPlc(timeout_s=TIMEOUT_S)
    cell = SoakCell(options.folder, *parts, rate=options.rate, seed=options.seed)
    print(json.dumps(account(cell, *asyncio.run(soak(cell, options))), indent=2))


if __name__ == "__main__":
    main()

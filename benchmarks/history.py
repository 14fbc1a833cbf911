"""Time the station's history through HTTP, on a log of a million parts.

A fifth of them are not accepted, and have up to three indications. Half of the reviews are decided.
"""

import argparse
import json
import random
import sqlite3
import statistics
import subprocess
import tempfile
import time
import urllib.request
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from adapters.sim.rig import free_port
from adapters.store.database import default_path, open_log
from benchmarks.line import PROGRAM

START = datetime(2027, 1, 1, tzinfo=UTC)
CLASSES = "porosity", "crack", "slag_inclusion", "lack_of_fusion"
CELL = """polarity = "voids-bright"
model = "weld"
source = {{type = "folder", path = ".", watch = true}}
web.port = {port}
"""
FILTERS = [
    "",
    "verdict=fault",
    "serial=S0543210",
    "serial=S054",
    "since=2027-01-20T06:00&until=2027-01-20T14:00",
    "class=crack",
    "recipe=type0",
    "class=crack&recipe=type3&verdict=accept&until=2027-02-20",
]


def rows_of(number, parts, rng):
    """Give one part's rows. The recipe changes five times."""
    own, at = rng.randbytes(16).hex(), f"{START + timedelta(seconds=5 * number):%F %T.%f}"
    [verdict] = rng.choices(["accept", "reject", "review", "fault"], [80, 12, 6, 2])
    keys = {"inspection_id": own, "number": 1}
    yield "chain", {"digest": own, "number": number + 1, "kind": "inspections", "entry_id": own}
    yield (
        "inspections",
        {
            "id": own,
            "decided_at": at,
            "cell": "cell",
            "mode": "automatic",
            "part_id": f"S{number:07}",
            "decision": verdict,
            "plc_trigger": 1,
            "fingerprint": f"f{6 * number // parts}",
        },
    )
    yield (
        "frames",
        keys | {"view": "main", "sequence": number, "page": 0, "width": 640, "height": 640},
    )
    yield "events", {"id": own, "at": at, "inspection_id": own, "kind": "acknowledged"}
    if verdict == "accept":
        return
    yield (
        "reasons",
        keys
        | {"outcome": verdict, "cause": "too_large", "message": "why", "rule": rng.choice(CLASSES)},
    )
    for flaw in range(rng.randint(1, 3)):
        x, y = rng.uniform(0, 600), rng.gauss(320, 40)
        box = {"x1": x, "y1": y, "x2": x + 9, "y2": y + 9, "number": flaw + 1}
        yield (
            "indications",
            keys | box | {"view": "main", "page": 0, "class": rng.choice(CLASSES), "score": 0.9},
        )
    if verdict == "review" and number % 2:
        yield (
            "decisions",
            {
                "id": own,
                "at": at,
                "inspection_id": own,
                "author": "a",
                "disposition": "reject",
                "comment": "",
                "marks": "[]",
            },
        )


def fill(data_dir, parts):
    """Write the rows directly, since a million durable commits would take hours."""
    data_dir.mkdir()
    rng = random.Random(0)
    with open_log(data_dir):
        pass
    with closing(sqlite3.connect(default_path(data_dir))) as database, database:
        database.execute("PRAGMA cache_size = -2000000")
        setups = [(f"f{n}", json.dumps({"recipe": {"name": f"type{n}"}})) for n in range(6)]
        database.executemany("INSERT INTO fingerprints VALUES (?, ?)", setups)
        for number in range(parts):
            for table, row in rows_of(number, parts, rng):
                names, marks = ",".join(row), ",".join("?" * len(row))
                database.execute(
                    f"INSERT INTO {table} ({names}) VALUES ({marks})", (*row.values(),)
                )


@contextmanager
def serving(folder):
    """Run a cell, and give a function that times a request."""
    (folder / "cell.toml").write_text(CELL.format(port=(port := free_port())))

    def ms(path):
        began_at = time.perf_counter()
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/{path}") as response:
            response.read()
        return 1000 * (time.perf_counter() - began_at)

    with subprocess.Popen([PROGRAM, "run", folder / "cell.toml"], stderr=subprocess.PIPE) as cell:
        try:
            next(line for line in cell.stderr if b"the station is at" in line)
            yield ms
        finally:
            cell.terminate()
            cell.communicate()


def main():
    """Print a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as name:
        fill((folder := Path(name)) / "data", parser.parse_args().parts)
        with serving(folder) as ms:
            print(f"first answer after a start with no catalogue: {ms('queue') / 1000:.1f} s")
        with serving(folder) as ms:
            print(f"and with one: {ms('queue') / 1000:.1f} s\nmedian    most  ms")
            asked = [f"{route}?{one}" for route in ("parts", "trends") for one in FILTERS]
            for path in ("queue", "choices", "parts?before=1000", *asked):
                times = [ms(path) for _ in range(9)]
                print(f"{statistics.median(times):6.0f}  {max(times):6.0f}  {path}")


if __name__ == "__main__":
    main()

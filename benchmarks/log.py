"""Time a commit to a new log and to one of a million parts, in turns.

Both lie in the temporary folder, so point TMPDIR at the disk that is to be measured.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from adapters.store.database import open_log
from adapters.store.log import SqlLog
from agent.values.events import Event, EventKind
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import FrameResult, Mode, Verdict

AT_ONCE, TURNS, TURN = 5000, 30, 100


def entries(first, parts):
    """Give the verdict and the acknowledgement of each of some sound parts."""
    for number in range(first, first + parts):
        frames = (FrameResult("main", number, None),)
        yield (verdict := Verdict(f"S{number:08}", (), 0, frames, trigger=1))
        yield Event(EventKind.ACKNOWLEDGED, verdict.id)


def filled_log(stack, parts):
    """Open a log that holds so many parts."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    engine = stack.enter_context(open_log(folder))
    log = SqlLog(engine, folder, cell="cell", mode=Mode.AUTOMATIC, fingerprint=Fingerprint("{}"))
    for first in range(0, parts, AT_ONCE):
        log.append(list(entries(first, min(AT_ONCE, parts - first))))
    return log


def main():
    """Print each log's median and p99."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=1_000_000)
    times_ms = {0: [], parser.parse_args().parts: []}
    with ExitStack() as stack:
        logs = {parts: filled_log(stack, parts) for parts in times_ms}
        for turn in range(TURNS):
            for parts, log in logs.items():
                for entry in entries(parts + turn * TURN, TURN):
                    start = time.perf_counter()
                    log.append([entry])
                    times_ms[parts].append(1000 * (time.perf_counter() - start))
    for parts, own in times_ms.items():
        median, p99 = np.percentile(own, [50, 99])
        print(f"after {parts:,} parts: median {median:.2f} ms, p99 {p99:.2f} ms")


if __name__ == "__main__":
    main()

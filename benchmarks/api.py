"""The Python API beside the bare stages and beside the command, in turns."""

import statistics
import tempfile
import time
from pathlib import Path

import flawgate
from benchmarks.engine import frames_of
from benchmarks.line import files_a_second, write_files
from benchmarks.simulated import open_program, verdict_of

ROUNDS = 3


def ms_each(judge, images):
    """Time one pass over some images."""
    start = time.perf_counter()
    count = len(list(judge(images)))
    return 1000 * (time.perf_counter() - start) / count


def trials(inspector, program, arrays, folder):
    """Name each way of judging the same frames."""
    return {
        "the stages alone": lambda: ms_each(lambda s: (verdict_of(f, program) for f in s), arrays),
        "inspect, arrays": lambda: ms_each(lambda s: map(inspector.inspect, s), arrays),
        "inspect_many, arrays": lambda: ms_each(inspector.inspect_many, arrays),
        "inspect_many, files": lambda: ms_each(inspector.inspect_many, folder),
        "the command, files": lambda: 1000 / files_a_second(folder),
    }


def main():
    """Print the median milliseconds a frame."""
    program = open_program("weld")
    for side, count in [(256, 800), (640, 400), (3072, 16)]:
        with tempfile.TemporaryDirectory() as folder, flawgate.Inspector() as inspector:
            arrays = (frames := frames_of(side)) * (count // len(frames))
            ways = trials(inspector, program, arrays, write_files(Path(folder, "a"), arrays, "tif"))
            rounds = [[way() for way in ways.values()] for _ in range(1 + ROUNDS)][1:]
        for name, times in zip(ways, zip(*rounds, strict=True), strict=True):
            print(f"{side:4}  {name:22} {statistics.median(times):7.2f}", flush=True)


if __name__ == "__main__":
    main()

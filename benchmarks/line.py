"""Time the installed commands from outside: `inspect` on files, and `demo` for the whole line."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from benchmarks.engine import frames_of

PROGRAM = Path(sys.executable).with_name("flawgate")


def timed(*arguments):
    """Run the program, and return its seconds and its output."""
    start = time.perf_counter()
    result = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True)
    if result.returncode > 1:
        raise SystemExit(result.stderr)
    return time.perf_counter() - start, result.stdout


def write_files(folder, frames, suffix):
    """Number the frames into a new folder. A TIFF is left uncompressed, as panels write it."""
    folder.mkdir()
    how = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if suffix == "tif" else []
    for number, pixels in enumerate(frames):
        cv2.imwrite(folder / f"{number}.{suffix}", pixels, how)
    os.sync()  # or the kernel would write them out during the timing
    return folder


def files_a_second(folder):
    """Time `inspect` on a folder, less the time that it takes to start and judge one file."""
    first, *others = sorted(folder.iterdir())
    return len(others) / (timed("inspect", folder)[0] - timed("inspect", first)[0])


def main():
    """Print a table."""
    print(f"--help: {min(timed('--help')[0] for _ in range(3)):.2f} s")
    print("side  first verdict s  inspect, files/s  trigger to gate ms, p50 and p99")
    for side, count in [(640, 400), (3072, 40)]:
        with tempfile.TemporaryDirectory() as folder:
            frames = frames_of(side)
            images = write_files(Path(folder, "images"), frames * (count // len(frames)), "tif")
            first = min(timed("inspect", images / "0.tif")[0] for _ in range(3))
            rate = files_a_second(images)
            summary = json.loads(
                timed("demo", "--images", images, "--data-dir", folder, "--json")[1]
            )
            gate = summary["latency_ms"]["trigger_to_gate"]
            print(f"{side:4}  {first:15.2f}  {rate:16.0f}  {gate['p50']:18.0f} {gate['p99']:5.0f}")


if __name__ == "__main__":
    main()

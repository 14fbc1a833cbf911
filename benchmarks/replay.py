"""Replay's rate beside the engine's, its memory as recordings grow, and what recording costs."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import cv2

from benchmarks.engine import frames_of, open_detector
from benchmarks.line import PROGRAM, timed
from detector.choices import Device
from detector.runtime.timing import frames_per_second

_PLAIN = cv2.IMWRITE_TIFF_COMPRESSION, 1


def replayed(path):
    """Give a replay's frames a second, and its peak memory in MB."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # Through GNU time, since a direct child would inherit the peak of this process.
    command = f'/usr/bin/time -f %M -o "{path}.rss" "{PROGRAM}" replay "{path}" --json'
    report = json.loads(subprocess.run(command, shell=True, **pipes).stdout)
    return report["frames"] / report["seconds"], int(Path(f"{path}.rss").read_text()) / 1000


def main():
    """Print a table."""
    detector = open_detector(Device.CPU)
    print("side  parts  engine/s  replay/s  share   MB  trigger to gate ms: recording, and not")
    for side, counts in [(640, (400, 4000)), (3072, (15, 150))]:
        frames = frames_of(side)
        detector.warm_up((side, side))
        for count in counts:
            with tempfile.TemporaryDirectory() as folder:
                (images := Path(folder, "images")).mkdir()
                for number in range(count):
                    if number < len(frames):
                        cv2.imwrite(images / f"{number}.tif", frames[number], _PLAIN)
                    else:
                        os.link(images / f"{number % len(frames)}.tif", images / f"{number}.tif")
                demo, path = ("demo", "--images", images, "--json"), f"{folder}/r.mcap"
                demo += "--data-dir", folder, "--pause-ms", str(side**2 / 80_000)
                runs = timed(*demo, "--record", path), timed(*demo)
                gates = [json.loads(out)["latency_ms"]["trigger_to_gate"] for _, out in runs]
                os.sync()
                rate, memory_mb = replayed(path)
                engine = frames_per_second(detector, frames, 3, detector.depth((side, side)))
            waits = ", ".join(f"p50 {gate['p50']:.0f} p99 {gate['p99']:.0f}" for gate in gates)
            row = f"{engine:8.1f}  {rate:8.1f}  {rate / engine:5.0%}  {memory_mb:3.0f}  {waits}"
            print(f"{side:4}  {count:5}  {row}", flush=True)


if __name__ == "__main__":
    main()

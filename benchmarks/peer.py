"""Frame to indications at 640x640 on the CPU, timed in turn with Ultralytics YOLO26n."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cv2

from benchmarks.engine import frames_of, open_detector, times_ms
from detector.choices import Device

ROUNDS, SECONDS = 7, 2


def main():
    """Print both medians and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="the Python of an environment with ultralytics")
    python = parser.parse_args().python.absolute()
    frames, detector = frames_of(640), open_detector(Device.CPU)
    detector.warm_up((640, 640))
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder, start_peer(python, Path(folder), frames) as peer:
        while "YOLO26n, OpenVINO INT8" not in (name := peer.stdout.readline()):
            if not name:
                raise SystemExit("the peer did not start")
        for _ in range(ROUNDS):
            print(SECONDS, file=peer.stdin, flush=True)
            theirs.append(statistics.median(json.loads(peer.stdout.readline())))
            time.sleep(0.2)  # lets the other side's threads stop spinning
            ours.append(statistics.median(times_ms(detector.detect, frames, SECONDS)))
            time.sleep(0.2)
    ratios = sorted(one / other for one, other in zip(theirs, ours, strict=True))
    print(f"{statistics.median(theirs):6.2f} ms  {name.strip()}")
    print(f"{statistics.median(ours):6.2f} ms  Flawgate, OpenVINO {detector.engine.precision}")
    print(f"{statistics.median(ratios):6.2f} x   rounds from {ratios[0]:.2f} to {ratios[-1]:.2f}")


def start_peer(python, folder, frames):
    """Start the peer in an empty network namespace, since it calls out by default."""
    (folder / "images").mkdir()
    for number, pixels in enumerate(frames):
        cv2.imwrite(folder / f"images/{number}.png", (pixels >> 8).astype("uint8"))
    quiet = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(folder)}
    worker = Path(__file__).with_name("peer_worker.py")
    return subprocess.Popen(
        ["unshare", "--map-root-user", "--net", python, "-I", worker],
        cwd=folder,
        env=os.environ | quiet | {"HOME": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


if __name__ == "__main__":
    main()

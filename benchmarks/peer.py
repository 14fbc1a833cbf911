"""Flawgate and Ultralytics YOLO26n, timed in turn. With no trial named, all that need no GPU."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from benchmarks.engine import frames_of, open_detector
from benchmarks.line import PROGRAM, files_a_second, timed, write_files
from detector.choices import Device
from detector.runtime.timing import frames_per_second, median_ms
from detector.synthesis.simulator import WeldSimulator

ROUNDS, SECONDS = 5, 1.5
PAPERS = {
    "yolov5s": "yolov5s",
    "x-yolov5s": "yolov5s",
    "yolov10n": "yolov10n",
    "afd-yolov10": "yolov10n",
}
"""Ultralytics builds `yolov5su` from the file that it calls `yolov5s`."""


class Peer:
    """Runs in an empty network namespace, since it calls out by default."""

    def __init__(self, python, folder):
        self.folder = folder
        self.command = ["unshare", "--map-root-user", "--net", python.absolute(), "-I"]
        quiet = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(folder)}
        self.options = {"cwd": folder, "env": os.environ | quiet | {"HOME": str(folder)}}

    @contextmanager
    def started(self):
        """Give a function that calls those of `peer_worker`."""

        def call(*words):
            print(json.dumps(words), file=worker.stdin, flush=True)
            if not (answer := worker.stdout.readline()):
                raise SystemExit(log_path.read_text()[-2000:])
            return json.loads(answer)

        command = [*self.command, Path(__file__).with_name("peer_worker.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            (log_path := self.folder / "log").open("w") as log,
            subprocess.Popen(command, stderr=log, **pipes, **self.options) as worker,
        ):
            yield call

    def images(self, side):
        """Give it our frames in the eight bits that it takes."""
        if not (folder := self.folder / str(side)).exists():
            write_files(folder, in_8_bits(frames_of(side)), "png")
        return str(folder)


def in_8_bits(frames):
    """Keep the high bytes."""
    return [(pixels >> 8).astype(np.uint8) for pixels in frames]


def contest(title, unit, theirs, ours, rounds=ROUNDS):
    """Let the two take turns, and print the medians and our lead. Return our median."""
    figures = []
    for side in [theirs, ours] * rounds:
        figures.append(side())
        time.sleep(0.2)  # lets its threads stop spinning
    their, our = np.reshape(figures, (-1, 2)).T
    low, lead, high = np.percentile(our / their if "/s" in unit else their / our, [0, 50, 100])
    print(
        f"{title:48} {np.median(their):8.2f} {np.median(our):8.2f} {unit:9}"
        f"{lead:5.2f} ({low:.2f} to {high:.2f})",
        flush=True,
    )
    return np.median(our)


def latency_of(detector, side):
    """Make a function that times single frames in memory."""
    frames = frames_of(side)
    detector.detect(frames[0])
    return lambda: median_ms(detector.detect, frames, SECONDS)


def latency(peer, call):
    """One frame at a time, in memory, to its indications and to its verdict."""
    from benchmarks.simulated import open_program, verdict_of

    def theirs():
        return call("predict_ms", "yolo26n", 640, "int8", peer.images(640), SECONDS)

    def ours():
        return median_ms(lambda f: verdict_of(f, program), frames, SECONDS)

    program, frames = open_program("weld"), frames_of(640)
    contest("640, frame to indications", "ms", theirs, latency_of(open_detector(Device.CPU), 640))
    contest("640, frame to verdict", "ms", theirs, ours)


def files(peer, call):
    """A folder through `inspect`."""
    deep, shallow = frames_of(640), in_8_bits(frames_of(640))
    for suffix, frames in [("tif", deep), ("png", shallow), ("jpg", shallow)]:
        theirs = write_files(peer.folder / f"their-{suffix}", shallow * 15, suffix)
        ours = write_files(
            peer.folder / f"our-{suffix}", frames * (200 if suffix == "tif" else 100), suffix
        )
        contest(
            f"640, {suffix} files of {8 * frames[0].itemsize} bits to verdicts",
            "files/s",
            lambda folder=theirs: call("files_a_second", str(folder), peer.images(640)),
            lambda folder=ours: files_a_second(folder),
        )


def large(peer, call):
    """Large frames to their verdicts, against the fastest of the peer's four ways."""
    from benchmarks.simulated import open_program, verdict_of

    program = open_program("weld")
    for side in (2048, 3072):
        images, frames = peer.images(side), frames_of(side)
        ways = {
            "SAHI": ("sahi_ms", images, peer.images(640)),
            "tiles": ("tiled_ms", images, peer.images(640)),
            "whole in INT8": ("predict_ms", "yolo26n", side, "int8", images),
            "whole in 16 bits": ("predict_ms", "yolo26n", side, "bf16", images),
        }
        tried = {name: round(call(*way, SECONDS)) for name, way in ways.items()}
        best = min(tried, key=tried.get)
        ours_ms = contest(
            f"{side}, frame to verdict, against {best}",
            "ms",
            lambda way=ways[best]: call(*way, SECONDS),
            lambda frames=frames: median_ms(lambda f: verdict_of(f, program), frames, SECONDS),
        )
        print(f"  {1e6 * ours_ms / side**2:.2f} ns a pixel. The peer's ms: {tried}")


def line(peer, call):
    """The whole line with parts of ten frames, against the bare rate of `predict`."""

    def theirs():
        return 1000 / call("predict_ms", "yolo26n", 640, "int8", peer.images(640), SECONDS)

    def ours(one_in):
        runs.append(json.loads(timed("bench", "--json", "--flawed-one-in", str(one_in))[1]))
        return runs[-1]["line"]["frames_per_s"]

    for one_in in (10, 3):
        runs, title = [], f"640, ZeroMQ to SQL and PLC, 1 part in {one_in} flawed"
        contest(title, "frames/s", theirs, lambda n=one_in: ours(n), rounds=3)
        for run in runs:
            print(f"  engine {run['stages_ms']['detect']} ms, {run['line']}")


def cold(peer, call):
    """A new process and one file; and the memory that large frames take."""
    path = call("export", "yolo26n", 640, "int8", images := peer.images(640))
    script = f"import ultralytics; ultralytics.YOLO({path!r}, 'detect').predict('{images}/0.png')"

    def theirs():
        start = time.perf_counter()
        subprocess.run(
            [*peer.command, "-c", script], capture_output=True, check=True, **peer.options
        )
        return time.perf_counter() - start

    contest(
        "640, first result of a process",
        "s",
        theirs,
        lambda: timed("inspect", f"{images}/0.png")[0],
    )
    folder = write_files(peer.folder / "large", frames_of(3072) * 15, "tif")
    command = [sys.executable, "-X", "importtime", PROGRAM, "inspect", "--device", "cpu", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as ours:
        peak_kb, imports_torch = 0, False
        for message in ours.stderr:
            imports_torch |= message.split()[-1] == b"torch"
            status = Path(f"/proc/{ours.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak_kb = int(status[0]) if status else peak_kb
    print(f"  3072: at most {peak_kb * 1024 / 1e6:.0f} MB resident; imports torch: {imports_torch}")


def training(peer, call):
    """The same labelled folder of 256x256 images, in batches of 16."""
    rng, folder = np.random.default_rng(0), peer.folder / "labelled"
    folder.mkdir()
    for number in range(320):
        example = WeldSimulator().part(rng, (256, 256), flawed=True, bits=8)
        cv2.imwrite(folder / f"{number}.png", example.pixels)
        boxes = (flaw.xyxy.clip(0, 256).reshape(2, 2) / 256 for flaw in example.flaws)
        rows = [[0, *box.mean(axis=0), *np.ptp(box, axis=0)] for box in boxes]
        np.savetxt(folder / f"{number}.txt", rows, "%g")

    def ours(*options):
        out = Path(tempfile.mkdtemp(dir=peer.folder), "m.flawgate")
        how = "--minutes", "0.3", "--hold-out", "0", "--device", "cpu", "--json"
        return (
            json.loads(timed("train", folder, "--out", out, *how, *options)[1])["training"][
                "images"
            ]
            / 18
        )

    def theirs():
        return call("trained_a_second", str(folder), 256, 16)

    contest("256, training from scratch", "images/s", theirs, lambda: ours("--from", "scratch"), 1)
    contest("256, training from the bundled model", "images/s", theirs, ours, 1)


def papers(peer, call):
    """The papers' networks with random weights, on one 640x640 window, at equal precision."""
    from detector.models.architecture import Architecture
    from detector.models.card import Card
    from detector.models.convert import build, to_model

    for arch, network in PAPERS.items():
        architecture = Architecture.named(arch)
        layout = "yolov5" if architecture.family == "yolov5s" else "end-to-end"
        card = Card(
            classes=tuple("abcde"), layout=layout, architecture=architecture, window=(640, 640)
        )
        to_model(build(architecture, 5), card, arch).save(path := peer.folder / f"{arch}.flawgate")
        detector = open_detector(Device.CPU, str(path))
        way = "predict_ms", network, 640, detector.engine.precision, peer.images(640), SECONDS
        title = f"640, {arch} against {network}, {detector.engine.precision}"
        contest(title, "ms", lambda way=way: call(*way), latency_of(detector, 640), 3)


def gpu(peer, call):
    """Both in half precision, the peer at its best batch."""
    detector, frames = open_detector(Device.CUDA), frames_of(640)
    detector.warm_up((640, 640))
    contest(
        "640, on the GPU",
        "frames/s",
        lambda: call("gpu_frames_a_second", peer.images(640), SECONDS),
        lambda: frames_per_second(detector, frames, SECONDS, 2),
        rounds=3,
    )


def main():
    """Print the trials' figures."""
    trials = {
        one.__name__: one for one in (latency, files, large, line, cold, training, papers, gpu)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="the Python of an environment with ultralytics")
    parser.add_argument("trials", nargs="*", help=", ".join(trials), default=list(trials)[:-1])
    options = parser.parse_args()
    if unknown := set(options.trials) - set(trials):
        parser.error(f"there is no trial {min(unknown)}")
    print(f"{'':48} {'peer':>8} {'Flawgate':>8} {'':9} lead, and its range over the rounds")
    for name in options.trials:
        with (
            tempfile.TemporaryDirectory() as folder,
            (peer := Peer(options.python, Path(folder))).started() as call,
        ):
            trials[name](peer, call)


if __name__ == "__main__":
    main()

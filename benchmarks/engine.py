"""Time from a 16-bit frame in memory to its indications. Needs only `detector`'s libraries."""

import argparse
import statistics
import time

import numpy as np

from detector.choices import Device
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.select import open_engine
from detector.synthesis.simulator import WeldSimulator


def frames_of(side, count=8):
    """Simulate flawed welds, so that there are indications to decode."""
    rng = np.random.default_rng(side)
    return [WeldSimulator().part(rng, (side, side), flawed=True).pixels for _ in range(count)]


def times_ms(run, frames, seconds):
    """Call `run` on each frame in turn, and return how long each call took."""
    times, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        run(frames[len(times) % len(frames)])
        times.append(1000 * (time.perf_counter() - start))
    return times


def frames_per_second(detector, frames, seconds, slots):
    """Keep `slots` full batches in flight."""
    batch = frames[: detector.batch_limit(frames[0].shape)]
    for _ in range(slots - 1):
        detector.submit(batch)

    def step(_):
        detector.submit(batch)
        detector.collect()

    times = times_ms(step, frames, seconds)
    for _ in range(slots - 1):
        detector.collect()
    return 1000 * len(batch) / statistics.mean(times)


def open_detector(device, model="weld"):
    """Load a model with default settings."""
    model = Model.load(model)
    return Detector(open_engine(model, device), model.card, floor=model.card.review_score)


def main():
    """Print a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=Device, default=Device.AUTO)
    parser.add_argument("--model", default="weld")
    parser.add_argument("--sides", type=int, nargs="+", default=[640, 2048, 3072])
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    detector = open_detector(options.device, options.model)
    print(detector.engine.name, detector.engine.precision, detector.engine.hardware)
    print("side  median ms  p99 ms  frames/s, one slot  frames/s, two slots")
    for side in options.sides:
        frames = frames_of(side, 8 if side < 2000 else 2)
        detector.warm_up((side, side))
        median, p99 = np.percentile(times_ms(detector.detect, frames, options.seconds), [50, 99])
        one, two = (frames_per_second(detector, frames, options.seconds, n) for n in (1, 2))
        print(f"{side:4}  {median:9.2f}  {p99:6.2f}  {one:18.0f}  {two:19.0f}")


if __name__ == "__main__":
    main()

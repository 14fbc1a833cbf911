"""Time from a 16-bit frame in memory to its indications. Needs only `detector`'s libraries."""

import argparse
import functools

import numpy as np

from detector.choices import Device
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.select import open_engine
from detector.runtime.timing import frames_per_second, times_ms
from detector.synthesis.simulator import WeldSimulator


@functools.cache
def frames_of(side):
    """Simulate flawed welds, so that there are indications to decode."""
    rng, count = np.random.default_rng(side), 8 if side < 2000 else 2
    return [WeldSimulator().part(rng, (side, side), flawed=True).pixels for _ in range(count)]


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
    print("side  median ms  p99 ms  frames/s, one slot  frames/s, all slots")
    for side in options.sides:
        frames = frames_of(side)
        detector.warm_up((side, side))
        median, p99 = np.percentile(times_ms(detector.detect, frames, options.seconds), [50, 99])
        slots = 1, detector.depth((side, side))
        one, two = (frames_per_second(detector, frames, options.seconds, n) for n in slots)
        print(f"{side:4}  {median:9.2f}  {p99:6.2f}  {one:18.0f}  {two:19.0f}")


if __name__ == "__main__":
    main()

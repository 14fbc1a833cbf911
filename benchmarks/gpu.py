"""The CUDA engine's tests, and then how near it comes to its slowest step.

It needs only pytest, hypothesis and `detector`'s libraries, and not OpenVINO.
"""

import argparse
import subprocess
import sys

from benchmarks.engine import frames_of
from detector.choices import Device
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.cuda import CudaEngine
from detector.runtime.engines.select import resolve
from detector.runtime.timing import frames_per_second, median_ms

QUEUED = 8  # calls between two waits for the card, so that the wait itself hardly counts


def steps_alone(engine, frames, count, seconds):
    """Give the frames a second of the host copy, the upload and the computing."""
    slot = engine.active[0]

    def copy():
        for number, window in enumerate(slot.host_counts.numpy()):
            window[:] = frames[number % len(frames)]

    def repeat(step):
        for _ in range(QUEUED):
            step()
        engine.api.synchronize()

    steps = copy, lambda: slot.upload(count), slot.compute
    return [1000 * QUEUED * count / median_ms(repeat, [step], seconds) for step in steps]


def run_tests():
    """Stop unless the engine passes. The other tests' plug-ins need not be installed."""
    files = [f"tests/detector/test_{name}.py" for name in ("cuda", "engines", "architectures")]
    options = "-q", "-o", "addopts=", "-k", "cuda", "-W", "ignore::pytest.PytestConfigWarning"
    if status := subprocess.run([sys.executable, "-m", "pytest", *options, *files]).returncode:
        raise SystemExit(status)


def main():
    """Print a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help='"cpu" only shows that this runs')
    parser.add_argument("--sides", type=int, nargs="+", default=[640, 2048, 3072])
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    if options.device == "cuda":
        resolve(Device.CUDA)  # or else its tests would be skipped, and seem to pass
    run_tests()
    engine = CudaEngine(model := Model.load("weld"), options.device)
    detector, seconds = Detector(engine, model.card, model.card.review_score), options.seconds
    print(engine.hardware)
    print(
        "side  ms to indications  frames/s: host copy  upload  compute  one slot  two slots  share"
    )
    for side in options.sides:
        frames = frames_of(side)
        detector.warm_up((side, side))
        ms = median_ms(detector.detect, frames, seconds)
        alone = steps_alone(engine, frames, detector.batch_limit((side, side)), seconds)
        one, two = (frames_per_second(detector, frames, seconds, slots) for slots in (1, 2))
        rates = "{:19.0f}  {:6.0f}  {:7.0f}  {:8.0f}  {:9.0f}".format(*alone, one, two)
        print(f"{side:4}  {ms:17.2f}  {rates}  {two / min(alone):5.0%}")


if __name__ == "__main__":
    main()

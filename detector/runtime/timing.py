"""Stopwatches, for `flawgate bench` and the benchmarks."""

import itertools
import statistics
import time
from collections.abc import Callable, Sequence

from detector.arrays import Pixels
from detector.runtime.detector import Detector


def times_ms[T](run: Callable[[T], object], items: Sequence[T], seconds: float) -> list[float]:
    """Call `run` on each item in turn, at least once, and return how long each call took."""
    times, end = list[float](), time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < len(items):
        run(items[len(times) % len(items)])
        times.append(1000 * (time.perf_counter() - start))
    return times


def median_ms[T](run: Callable[[T], object], items: Sequence[T], seconds: float) -> float:
    """Give the median of those times."""
    return statistics.median(times_ms(run, items, seconds))


def frames_per_second(
    detector: Detector, frames: Sequence[Pixels], seconds: float, slots: int
) -> float:
    """Keep so many full batches in flight."""
    size, supply = detector.batch_limit(frames[0].shape), itertools.cycle(frames)

    def step(collects: bool) -> None:
        detector.submit(list(itertools.islice(supply, size)))
        if collects:
            detector.collect()

    for _ in range(slots - 1):
        step(collects=False)
    times = times_ms(step, [True], seconds)
    for _ in range(slots - 1):
        detector.collect()
    return 1000 * size / statistics.fmean(times)

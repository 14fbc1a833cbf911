"""The inference thread: it makes every call to the engines, and keeps their slots full."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from agent.line.batching import FrameQueue, WaitingFrame
from agent.line.part_tracker import Ticket
from agent.values.verdicts import Cause, FrameResult, Reason
from detector.errors import InputError, InspectionError
from detector.indications import Detection
from detector.runtime.detector import Detector

_IDLE_S = 0.1
_FAILURES_IN_A_ROW = 5  # an error on a GPU often lasts until the process ends

Results = list[tuple[Ticket, FrameResult]]


class Inference:
    """Turns queued frames into results. Any failure gives a result with a fault."""

    def __init__(self) -> None:
        self.moved_at = time.monotonic()
        """When the thread last showed that it is not stuck."""

    def run(self, queue: FrameQueue, deliver: Callable[[Results], None]) -> None:
        """Work until the queue is finished."""
        in_flight: deque[tuple[list[WaitingFrame], float]] = deque()
        failures = 0
        while in_flight or not queue.finished:
            self.moved_at = time.monotonic()
            has_room = all(len(in_flight) < _depth(jobs) for jobs, _ in in_flight)
            jobs = _next_batch(queue, 0 if in_flight else _IDLE_S) if has_room else []
            started_at = time.monotonic()
            try:
                if jobs:
                    _detector(jobs).submit([job.frame.pixels for job in jobs])
                    in_flight.append((jobs, started_at))
                elif in_flight:
                    jobs, started_at = in_flight.popleft()
                    deliver(_results(jobs, _detector(jobs).collect(), started_at))
                    failures = 0
            except InspectionError as error:  # the frames are at fault, and not the engine
                deliver(_results(jobs, [error] * len(jobs), started_at))
            except Exception as error:
                deliver(_results(jobs, [error] * len(jobs), started_at))
                if (failures := failures + 1) == _FAILURES_IN_A_ROW:
                    name = _detector(jobs).engine.name
                    raise InputError(f"{name} failed {failures} times in a row: {error}") from error


def _detector(jobs: list[WaitingFrame]) -> Detector:
    return jobs[0].ticket.inspector.detector


def _depth(jobs: list[WaitingFrame]) -> int:
    detector, shape = jobs[0].kind
    return detector.depth(shape)


def _next_batch(queue: FrameQueue, timeout_s: float) -> list[WaitingFrame]:
    # Such parts fault in any case, and work on them would make the next ones late as well.
    return [job for job in queue.take(timeout_s) if job.ticket.part.deadline > time.monotonic()]


def _results(
    jobs: list[WaitingFrame], outputs: Sequence[Detection | Exception], started_at: float
) -> Results:
    inference_ms = 1000 * (time.monotonic() - started_at)
    results = []
    for job, output in zip(jobs, outputs, strict=True):
        ticket, frame = job.ticket, job.frame
        if isinstance(output, Exception):
            reason = Reason(Cause.INFERENCE_FAILED, f"inference failed: {output}")
            result = frame.id.result(ticket.view, reason)
        else:
            result = ticket.inspector.inspect(frame, output, ticket.take)
        queue_ms = 1000 * (started_at - frame.received_at)
        timed = replace(
            result, shape=frame.pixels.shape, queue_ms=queue_ms, inference_ms=inference_ms
        )
        results.append((ticket, timed))
    return results

"""The inference thread: it runs the stages of `view_inspector`, and keeps the engines busy."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from agent.line.batching import FrameQueue
from agent.line.part_tracker import Ticket
from agent.values.verdicts import Cause, FrameResult, Reason
from detector.errors import InputError, InspectionError

_IDLE_S = 0.1
_FAILURES_IN_A_ROW = 5  # an error on a GPU often lasts until the process ends

type Results = list[tuple[Ticket, FrameResult]]


class Inference:
    """Turns queued frames into results."""

    def __init__(self) -> None:
        self.moved_at = time.monotonic()
        """When the thread last showed that it is not stuck."""

    def run(self, queue: FrameQueue, deliver: Callable[[Results], None]) -> None:
        """Work until the queue is finished."""
        in_flight, failures = deque[_Batch](), 0
        while in_flight or not queue.finished:
            self.moved_at = time.monotonic()
            has_room = all(len(in_flight) < batch.depth for batch in in_flight)
            if has_room and (tickets := queue.take_batch(0 if in_flight else _IDLE_S)):
                in_flight.append(_Batch(tickets))
            elif in_flight:
                deliver(list((batch := in_flight.popleft()).results()))
                failures = failures + 1 if batch.failure else 0
                if batch.failure and failures == _FAILURES_IN_A_ROW:
                    name, error = batch.failure
                    raise InputError(f"{name} failed {failures} times in a row: {error}") from error


class _Batch:
    """Frames whose detection has begun. An error faults only the frames that it touches."""

    def __init__(self, tickets: list[Ticket]) -> None:
        self._tickets, self._started_at = tickets, time.monotonic()
        self._poses = [_attempt(one.inspector.register, one.frame) for one in tickets]
        methods, pixels = tickets[0].inspector.methods, [one.frame.pixels for one in tickets]
        self._submitted = {method: _attempt(method.submit, pixels) for method in methods}
        self.depth = min(method.depth(pixels[0].shape) for method in methods)
        self.failure: tuple[str, Exception] | None = None
        """An engine's name and error, for which the frames are not to blame."""

    def results(self) -> Iterator[tuple[Ticket, FrameResult]]:
        """Wait for each method, and run the remaining stages."""
        outputs = [error or _attempt(one.collect) for one, error in self._submitted.items()]
        inference_ms = 1000 * (time.monotonic() - self._started_at)
        for method, output in zip(self._submitted, outputs, strict=True):
            if isinstance(output, Exception) and not isinstance(output, InspectionError):
                self.failure = method.engine.name, output
        for number, (ticket, pose) in enumerate(zip(self._tickets, self._poses, strict=True)):
            frame, frames = ticket.frame, ticket.part.views[ticket.view]
            try:
                found = [_raised(_raised(output)[number]) for output in outputs]
                result = ticket.inspector.conclude(frame, _raised(pose), found, frames)
            except Exception as error:  # noqa: BLE001 - no error may look like "nothing found"
                reason = Reason(Cause.INFERENCE_FAILED, f"inference failed: {error}")
                result = frame.id.result(ticket.view, reason)
            queue_ms, shape = 1000 * (self._started_at - frame.received_at), frame.pixels.shape
            yield ticket, replace(result, shape=shape, queue_ms=queue_ms, inference_ms=inference_ms)


def _attempt[*Arguments, T](work: Callable[[*Arguments], T], *given: *Arguments) -> T | Exception:
    try:
        return work(*given)
    except Exception as error:  # noqa: BLE001 - it is raised again for each frame that it touches
        return error


def _raised[T](outcome: T | Exception) -> T:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome

"""The queue of frames that wait for the engine, bounded in bytes."""

import threading
from collections import deque
from dataclasses import dataclass

from agent.inspection.conditioning import Radiograph
from agent.line.part_tracker import Ticket
from detector.arrays import Shape
from detector.runtime.detector import Detector

_LEAST_BYTES = 256 * 1024  # bounds the number of tiny frames too


@dataclass(frozen=True)
class WaitingFrame:
    """A frame that has been paired with its part."""

    ticket: Ticket
    frame: Radiograph

    @property
    def kind(self) -> tuple[Detector, Shape]:
        """Jobs of one kind can share a batch, whatever their source."""
        return self.ticket.inspector.detector, self.frame.pixels.shape

    @property
    def cost_bytes(self) -> int:
        """The room that it takes in the queue."""
        return max(self.frame.pixels.nbytes, _LEAST_BYTES)


class FrameQueue:
    """Hands out whatever is waiting, so load makes batches and an idle line adds no delay."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes, self._bytes = limit_bytes, 0
        self._jobs: deque[WaitingFrame] = deque()
        self._changed = threading.Condition()
        self._closed = False

    @property
    def fill(self) -> float:
        """The share in use. Nothing may be put in from 1, so it overshoots by a frame at most."""
        return self._bytes / self._limit_bytes

    @property
    def finished(self) -> bool:
        """Whether it is closed and empty."""
        return self._closed and not self._jobs

    def put(self, job: WaitingFrame) -> None:
        """Add a job, after a look at `fill`."""
        with self._changed:
            self._jobs.append(job)
            self._bytes += job.cost_bytes
            self._changed.notify_all()

    def wait_for_room(self) -> None:
        """Block while it is full and open."""
        with self._changed:
            self._changed.wait_for(lambda: self.fill < 1 or self._closed)

    def take(self, timeout_s: float) -> list[WaitingFrame]:
        """Remove the oldest jobs that can share a batch."""
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed, timeout_s)
            if not self._jobs:
                return []
            detector, shape = kind = self._jobs[0].kind
            batch, most = [self._jobs.popleft()], detector.batch_limit(shape)
            while len(batch) < most and self._jobs and self._jobs[0].kind == kind:
                batch.append(self._jobs.popleft())
            self._bytes -= sum(job.cost_bytes for job in batch)
            self._changed.notify_all()
            return batch

    def close(self, *, discard: bool = False) -> None:
        """Say that no more will come, and whether what still waits is given up."""
        with self._changed:
            if discard:
                self._jobs.clear()
            self._closed = True
            self._changed.notify_all()

"""A batch is whatever waits when the engine is free. So load makes batches, and adds no delay."""

import time

from agent.line.byte_queue import ByteQueue
from agent.line.part_tracker import Ticket

_LEAST_BYTES = 256 * 1024  # bounds the number of tiny frames too


class FrameQueue(ByteQueue[Ticket]):
    """The frames that wait for the engine."""

    def add(self, ticket: Ticket) -> None:
        """Queue a frame."""
        self.put(ticket, max(ticket.frame.pixels.nbytes, _LEAST_BYTES))

    def take_batch(self, timeout_s: float) -> list[Ticket]:
        """Remove the oldest frames that can share a batch."""
        if not (first := self.take(timeout_s)):
            return []
        batch, shape = [first], first.frame.pixels.shape
        most = min(method.batch_limit(shape) for method in first.inspector.methods)
        while len(batch) < most and (another := self.take(0, first.fits)):
            batch.append(another)
        # A part that is late faults in any case, and work on it would make the next ones late too.
        return [one for one in batch if one.part.deadline > time.monotonic()]

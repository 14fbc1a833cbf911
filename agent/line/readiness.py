"""Whether the line can take another part, from the state of each of its pieces."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent.line.approvals import Approvals
from agent.line.batching import FrameQueue
from agent.line.inference import Inference
from agent.line.log_writer import LogWriter
from agent.line.observers import Observer
from agent.ports import Plc, Source
from agent.values.fingerprint import Fingerprint
from agent.values.health import Health
from agent.values.verdicts import Cause

_LEAST_STALL_S = 1.0
_BUSY_FILL = 0.5  # ready drops here, so that the parts already on their way still find room


@dataclass(frozen=True)
class Readiness:
    """It only looks."""

    sources: Sequence[Source]
    queue: FrameQueue
    inference: Inference
    log_writer: LogWriter
    plc: Plc | None
    approvals: Approvals
    observers: Sequence[Observer]
    fingerprints: Mapping[int, Fingerprint]
    """By the recipe's number."""
    deadline_s: float

    def health(self, recipe: int | None, *, stopping: bool) -> Health:
        """Name the weightiest obstacle for a recipe. Where each frame chooses, that is None."""
        silence_s = time.monotonic() - self.inference.moved_at
        up = {
            "source": all(source.connected for source in self.sources),
            "engine": silence_s <= max(self.deadline_s, _LEAST_STALL_S),
            **({"plc": self.plc.connected} if self.plc else {}),
            "database": not self.log_writer.is_down,
        }
        obstacles = {
            Cause.STOPPED: stopping,
            Cause.ENGINE_STALLED: not up["engine"],
            Cause.LOG_DOWN: not up["database"],
            Cause.SOURCE_DOWN: not up["source"],
            Cause.OVERLOAD: self.queue.fill >= _BUSY_FILL and any(s.live for s in self.sources),
        }
        if cause := next(filter(obstacles.get, obstacles), None):
            return Health(cause, None, up)
        wanted = (one for number, one in self.fingerprints.items() if recipe in (number, None))
        if refusal := next(filter(None, map(self.approvals.refusal, wanted)), None):
            return Health(refusal.cause, refusal.message, up)
        others = (one.obstacle for one in (*self.observers, self.plc) if one)
        return Health(next(filter(None, others), None), None, up)

"""Whether the line can take another part, from the state of each of its pieces."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from agent.values.health import Health
from agent.values.verdicts import Cause

if TYPE_CHECKING:
    from agent.line.pipeline import Pipeline

logger = logging.getLogger(__name__)

_EVERY_S, _LEAST_STALL_S = 0.1, 1.0
_BUSY_FILL = 0.5  # ready drops here, so that the parts already on their way still find room


class Readiness:
    """It only looks."""

    def __init__(self, line: Pipeline, deadline_s: float) -> None:
        self._line, self._stall_s = line, max(deadline_s, _LEAST_STALL_S)

    def health(self) -> Health:
        """Name the weightiest obstacle for the chosen recipe, or for any if each frame chooses."""
        line = self._line
        up = {
            "source": all(channel.source.connected for channel in line.channels),
            "engine": time.monotonic() - line.inference.moved_at <= self._stall_s,
            **({"plc": line.plc.connected} if line.plc else {}),
            "database": not line.log_writer.is_down,
        }
        obstacles = {
            Cause.STOPPED: line.tasks.stopping.is_set(),
            Cause.ENGINE_STALLED: not up["engine"],
            Cause.LOG_DOWN: not up["database"],
            Cause.SOURCE_DOWN: not up["source"],
            Cause.OVERLOAD: line.live and line.queue.fill >= _BUSY_FILL,
        }
        if cause := next(filter(obstacles.get, obstacles), None):
            return Health(cause, None, up)
        wanted = (p.fingerprint for p in line.programs if line.programs.chosen in (p.number, None))
        if refusal := next(filter(None, map(line.approvals.refusal, wanted)), None):
            return Health(refusal.cause, refusal.message, up)
        others = (one.obstacle for one in (*line.observers, line.plc) if one)
        return Health(next(filter(None, others), None), None, up)

    async def announce(self) -> None:
        """Keep the observers informed, and say when readiness changes."""
        said: Cause | None = Cause.STOPPED
        while True:
            self._line.notify(health := self.health())
            if self._line.live and health.obstacle is not said:
                said = health.obstacle
                logger.info(f"not ready: {health.why or said.name.lower()}" if said else "ready")
            await asyncio.sleep(_EVERY_S)

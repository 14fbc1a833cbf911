"""The running figures of a line. They are kept beside it, so they outlive a web process."""

import bisect
import math
from collections import Counter, deque
from typing import Any, NamedTuple

from adapters.web.advice import advice_for
from adapters.web.messages import State
from agent.values.health import Health
from agent.values.verdicts import Outcome, Reason, Verdict

LATENCY_BOUNDS_MS = 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, math.inf

_LISTED, _COUNTED, _RATE_S = 12, 1000, 60


class _Part(NamedTuple):
    at: float
    accepted: bool
    latency_ms: float | None


class Tally:
    """Sections of a weld are listed, and only whole parts are counted. Time is an argument."""

    def __init__(self, alarm_run: int, now: float) -> None:
        self._alarm_run, self._began_at, self._run = alarm_run, now, 0
        self._listed, self._parts = deque[Any](maxlen=_LISTED), deque[_Part](maxlen=_COUNTED)
        self._last: dict[str, Any] | None = None
        self._totals, self._causes = dict.fromkeys(Outcome, 0), Counter[str]()
        self._buckets, self._sum_ms = [0] * len(LATENCY_BOUNDS_MS), 0.0

    def add(self, verdict: Verdict, now: float) -> None:
        """Count a verdict."""
        outcome, worst = verdict.outcome, next(iter(verdict.reasons), None)
        self._listed.appendleft(
            row := {"id": verdict.id, "part_id": verdict.label, "verdict": outcome}
            | {"decided_at": verdict.decided_at, "reason": worst and worst.message}
            | {"advice": worst and advice_for(worst)}
        )
        # A section that is accepted says nothing yet of its weld.
        if worst or not verdict.section:
            self._last = row
        if verdict.section:
            return
        self._totals[outcome] += 1
        self._parts.append(_Part(now, outcome is Outcome.ACCEPT, verdict.latency_ms))
        self._run = self._run + 1 if outcome in (Outcome.REJECT, Outcome.FAULT) else 0
        if worst:
            self._causes[worst.cause.name.lower()] += 1
        if verdict.latency_ms is not None:
            self._buckets[bisect.bisect_left(LATENCY_BOUNDS_MS, verdict.latency_ms)] += 1
            self._sum_ms += verdict.latency_ms

    def state(self, health: Health, now: float) -> State:
        """Describe the line."""
        parts, cause = self._parts, health.obstacle
        times = sorted(part.latency_ms for part in parts if part.latency_ms is not None)
        since = max(now - _RATE_S, parts[0].at if len(parts) == _COUNTED else self._began_at)
        return {
            "ready": cause is None and all(health.up[key] for key in health.up.keys() & {"plc"}),
            "obstacle": cause
            and {
                "cause": cause.name.lower(),
                "why": health.why,
                "advice": advice_for(Reason(cause, "")),
            },
            "up": health.up,
            "last": self._last,
            "recent": list(self._listed),
            "alarm": self._run if self._run >= self._alarm_run else None,
            "yield": sum(part.accepted for part in parts) / len(parts) if parts else None,
            "parts_a_minute": 60 * sum(part.at > since for part in parts) / max(now - since, 1),
            "latency_ms": {f"p{n}": times[len(times) * n // 100] for n in (50, 99) if times},
            "totals": dict(self._totals),
            "causes": dict(self._causes),
            "latency_histogram": {"counts": list(self._buckets), "sum_ms": self._sum_ms},
        }

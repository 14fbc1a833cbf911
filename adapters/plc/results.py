"""The verdicts that wait for the PLC, shown to it one at a time."""

import asyncio
import time
from dataclasses import dataclass

from adapters.plc.signals import ToPlc, VerdictCode, following
from agent.ports import Delivery
from agent.values.verdicts import Verdict

ACK_TIMEOUT_S = 1.0
"""How long the PLC may take to acknowledge, and how long a verdict may wait past its deadline."""

_LONGEST_WAIT_S = 5.0
_LEAST_PATIENCE_S = 0.1


@dataclass(eq=False)
class _Result:
    verdict: Verdict
    code: VerdictCode
    done: asyncio.Future[Delivery]
    half_spent_at: float
    """When it will have waited for half of the time that it had left."""
    expiry: asyncio.TimerHandle | None = None
    sequence: int = 0
    shown: bool = False
    """The valid flag has been sent for it, so the PLC may have acted on it."""
    barred: bool = False

    def is_timely(self, now: float) -> bool:
        return now < self.verdict.deadline

    def may_be_shown(self, now: float) -> bool:
        return self.code is not VerdictCode.ACCEPT or (self.is_timely(now) and not self.barred)


class ResultQueue:
    """Decides what the result words say at each write."""

    def __init__(self) -> None:
        self._results: dict[_Result, None] = {}
        self._current: _Result | None = None
        self._sequence = 0

    def add(self, verdict: Verdict) -> asyncio.Future[Delivery]:
        """Queue a verdict. The future is resolved within a bounded time."""
        code, now = VerdictCode[verdict.outcome.name], time.monotonic()
        left_s = min(max(verdict.deadline - now, 0), _LONGEST_WAIT_S)
        done = asyncio.get_running_loop().create_future()
        result = _Result(verdict, code, done, now + max(left_s / 2, _LEAST_PATIENCE_S))
        self._results[result] = None
        grace_s = 0 if code is VerdictCode.ACCEPT else ACK_TIMEOUT_S
        self._give_up_in(left_s + grace_s, result)
        return done

    def is_behind(self, now: float) -> bool:
        """Whether a result has waited so long for its turn that it may come too late."""
        waiting = (one for one in self._results if not one.sequence)
        return any(one.half_spent_at < now and one.is_timely(now) for one in waiting)

    def acknowledge(self, sequence: int) -> None:
        """Take the PLC's latest acknowledgement."""
        if result := next((r for r in self._results if r.shown and r.sequence == sequence), None):
            self._finish(result, Delivery.ACKNOWLEDGED)

    def link_lost(self) -> None:
        """Never send again an accept that may have been sent."""
        for result in self._results:
            result.barred = result.shown

    def next_block(self, written: ToPlc, ack: int, now: float) -> ToPlc:
        """Take one step from the block last written: clear the flag, set the data, set the flag.

        Each step is a write of its own, so the PLC never sees the flag beside half-written data.
        """
        if not (self._current and self._current.may_be_shown(now)):
            self._current = self._next_up(now)
        if (result := self._current) is None:
            return written._replace(valid=0)
        if not result.sequence:
            # After a restart on either side, the old acknowledgement must not fit the new result.
            self._sequence = self._sequence or ack
            self._sequence = following(self._sequence, 2 if following(self._sequence) == ack else 1)
            result.sequence = self._sequence
        if written.result == result.sequence:
            if not result.shown:
                result.shown = True
                self._give_up_in(ACK_TIMEOUT_S, result)
            return written._replace(valid=1)
        if written.valid:
            return written._replace(valid=0)
        verdict = result.verdict
        return written._replace(
            result=result.sequence,
            # With no trigger to match, a section's accept can never open the gate for its weld.
            result_trigger=0 if verdict.section else verdict.trigger or 0,
            section=following(0, verdict.section.number) if verdict.section else 0,
            verdict=result.code,
            reason=verdict.reasons[0].cause if verdict.reasons else 0,
            part_id=(verdict.part_id or "").encode(errors="surrogateescape"),
        )

    def _next_up(self, now: float) -> _Result | None:
        """Late results go last. Else a backlog would make each new one late, and never end."""
        waiting = [one for one in self._results if not one.sequence and one.may_be_shown(now)]
        return min(waiting, key=lambda one: not one.is_timely(now), default=None)

    def _give_up_in(self, seconds: float, result: _Result) -> None:
        is_kept_back = result.code is VerdictCode.ACCEPT and not result.shown
        delivery = Delivery.WITHHELD if is_kept_back else Delivery.UNCONFIRMED
        if result.expiry:
            result.expiry.cancel()
        result.expiry = result.done.get_loop().call_later(seconds, self._finish, result, delivery)

    def _finish(self, result: _Result, delivery: Delivery) -> None:
        del self._results[result]
        if result is self._current:
            self._current = None
        if result.expiry:
            result.expiry.cancel()
            result.expiry = None
        if not result.done.done():
            result.done.set_result(delivery)

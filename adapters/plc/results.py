"""The verdicts that wait for the PLC, shown to it one at a time."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from adapters.plc.signals import ToPlc, VerdictCode, following
from agent.ports import Delivery
from agent.verdicts import Outcome, Verdict

ACK_TIMEOUT_S = 1.0
"""How long the PLC may take to acknowledge, and how long a verdict may wait past its deadline."""

_LONGEST_WAIT_S = 5.0


@dataclass(eq=False)
class _Result:
    verdict: Verdict
    code: VerdictCode
    done: asyncio.Future[Delivery]
    give_up_at: float
    sequence: int = 0
    shown: bool = False
    """The valid flag has been sent for it, so the PLC may have acted on it."""
    barred: bool = False

    def may_be_shown(self, now: float) -> bool:
        is_accept = self.code is VerdictCode.ACCEPT
        return not is_accept or (now < self.verdict.deadline and not self.barred)


class ResultQueue:
    """Decides what the result words say at each write."""

    def __init__(self) -> None:
        self._results: deque[_Result] = deque()
        self._sequence = 0

    def add(self, verdict: Verdict) -> asyncio.Future[Delivery]:
        """Queue a verdict. The future is resolved by `acknowledge` or `expire`."""
        code, now = VerdictCode[verdict.outcome.name], time.monotonic()
        give_up_at = min(max(now, verdict.deadline) + ACK_TIMEOUT_S, now + _LONGEST_WAIT_S)
        done = asyncio.get_running_loop().create_future()
        self._results.append(_Result(verdict, code, done, give_up_at))
        return done

    def acknowledge(self, sequence: int) -> None:
        """Take the PLC's latest acknowledgement."""
        if self._results and self._results[0].shown and self._results[0].sequence == sequence:
            self._finish(self._results[0], Delivery.ACKNOWLEDGED)

    def expire(self, now: float) -> None:
        """Give up on the results that have waited too long."""
        for result in list(self._results):
            overdue = now >= result.give_up_at
            if result.shown or result.verdict.outcome is not Outcome.ACCEPT:
                if overdue:
                    self._finish(result, Delivery.UNCONFIRMED)
            elif overdue or not result.may_be_shown(now):
                self._finish(result, Delivery.WITHHELD)

    def link_lost(self) -> None:
        """Never send again an accept that may have been sent."""
        for result in self._results:
            result.barred = result.shown

    def next_block(self, written: ToPlc, ack: int, now: float) -> ToPlc:
        """Take one step from the block last written: clear the flag, set the data, set the flag.

        Each step is a write of its own, so the PLC never sees the flag beside half-written data.
        """
        result = self._results[0] if self._results else None
        if result is None or not result.may_be_shown(now):
            return written._replace(valid=0)
        if not result.sequence:
            # After a restart on either side, the old acknowledgement must not fit the new result.
            self._sequence = self._sequence or ack
            self._sequence = following(self._sequence, 2 if following(self._sequence) == ack else 1)
            result.sequence = self._sequence
        if written.result == result.sequence:
            if not result.shown:
                result.shown, result.give_up_at = True, now + ACK_TIMEOUT_S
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

    def _finish(self, result: _Result, delivery: Delivery) -> None:
        self._results.remove(result)
        if not result.done.done():
            result.done.set_result(delivery)

"""A verdict's way out: first into the log, then to the PLC."""

import asyncio
import time
from dataclasses import dataclass, field, replace

from agent.line.log_writer import LogWriter
from agent.ports import Delivery, Plc
from agent.values.events import Event, EventKind
from agent.values.verdicts import Cause, Outcome, Reason, Verdict

_LONGEST_COMMIT_S = 10.0  # for parts with a later deadline, or none
_HELD_UP = Reason(Cause.DEADLINE_MISSED, "its sections were not delivered by its deadline")


@dataclass
class _Weld:
    sections: set[asyncio.Event] = field(default_factory=set)
    """One for each section that is on its way, set when it has arrived."""
    withdrawal: Reason | None = None


class Dispatcher:
    """An accept that cannot be committed or sent before its deadline is withdrawn, and is a fault.

    So is a weld's, if one of its sections was withdrawn.
    """

    def __init__(self, log_writer: LogWriter, plc: Plc | None) -> None:
        self._log_writer, self._plc, self._welds = log_writer, plc, dict[str, _Weld]()

    async def dispatch(self, verdict: Verdict) -> Verdict:
        """Commit and deliver a verdict, and return it as it stands in the end."""
        if verdict.section:
            return await self._of_section(verdict)
        weld = self._welds.pop(verdict.id, None)
        if weld and verdict.outcome is Outcome.ACCEPT:
            for arrived in list(weld.sections):
                await arrived.wait()
            is_late = time.monotonic() >= verdict.deadline
            if why := weld.withdrawal or (is_late and _HELD_UP):
                verdict = replace(verdict, reasons=(why,))
        return await self._send(verdict)

    async def _of_section(self, verdict: Verdict) -> Verdict:
        weld = self._welds.setdefault(verdict.inspection, _Weld())
        weld.sections.add(arrived := asyncio.Event())
        try:
            final = await self._send(verdict)
            if final.outcome is not verdict.outcome:
                why = final.reasons[0]
                weld.withdrawal = replace(why, message=f"{verdict.label}: {why.message}")
            return final
        finally:
            weld.sections.remove(arrived)
            arrived.set()

    async def _send(self, verdict: Verdict) -> Verdict:
        try:
            async with asyncio.timeout(min(verdict.deadline - time.monotonic(), _LONGEST_COMMIT_S)):
                failure = await self._log_writer.add(verdict)
        except TimeoutError:
            failure = "the commit took too long"
        if failure is not None and verdict.outcome is Outcome.ACCEPT:
            message = f"the verdict could not be logged in time: {failure}"
            verdict = self._withdrawn(verdict, Cause.LOG_DOWN, message)

        if self._plc and verdict.trigger is not None:
            if (delivery := await self._plc.deliver(verdict)) is Delivery.WITHHELD:
                message = "the verdict could not reach the PLC in time"
                verdict = self._withdrawn(verdict, Cause.DEADLINE_MISSED, message)
                delivery = await self._plc.deliver(verdict)
            confirmed = delivery is Delivery.ACKNOWLEDGED
            kind = EventKind.ACKNOWLEDGED if confirmed else EventKind.UNCONFIRMED
            self._log_writer.add(Event(kind, verdict.id))
        return verdict

    def _withdrawn(self, verdict: Verdict, cause: Cause, message: str) -> Verdict:
        self._log_writer.add(Event(EventKind.WITHDRAWN, verdict.id, message))
        return replace(verdict, reasons=(Reason(cause, message),))

"""A verdict's way out: first into the log, then to the PLC."""

import asyncio
import time
from dataclasses import replace

from agent.entries import Event, EventKind
from agent.journal import Journal
from agent.ports import Delivery, Plc
from agent.verdicts import Cause, Outcome, Reason, Verdict

_LONGEST_COMMIT_S = 10.0  # for parts with a later deadline, or none


async def dispatch(verdict: Verdict, journal: Journal, plc: Plc | None) -> Verdict:
    """Commit and deliver a verdict, and return it as it stands in the end.

    An accept that cannot be committed or sent before its deadline is withdrawn, and is a fault.
    """

    def withdraw(cause: Cause, message: str) -> Verdict:
        journal.add(Event(EventKind.WITHDRAWN, verdict.id, message))
        return replace(verdict, reasons=(Reason(cause, message),))

    try:
        async with asyncio.timeout(min(verdict.deadline - time.monotonic(), _LONGEST_COMMIT_S)):
            failure = await journal.add(verdict)
    except TimeoutError:
        failure = "the commit took too long"
    if failure is not None and verdict.outcome is Outcome.ACCEPT:
        verdict = withdraw(Cause.LOG_DOWN, f"the verdict could not be logged in time: {failure}")

    if plc and verdict.trigger is not None:
        if (delivery := await plc.deliver(verdict)) is Delivery.WITHHELD:
            verdict = withdraw(Cause.DEADLINE_MISSED, "the verdict could not reach the PLC in time")
            delivery = await plc.deliver(verdict)
        confirmed = delivery is Delivery.ACKNOWLEDGED
        journal.add(
            Event(EventKind.ACKNOWLEDGED if confirmed else EventKind.UNCONFIRMED, verdict.id)
        )
    return verdict

"""A verdict's way to the log and the PLC."""

import asyncio
import time

import pytest

from agent.line.dispatch import Dispatcher
from agent.line.log_writer import LogWriter, NoLog
from agent.ports import Delivery
from agent.values.verdicts import Cause, Outcome, Section, Verdict


@pytest.mark.parametrize("delivery", [Delivery.ACKNOWLEDGED, Delivery.WITHHELD])
async def test_weld_is_no_better_than_a_section_that_is_withdrawn_while_it_waits(delivery):
    class Plc:
        async def deliver(self, verdict):
            await asyncio.sleep(0.02)
            is_first_try = verdict.section and verdict.outcome is Outcome.ACCEPT
            return delivery if is_first_try else Delivery.ACKNOWLEDGED

    committing = asyncio.create_task((log_writer := LogWriter(NoLog())).run())
    dispatcher, deadline = Dispatcher(log_writer, Plc()), time.monotonic() + 60
    section = Verdict("W", (), deadline, trigger=1, id="w-1", section=Section(1, 0, 9, "px"))
    verdicts = section, Verdict("W", (), deadline, trigger=1, id="w")
    finals = await asyncio.gather(*map(dispatcher.dispatch, verdicts))
    committing.cancel()
    wanted = Outcome.FAULT if delivery is Delivery.WITHHELD else Outcome.ACCEPT
    assert [one.outcome for one in finals] == [wanted] * 2


async def test_weld_that_its_sections_make_late_does_not_blame_the_log():
    class Plc:
        async def deliver(self, verdict):
            await asyncio.sleep(0.2 if verdict.section else 0)
            return Delivery.UNCONFIRMED

    committing = asyncio.create_task((log_writer := LogWriter(NoLog())).run())
    now, dispatcher = time.monotonic(), Dispatcher(log_writer, Plc())
    section = Verdict("W", (), now + 60, trigger=1, id="w-1", section=Section(1, 0, 9, "px"))
    verdicts = section, Verdict("W", (), now + 0.1, trigger=1, id="w")
    _, weld = await asyncio.gather(*map(dispatcher.dispatch, verdicts))
    committing.cancel()
    assert weld.reasons[0].cause is Cause.DEADLINE_MISSED

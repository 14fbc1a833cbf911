"""The line's pipeline with no PLC and no log, for files and recordings."""

from collections.abc import Generator
from contextlib import closing
from queue import SimpleQueue

from agent.line.channels import Channel
from agent.line.lifecycle import InBackground
from agent.line.pipeline import Pipeline
from agent.line.programs import ProgramTable
from agent.values.verdicts import Verdict


def judge_all(channel: Channel, programs: ProgramTable) -> Generator[Verdict]:
    """Give each verdict as it falls, until the source ends. Closing this stops the work."""
    verdicts = SimpleQueue[Verdict | None]()
    with closing(InBackground(Pipeline([channel], programs, verdicts.put))) as line:
        line.ended.add_done_callback(lambda _: verdicts.put(None))
        yield from iter(verdicts.get, None)

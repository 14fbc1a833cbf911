"""The pipeline between fake ports, with a real model."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from agent.inspection.conditioning import Conditioner
from agent.inspection.view_inspector import ViewInspector
from agent.line import lifecycle
from agent.line.approvals import Approvals
from agent.line.channels import Channel
from agent.line.pipeline import Pipeline, PipelineLimits
from agent.line.programs import ProgramTable
from agent.ports import Delivery, LogError
from agent.values.frames import Frame, FrameId, Trigger
from agent.values.verdicts import Cause, Mode, Verdict
from detector.choices import Device, Polarity
from detector.runtime.detector import Detector
from detector.runtime.engines.cpu import OpenVinoEngine
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.programs import Engines
from tests.conftest import POROUS, SOUND


class FakeSource:
    connected = True

    def __init__(self, parts, live):
        self._parts, self.live, self.go = parts, live, threading.Event()

    def stream(self, stop):
        self.go.wait()
        for part, pixels in self._parts.items():
            if isinstance(pixels, Exception):
                raise pixels
            yield Frame(FrameId(part, None, 0), pixels.copy(), time.monotonic())


class FakeLog:
    def __init__(self, calls, works=True):
        self._calls, self._works, self.expected, self.aside = calls, works, [], []

    def expect(self, opening):
        self.expected.append(opening.part_id)

    def append(self, entries):
        if not self._works:
            raise LogError("the disk is full")
        self._calls += [("log", e.part_id, e.outcome) for e in entries if isinstance(e, Verdict)]

    def set_aside(self, entries):
        self.aside += entries


class FakePlc:
    connected, obstacle = True, None

    def __init__(self, calls, parts, source):
        self._calls, self._parts, self._source = calls, parts, source

    async def serve(self, line):
        for number, part in enumerate(self._parts, start=1):
            line.trigger(Trigger(number, part, "main", time.monotonic(), last=True))
        self._source.go.set()

    async def deliver(self, verdict):
        self._calls.append(("plc", verdict.part_id, verdict.outcome))
        return Delivery.ACKNOWLEDGED


@pytest.fixture
def program():
    return Engines(Device.CPU).open_programs(LoadedCell.of_options()).find(None)


def channel(source):
    return Channel(source, Conditioner(Polarity.VOIDS_BRIGHT))


async def on_the_line(program, parts, log, calls):
    plc = FakePlc(calls, parts, source := FakeSource(parts, live=True))
    wires = PipelineLimits(20, 2**28), log, plc, Approvals(Mode.AUTOMATIC)
    await lifecycle.run(Pipeline([channel(source)], ProgramTable([program]), id, *wires))


async def causes(program, *sources, queue_bytes=2**28):
    """Judge parts that can wait, and give the first cause of each."""
    verdicts, sources = [], [FakeSource(parts, live=False) for parts in sources]
    for source in sources:
        source.go.set()
    channels, limits = list(map(channel, sources)), PipelineLimits(20, queue_bytes)
    await lifecycle.run(Pipeline(channels, ProgramTable([program]), verdicts.append, limits))
    return {one.part_id: one.reasons[0].cause if one.reasons else None for one in verdicts}


async def test_each_verdict_is_expected_then_committed_then_told(program):
    await on_the_line(program, {"A": SOUND, "B": POROUS}, log := FakeLog(calls := []), calls)
    assert set(log.expected) == {"A", "B"}
    for part, verdict in ("A", "accept"), ("B", "reject"):
        assert [c for c in calls if c[1] == part] == [
            ("log", part, verdict),
            ("plc", part, verdict),
        ]


async def test_accept_that_the_log_refuses_reaches_the_plc_as_a_fault(program, monkeypatch):
    monkeypatch.setattr(lifecycle, "_STOP_STEP_S", 1)
    await on_the_line(program, {"A": SOUND}, log := FakeLog(calls := [], works=False), calls)
    assert calls == [("plc", "A", "fault")]
    assert log.aside[0].part_id == "A"


async def test_source_that_raises_stops_the_line_and_its_open_part_is_a_fault(program):
    with pytest.raises(OSError, match="unplugged"):
        await on_the_line(program, {"A": OSError("unplugged")}, FakeLog(calls := []), calls)
    assert calls == [("log", "A", "fault"), ("plc", "A", "fault")]


async def test_sources_that_can_wait_lose_nothing_to_a_full_queue(program):
    sources = [{f"{name}{number}": SOUND for number in range(40)} for name in "abc"]
    found = await causes(program, *sources, queue_bytes=1)
    assert (len(found), set(found.values())) == (120, {None})


@pytest.mark.parametrize("stage", ["register", "conclude"])
async def test_error_in_one_frame_faults_no_companion_and_is_no_engine_failure(
    program, monkeypatch, stage
):
    real = getattr(ViewInspector, stage)

    def fail_some(self, frame, *more):
        return 1 / 0 if frame.id.part_id.startswith("odd") else real(self, frame, *more)

    monkeypatch.setattr(ViewInspector, stage, fail_some)
    parts = {f"{kind}{number}": SOUND for number in range(40) for kind in ("odd", "even")}
    wanted = {part: Cause.INFERENCE_FAILED if "odd" in part else None for part in parts}
    assert await causes(program, parts) == wanted


def with_second_method(program, weld):
    """The first method is made blind, so that whatever is found comes from the second."""
    blind, second = (Detector(OpenVinoEngine(weld), weld.card, floor) for floor in (0.999, 0.3))
    inspector = ViewInspector(program.inspectors["main"].plan, [blind, second], None)
    return replace(program, inspectors={"main": inspector}), second


async def test_what_any_method_finds_counts(program, weld):
    flawed = (np.random.default_rng(0).random(40) < 0.5).tolist()
    parts = {str(number): POROUS if one else SOUND for number, one in enumerate(flawed)}
    found = await causes(with_second_method(program, weld)[0], parts)
    assert [found[part] for part in parts] == [Cause.FORBIDDEN if one else None for one in flawed]


@pytest.mark.parametrize("call", ["buffer", "wait"])
async def test_method_that_fails_faults_the_part_and_mixes_up_no_later_one(program, weld, call):
    program, second = with_second_method(program, weld)
    setattr(second.engine, call, lambda *_: 1 / 0)
    assert await causes(program, {"A": SOUND}) == {"A": Cause.INFERENCE_FAILED}
    delattr(second.engine, call)
    assert await causes(program, {"B": POROUS, "C": SOUND}) == {"B": Cause.FORBIDDEN, "C": None}

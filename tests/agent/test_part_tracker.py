"""The promise, on the pure state machine: one verdict a part, and no accept that was not earned."""

import heapq
import itertools
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from agent.inspection.conditioning import Radiograph
from agent.inspection.view_frames import Stills
from agent.line.pairing import ByFeed, ByTrigger
from agent.line.part_tracker import REUSE_AFTER_S, PartTracker, Ticket
from agent.line.programs import InspectionProgram, ProgramTable
from agent.line.sequence import SequenceCheck
from agent.values.events import Event, EventKind
from agent.values.frames import FrameId, Gap, Trigger
from agent.values.verdicts import Cause, FrameResult, Outcome, Reason, Verdict
from tests.agent.rulebook import scene_of

PIXELS = np.zeros((1, 1), np.uint8)
FLAW = scene_of([("crack", 1, [(0, 0)])])
DEADLINE = 100


class Bench:
    def __init__(self, views=("hub", "rim"), *, triggered=True, deadline_s=1.0):
        self.entries, self.now, self.numbers = [], 0.0, itertools.count(1)
        self.views, self.named = set(views), {}
        crack = Reason(Cause.FORBIDDEN, "crack", Outcome.REJECT)
        inspectors = dict.fromkeys(views, SimpleNamespace(new_frames=Stills))
        program = InspectionProgram(
            1, "test", inspectors, lambda scenes: [crack for s in scenes if s.indications], None
        )
        pairing = ByTrigger() if triggered else ByFeed()
        self.tracker = PartTracker(ProgramTable([program]), pairing, deadline_s)

    def call(self, method, *arguments, now=None):
        """Keep what a call has for the log, and give any ticket."""
        events = getattr(self.tracker, method)(*arguments, self.now if now is None else now)
        self.entries += [one for one in events if isinstance(one, Verdict | Event)]
        return next((one for one in events if isinstance(one, Ticket)), None)

    @property
    def verdicts(self):
        return [entry for entry in self.entries if isinstance(entry, Verdict)]

    @property
    def causes(self):
        return [v.reasons[0].cause if v.reasons else None for v in self.verdicts]

    def trigger(self, part, view, **more):
        named = self.named[part] = self.named.get(part, set()) | {view}
        if more.setdefault("last", named >= self.views):
            del self.named[part]
        self.call("trigger", Trigger(next(self.numbers), part, view, self.now, **more))

    def frame(self, part, view, *, flawed=False):
        frame = Radiograph(FrameId(part, view, next(self.numbers)), PIXELS, self.now)
        if ticket := self.call("frame", frame):
            result = FrameResult(ticket.view, 0, None, scene=FLAW if flawed else None)
            self.call("inspected", ticket, result)

    def whole(self, part):
        for view in ("hub", "rim"):
            self.trigger(part, view)
            self.frame(part, view)

    def wait(self, seconds):
        self.now += seconds
        self.call("expire")


@dataclass
class Fate:
    """What the world does to one view. Times are from the part's start."""

    trigger_at: int | None
    arrivals: list[int]
    inference_takes: int
    content: str


moments = st.one_of(st.integers(0, 30), st.integers(0, 30), st.integers(0, 250))
mostly_one = st.sampled_from([1] * 8 + [0, 2, 3])
fates = st.builds(
    Fate,
    st.one_of(*[st.integers(0, 20)] * 8, moments, st.none()),
    mostly_one.flatmap(lambda copies: st.lists(moments, min_size=copies, max_size=copies)),
    moments,
    st.sampled_from(["sound"] * 7 + ["flawed", "malformed", "failed"]),
)
lines = st.integers(1, 3).flatmap(
    lambda views: st.lists(st.lists(fates, min_size=views, max_size=views), min_size=1, max_size=8)
)


@settings(max_examples=600)
@given(lines, st.booleans(), st.integers(1, 60))
def test_one_verdict_a_part_and_accept_only_if_every_view_was_inspected_in_time(
    line, triggered, tick
):
    views = [f"view{n}" for n in range(len(line[0]))]
    bench, check = Bench(views, triggered=triggered, deadline_s=DEADLINE), SequenceCheck()
    agenda, order = [], itertools.count()

    def at(time, action, *arguments):
        heapq.heappush(agenda, (time, next(order), action, arguments))

    def receive(frame_id, fate):
        if check.is_repeat("", frame_id):
            return
        if gap := check.advance("", frame_id):
            bench.call("gap", gap)
        if fate.content == "malformed":
            bench.call("gap", Gap(frame_id, Reason(Cause.FRAME_MALFORMED, "")))
        elif ticket := bench.call("frame", Radiograph(frame_id, PIXELS, bench.now)):
            at(bench.now + fate.inference_takes, finish, ticket, fate)

    def finish(ticket, fate):
        fault = (Reason(Cause.INFERENCE_FAILED, ""),) * (fate.content == "failed")
        found = FLAW if fate.content == "flawed" else None
        bench.call("inspected", ticket, FrameResult(ticket.view, 0, None, fault, found))

    expected = {}
    for number, part in enumerate(line):
        start, name = 15 * number, f"part{number}"
        triggers = [fate.trigger_at for fate in part] if triggered else []
        for index, (view, fate) in enumerate(zip(views, part, strict=True)):
            if triggered and fate.trigger_at is not None:
                at(start + fate.trigger_at, bench.trigger, name, view)
            for delay in fate.arrivals:
                at(start + delay, receive, FrameId(name, view, number * len(views) + index), fate)
        signs = [t for t in triggers if t is not None] + [t for f in part for t in f.arrivals]
        if not signs:
            continue
        needs = triggers + [
            min(f.arrivals) + f.inference_takes if f.arrivals else None for f in part
        ]
        contents = {fate.content for fate in part}
        if None in needs or max(needs) >= min(signs) + DEADLINE or contents - {"sound", "flawed"}:
            expected[name] = Outcome.FAULT
        else:
            expected[name] = Outcome.REJECT if "flawed" in contents else Outcome.ACCEPT
    for time in range(0, 800, tick):
        at(time, bench.wait, 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("agent.line.part_tracker.REUSE_AFTER_S", 10 * DEADLINE)
        while agenda:
            bench.now, _, action, arguments = heapq.heappop(agenda)
            action(*arguments)

    named = [(v.part_id, v.outcome) for v in bench.verdicts if v.part_id]
    assert sorted(named) == sorted(expected.items())
    assert all(v.outcome is Outcome.FAULT for v in bench.verdicts if not v.part_id)
    for outcome in set(expected.values()):
        event(outcome)


def test_part_of_which_the_plc_announces_more_views_than_the_recipe_has_is_a_fault():
    (bench := Bench(["hub"])).trigger("A", "hub", last=False)
    bench.frame("A", "hub")
    assert bench.causes == [Cause.UNPAIRED]


def test_stray_good_frame_does_not_serve_the_next_part():
    bench = Bench(["main"])
    bench.frame("good", "main")
    bench.trigger("bad", "main")
    bench.frame("bad", "main", flawed=True)
    bench.wait(1)
    assert [(v.part_id, v.outcome, v.trigger) for v in bench.verdicts] == [
        ("bad", Outcome.REJECT, 2),
        ("good", Outcome.FAULT, None),
    ]


def test_frame_after_the_verdict_is_recorded_and_changes_nothing():
    bench = Bench(["main"])
    bench.trigger("A", "main")
    bench.wait(1)
    bench.frame("A", "main")
    verdict, dropped = bench.entries
    assert verdict.reasons[0].cause is Cause.FRAME_LOST
    assert (dropped.kind, dropped.verdict_id) == (EventKind.FRAME_DROPPED, verdict.id)


def test_plc_may_reuse_an_id_only_after_old_frames_can_no_longer_be_about():
    bench = Bench()
    for pause in (0, 0.5, REUSE_AFTER_S):
        bench.wait(pause)
        bench.whole("A")
    assert bench.causes == [None, Cause.UNPAIRED, None]


def test_two_parts_in_flight_with_one_id_both_fault():
    bench = Bench(["main"])
    bench.trigger("A", "main")
    bench.trigger("A", "main")
    bench.frame("A", "main")
    assert bench.causes == [Cause.UNPAIRED] * 2


def test_without_a_plc_a_part_that_comes_again_is_inspected_again():
    bench = Bench(["main"], triggered=False)
    bench.frame("A", None)
    bench.frame("A", None, flawed=True)
    assert bench.causes == [None, Cause.FORBIDDEN]


@pytest.mark.parametrize("views", [["hub", "hub", "rim"], ["hub", "spoke", "rim"], [None]])
@pytest.mark.parametrize("triggered", [True, False])
def test_frame_with_a_doubtful_view_faults_the_part(views, triggered):
    bench = Bench(triggered=triggered)
    for view in ["hub", "rim"] * triggered:
        bench.trigger("A", view)
    for view in views:
        bench.frame("A", view)
    assert bench.causes == [Cause.UNPAIRED]


def test_part_that_the_plc_ends_early_faults_at_once():
    bench = Bench()
    bench.frame("A", "rim")
    bench.frame("A", "hub")
    bench.trigger("A", "hub", last=True)
    assert bench.verdicts[0].reasons[0].message == 'the PLC skipped view "rim"'


def test_fault_keeps_what_the_other_views_showed():
    bench = Bench(triggered=False)
    bench.frame("A", "hub", flawed=True)
    bench.call("gap", Gap(None, Reason(Cause.FRAME_LOST, "1 frame was lost")))
    bench.wait(1)
    lost, crack = bench.verdicts[1].reasons
    assert lost.message.endswith('view "rim" within 1000 ms; meanwhile 1 frame was lost')
    assert crack.outcome is Outcome.REJECT


def test_deadline_runs_from_the_trigger_though_its_frame_was_seen_first():
    bench = Bench(["main"])
    bench.now = 0.7
    bench.frame("A", "main")
    bench.call("trigger", Trigger(1, "A", "main", at=0, last=True), now=1.2)
    assert bench.causes == [Cause.DEADLINE_MISSED]


@pytest.mark.parametrize("triggered", [True, False])
def test_part_that_comes_back_later_starts_afresh_with_its_first_frame(triggered):
    bench = Bench(triggered=triggered)
    bench.frame("A", "rim")
    bench.wait(1)
    bench.wait(REUSE_AFTER_S)
    for view in ("hub", "rim"):
        bench.frame("A", view)
    for view in ["hub", "rim"] * triggered:
        bench.trigger("A", view)
    assert [verdict.outcome for verdict in bench.verdicts] == [Outcome.FAULT, Outcome.ACCEPT]


def test_abort_after_the_verdict_is_recorded_and_a_later_one_is_a_part_of_its_own():
    bench = Bench()
    bench.whole("A")
    for pause in (0, REUSE_AFTER_S):
        bench.wait(pause)
        bench.trigger("A", "hub", last=True, refusal=Reason(Cause.ABORTED, ""))
    assert bench.entries[1].kind is EventKind.ABORTED
    assert bench.causes == [None, Cause.ABORTED]

"""The whole line: ZeroMQ in, OpenVINO, SQL, Modbus out."""

import asyncio
import random
import sqlite3
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from adapters.plc.signals import Command, VerdictCode
from adapters.sim.feed import Feed
from adapters.sim.plc import Gate
from adapters.sim.rig import simulated_rig
from adapters.store.log import SqlLog
from agent.rules.judge import Judge
from agent.values.verdicts import Cause
from detector.errors import InputError
from detector.models.model import Model
from tests.adapters.cell import eventually, query, running_agent, running_cell
from tests.conftest import POROUS, SOUND, band


async def test_sound_part_passes_and_porous_part_is_diverted(tmp_path):
    async with running_cell(tmp_path, views=["hub", "rim"]) as cell:
        assert await cell.gate_for("A/17:é", SOUND, SOUND) is Gate.PASS
        assert cell.record_of("A/17:é").verdict == "accept"
        passage = await (await cell.send_part("B", SOUND, POROUS))
    assert (passage.gate, passage.verdict) == (Gate.DIVERT, VerdictCode.REJECT)
    assert passage.reason == Cause.FORBIDDEN
    assert [row.delivery for row in cell.records()] == ["acknowledged"] * 2
    assert query(cell.url, "SELECT view, class FROM indications") == [("rim", "porosity")]


async def test_part_with_a_lost_view_is_not_accepted(tmp_path):
    async with running_cell(tmp_path, views=["hub", "rim"], deadline_ms=1000) as cell:
        assert await cell.gate_for("A17", SOUND, None) is Gate.DIVERT
        assert await cell.gate_for("A18") is Gate.PASS
    assert cell.record_of("A17").verdict == "fault"
    assert 'no frame came for view "rim"' in cell.record_of("A17").reason
    assert "1 frame was lost" in cell.record_of(None).reason


async def test_blank_frame_is_a_fault_and_not_a_sound_part(tmp_path):
    async with running_cell(tmp_path) as cell:
        passage = await (await cell.send_part("A", np.zeros_like(SOUND)))
    assert (passage.verdict, passage.reason) == (VerdictCode.FAULT, Cause.TUBE_OFF)


async def test_without_a_plc_the_feed_names_the_parts(tmp_path):
    async with running_cell(tmp_path, plc=None) as cell:
        await cell.rig.feed.send("A", SOUND)
        await cell.rig.feed.socket.send_multipart([b"rubbish"])
        await cell.rig.feed.send("B", POROUS)
        await eventually(lambda: len(cell.finished) == 3)
    found = {(row.part_id, row.verdict, row.delivery) for row in cell.records()}
    assert found == {("A", "accept", None), (None, "fault", None), ("B", "reject", None)}


async def test_disorder_on_the_feed_never_opens_the_gate_wrongly(tmp_path):
    rng, feed_order, passages, earned = random.Random(5), [], {}, set()
    async with running_cell(tmp_path, deadline_ms=3000) as cell:
        await eventually(lambda: cell.rig.plc.ready)
        for number in range(40):
            part, flawed, copies = f"P{number}", rng.random() < 0.3, rng.choice([0, 1, 1, 1, 2])
            passages[part] = await cell.rig.plc.start_part(part)
            header = f'{{"sequence":{number},"part":"{part}","shape":[256,320],"dtype":"uint16"}}'
            feed_order += [[header.encode(), POROUS if flawed else SOUND]] * copies
            earned |= {part} if copies and not flawed else set()
            while len(feed_order) > (4 if number < 39 else 0):
                message = feed_order.pop(rng.randrange(len(feed_order)))
                await cell.rig.feed.socket.send_multipart(message)
        gates = {part: (await passage).gate for part, passage in passages.items()}
    rows = [row for row in cell.records() if row.part_id]
    assert sorted(row.part_id for row in rows) == sorted(passages)
    assert {row.part_id for row in rows if row.verdict == "accept"} == earned
    assert {part for part, gate in gates.items() if gate is Gate.PASS} == earned


@pytest.mark.parametrize("failure", [MemoryError("out of memory"), np.nan])
async def test_engine_failure_is_a_fault_and_the_line_goes_on(tmp_path, monkeypatch, failure):
    async with running_cell(tmp_path) as cell:
        await eventually(lambda: cell.rig.plc.ready)
        wait = cell.engine.wait

        def fail(slot):
            if isinstance(failure, Exception):
                raise failure
            return wait(slot) * failure

        with monkeypatch.context() as patch:
            patch.setattr(cell.engine, "wait", fail)
            assert (await (await cell.send_part("A"))).reason == Cause.INFERENCE_FAILED
        assert await cell.gate_for("B") is Gate.PASS


async def test_hung_engine_stops_the_heartbeat_and_accepts_nothing_late(tmp_path):
    async with running_cell(tmp_path, deadline_ms=600) as cell:
        plc, wait, released = cell.rig.plc, cell.engine.wait, threading.Event()
        await eventually(lambda: plc.ready)
        cell.engine.wait = lambda slot: released.wait() and wait(slot)
        assert (await (await cell.send_part("A"))).reason == Cause.DEADLINE_MISSED
        await eventually(lambda: plc.inputs.fault_code == Cause.ENGINE_STALLED)
        heartbeat = plc.inputs.heartbeat
        await asyncio.sleep(0.3)
        assert (plc.inputs.heartbeat, plc.ready) == (heartbeat, False)
        released.set()
        assert await cell.gate_for("B") is Gate.PASS
        assert plc.inputs.fault_code == Cause.ENGINE_STALLED
        plc.outputs = plc.outputs._replace(fault_reset=1)
        await eventually(lambda: plc.inputs.fault_code == 0)
    assert cell.record_of("A").verdict == "fault"


async def test_overload_drops_ready_and_every_frame_is_judged_or_reported(tmp_path):
    async with running_cell(tmp_path, plc=None, queue_mb=1) as cell:
        await eventually(lambda: cell.pipeline.status().obstacle is None)
        wait, released, batches = cell.engine.wait, threading.Event(), []

        def slow(slot):
            released.wait()
            batches.append(len(outputs := wait(slot)))
            return outputs

        cell.engine.wait = slow
        for number in range(30):
            await cell.rig.feed.send(f"P{number}", band(seed=number))
        await eventually(lambda: len(cell.finished) >= 10)
        assert cell.pipeline.status().obstacle is Cause.OVERLOAD
        released.set()
        await eventually(lambda: len(cell.finished) == 30)
    causes = query(cell.url, "SELECT cause FROM reasons")
    assert causes == [("overload",)] * (30 - sum(batches))
    assert max(batches) > 1


async def test_accept_that_cannot_be_committed_is_a_fault_and_is_logged_later(tmp_path):
    async with running_cell(tmp_path, deadline_ms=800) as cell:
        with closing(sqlite3.connect(tmp_path / "data/flawgate.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            passage = await (await cell.send_part("A"))
            await eventually(lambda: cell.rig.plc.inputs.fault_code == Cause.LOG_DOWN)
        assert await cell.gate_for("B") is Gate.PASS
    assert (passage.verdict, passage.reason) == (VerdictCode.FAULT, Cause.LOG_DOWN)
    assert [(row.part_id, row.verdict) for row in cell.records()] == [
        ("A", "fault"),
        ("B", "accept"),
    ]


async def test_long_reader_delays_no_verdict(tmp_path):
    async with running_cell(tmp_path) as cell:
        with closing(sqlite3.connect(tmp_path / "data/flawgate.db")) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM verdicts").fetchall()
            assert await cell.gate_for("A") is Gate.PASS


async def test_records_survive_a_stop_while_the_log_is_locked(tmp_path):
    async with simulated_rig(timeout_s=8) as rig:
        with ExitStack() as lock:
            async with running_agent(rig, tmp_path, deadline_ms=500) as cell:
                other = lock.enter_context(closing(sqlite3.connect(tmp_path / "data/flawgate.db")))
                other.execute("BEGIN IMMEDIATE")
                assert await cell.gate_for("B") is Gate.DIVERT
        async with running_agent(rig, tmp_path) as cell:
            assert await cell.gate_for("C") is Gate.PASS
    assert [row.verdict for row in cell.records()] == ["fault", "accept"]
    assert not list(tmp_path.glob("data/unwritten*"))


async def test_stop_finishes_what_it_can_and_faults_the_rest(tmp_path):
    async with running_cell(tmp_path, deadline_ms=60_000) as cell:
        plc = cell.rig.plc
        await eventually(lambda: plc.ready)
        finished, abandoned = await plc.start_part("A"), await plc.start_part("B")
        cell.pipeline.stop()
        await eventually(lambda: not plc.ready)
        await cell.rig.feed.send("A", SOUND)
        assert (await finished).gate is Gate.PASS
        assert (await abandoned).reason == Cause.STOPPED
    assert [row.verdict for row in cell.records()] == ["accept", "fault"]


@pytest.mark.parametrize(
    ("part", "view", "command", "recipe", "cause"),
    [
        ("A", 1, Command.ABORT, 1, Cause.ABORTED),
        ("A", 1, Command.LAST_VIEW, 2, Cause.WRONG_RECIPE),
        ("A", 2, Command.LAST_VIEW, 1, Cause.UNPAIRED),
        ("A", 1, 0, 1, Cause.UNPAIRED),
        ("", 1, Command.LAST_VIEW, 1, Cause.UNPAIRED),
    ],
)
async def test_doubtful_trigger_is_a_fault(tmp_path, part, view, command, recipe, cause):
    async with running_cell(tmp_path) as cell:
        plc = cell.rig.plc
        await eventually(lambda: plc.ready)
        plc.outputs = plc.outputs._replace(recipe=recipe)
        passage = await plc.start_part(part, view, command)
        await cell.rig.feed.send("A", SOUND)
        assert ((await passage).verdict, (await passage).reason) == (VerdictCode.FAULT, cause)


async def test_blank_frame_with_a_tolerated_spot_is_a_fault(tmp_path):
    recipe = Path(__file__).parents[2] / "config/recipes/small-pores-allowed.toml"
    async with running_cell(tmp_path, recipe=recipe) as cell:
        assert await cell.gate_for("A", POROUS) is Gate.PASS
        assert (await (await cell.send_part("B", POROUS[70:190].copy()))).reason == Cause.EMPTY_BEAM


async def test_engine_that_keeps_failing_stops_the_line_with_every_part_recorded(tmp_path):
    cells = []

    async def run():
        async with running_cell(tmp_path) as cell:
            cells.append(cell)
            await eventually(lambda: cell.rig.plc.ready)
            cell.engine.wait = lambda slot: 1 / 0
            waiting = await cell.rig.plc.start_part("open")
            for number in range(5):
                assert await cell.gate_for(f"P{number}") is Gate.DIVERT
            assert (await waiting).reason == Cause.STOPPED

    with pytest.RaisesGroup(pytest.RaisesExc(InputError, match="failed 5 times in a row")):
        await run()
    assert [row.verdict for row in cells[0].records()] == ["fault"] * 6


async def test_commit_that_hangs_drops_ready(tmp_path, monkeypatch):
    async with running_cell(tmp_path, deadline_ms=500) as cell:
        append, released = SqlLog.append, threading.Event()
        monkeypatch.setattr(SqlLog, "append", lambda *call: released.wait() and append(*call))
        assert await cell.gate_for("A") is Gate.DIVERT
        await eventually(lambda: cell.rig.plc.inputs.fault_code == Cause.LOG_DOWN)
        released.set()
    assert cell.record_of("A").verdict == "fault"


async def test_two_sources_give_the_views_of_one_part(tmp_path):
    with closing(Feed()) as one, closing(Feed()) as other:
        sources = [
            feed.settings.model_copy(update={"name": view, "views": (view,)})
            for feed, view in ((one, "hub"), (other, "rim"))
        ]
        async with running_cell(tmp_path, views=["hub", "rim"], source=sources) as cell:
            await eventually(lambda: cell.rig.plc.ready)
            passage = await cell.rig.plc.start_part("A", 1, Command.VIEW)
            await cell.rig.plc.trigger("A", 2, Command.LAST_VIEW)
            await other.send("A", POROUS)
            await one.send("A", SOUND)
            assert (await passage).verdict is VerdictCode.REJECT
            other.close()
            await eventually(lambda: cell.pipeline.status().obstacle is Cause.SOURCE_DOWN)
    assert query(cell.url, "SELECT view FROM indications") == [("rim",)]


async def test_two_sources_share_batches(tmp_path):
    with closing(Feed()) as one, closing(Feed()) as other:
        sources = [f.settings.model_copy(update={"name": n}) for f, n in ((one, "a"), (other, "b"))]
        async with running_cell(tmp_path, source=sources, plc=None) as cell:
            await eventually(lambda: cell.pipeline.status().obstacle is None)
            wait, released, batches = cell.engine.wait, threading.Event(), []

            def held(slot):
                released.wait()
                batches.append(len(outputs := wait(slot)))
                return outputs

            cell.engine.wait = held
            for part, feed in zip("ABCD", (one, one, one, other), strict=True):
                await feed.send(part, SOUND)
                await asyncio.sleep(0.1)
            released.set()
            await eventually(lambda: len(cell.finished) == 4)
    assert batches == [1, 3]


async def test_frame_that_waited_in_the_sender_does_not_serve_a_later_part_of_its_id(tmp_path):
    async with simulated_rig(timeout_s=8) as rig:
        waiting = asyncio.create_task(rig.feed.send("7", SOUND))
        async with running_agent(rig, tmp_path) as cell:
            await waiting
            await eventually(lambda: rig.plc.ready)
            passage = await rig.plc.start_part("7")
            await asyncio.sleep(0.2)
            await rig.feed.send("7", POROUS)
            assert (await passage).verdict is VerdictCode.REJECT
    assert query(cell.url, "SELECT kind FROM events ORDER BY at")[0] == ("frame_dropped",)


async def test_view_of_several_frames_needs_them_all(tmp_path):
    async with running_cell(tmp_path, plc=None, deadline_ms=500) as cell:
        for part, indices in {"whole": [1, 0, 2], "holed": [0, 2], "unended": [0, 1]}.items():
            for index in indices:
                await cell.rig.feed.send(part, SOUND, index=index, last=index == 2)
        await eventually(lambda: len(cell.finished) == 3)
    assert [row.verdict for row in cell.records()] == ["accept", "fault", "fault"]


def write_recipes(folder):
    """Recipe 1 forbids pores in one view. Recipe 2 tolerates them, and has a view of a casting."""
    rule = '[[rules]]\nviews = ["{}"]\nclasses = {}\n{}\n'.format
    weld, casting = (list(Model.load(name).card.classes) for name in ("weld", "casting"))
    (folder / "1.toml").write_text('name = "strict"\n[views.top]\n' + rule("top", weld, ""))
    (folder / "2.toml").write_text(
        'name = "lax"\nnumber = 2\n[views.top]\n[views.hub]\nmodel = "casting"\n'
        + rule("top", weld, "max_count = 5")
        + rule("hub", casting, "max_count = 5")
    )
    return {"recipe": ["1.toml", "2.toml"]}


async def test_plc_changes_the_recipe_between_parts_and_never_within_one(tmp_path):
    async with running_cell(tmp_path, **write_recipes(tmp_path)) as cell:
        plc, feed = cell.rig.plc, cell.rig.feed

        async def choose(number):
            plc.outputs = plc.outputs._replace(recipe=number)
            await eventually(lambda: plc.ready and plc.inputs.recipe == number)

        await choose(1)
        in_flight = await plc.start_part("A")
        await choose(2)
        lax = await plc.start_part("B", 1, Command.VIEW)
        await plc.trigger("B", 2, Command.LAST_VIEW)
        for part, view in (("A", "top"), ("B", "top"), ("B", "hub")):
            await feed.send(part, POROUS, view=view)
        mixed = await plc.start_part("C", 1, Command.VIEW)
        await choose(1)
        await plc.trigger("C", 1, Command.LAST_VIEW)
        assert ((await in_flight).verdict, (await lax).gate) == (VerdictCode.REJECT, Gate.PASS)
        assert (await mixed).verdict is VerdictCode.FAULT
    assert cell.record_of("A").fingerprint != cell.record_of("B").fingerprint
    found = query(cell.url, "SELECT DISTINCT view, class FROM indications ORDER BY view")
    assert found == [("hub", "gas_hole"), ("top", "porosity")]


async def test_feed_names_the_recipe_and_a_part_without_one_faults(tmp_path):
    async with running_cell(tmp_path, plc=None, **write_recipes(tmp_path)) as cell:
        for part, recipe in {"A": "strict", "B": 1, "C": None, "D": 7}.items():
            await cell.rig.feed.send(part, SOUND, recipe=recipe)
        await eventually(lambda: len(cell.finished) == 4)
    assert [cell.record_of(part).verdict for part in "ABCD"] == ["accept"] * 2 + ["fault"] * 2


async def test_ready_falls_while_results_pile_up_before_the_plc(tmp_path):
    async with running_cell(tmp_path, deadline_ms=2000) as cell:
        plc = cell.rig.plc
        plc.acknowledges = False
        for part in "ABC":
            await cell.send_part(part)
        await eventually(lambda: not plc.ready and plc.inputs.fault_code == Cause.OVERLOAD)
        plc.acknowledges = True
        assert await cell.gate_for("D") is Gate.PASS


async def test_an_error_in_the_rules_is_a_fault_that_the_plc_hears_at_once(tmp_path, monkeypatch):
    async with running_cell(tmp_path) as cell:
        with monkeypatch.context() as patch:
            patch.setattr(Judge, "__call__", lambda *_: 1 / 0)
            passage = await (await cell.send_part("A"))
        assert (passage.verdict, passage.reason) == (VerdictCode.FAULT, Cause.INFERENCE_FAILED)
        assert "ZeroDivisionError" in cell.record_of("A").reason
        assert await cell.gate_for("B") is Gate.PASS


async def test_what_keeps_the_plc_from_hearing_ready_is_told_to_people_too(tmp_path):
    async with running_cell(tmp_path) as cell:
        await eventually(lambda: cell.rig.plc.ready)
        cell.rig.plc.outputs = cell.rig.plc.outputs._replace(recipe=7)
        await eventually(lambda: cell.rig.plc.inputs.fault_code == Cause.WRONG_RECIPE)
        assert cell.pipeline.status().obstacle is Cause.WRONG_RECIPE

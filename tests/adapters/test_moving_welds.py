"""Filmed welds through the whole line."""

import asyncio
import itertools
import json

import numpy as np
import pytest

from adapters.plc.signals import Command, VerdictCode
from adapters.sim.plc import Gate
from adapters.sim.rig import simulated_rig
from agent.inspection.welds.tracking import Tracker
from agent.values.verdicts import Cause
from tests.adapters.cell import eventually, query, running_agent, running_cell
from tests.adapters.test_genicam import camera_cell
from tests.welds import LongWeld, scattered

TRAVELS = {
    "encoder": 'by = "encoder", encoder_step = "0.02 mm"',
    "speed": 'by = "speed", speed = "60 mm/s", frame_rate = 25',
    "images": 'by = "images"',
}


def recipe_in(folder, travel, view="along_deg = 180", rule="max_count = 99"):
    (folder / "r.toml").write_text(
        f'name = "r"\n[views.weld]\n{view}\ntravel = {{ {travel} }}\n'
        f'[[rules]]\nclasses = ["porosity"]\n{rule}\n'
        '[[rules]]\nclasses = ["crack", "lack_of_fusion", "lack_of_penetration", "slag_inclusion"]'
    )
    return {"recipe": "r.toml", "pixel_mm": 0.1}


async def film(feed, weld, travels, *, lose=(), end=True, **camera):
    for index, travel_px in enumerate(travels):
        if index not in lose:
            last, pixels = end and index + 1 == len(travels), weld.frame(travel_px, **camera)
            await feed.send(
                "W", pixels, index=index, last=last, encoder=1000 + 5 * float(travel_px)
            )
            await asyncio.sleep(0)


async def judged(folder, keys, weld, travels, **how):
    async with running_cell(folder, plc=None, **{"deadline_ms": 60_000} | keys) as cell:
        await film(cell.rig.feed, weld, travels, **how)
        await eventually(lambda: any(not verdict.section for verdict in cell.finished))
    return cell


@pytest.mark.parametrize("by", TRAVELS)
@pytest.mark.parametrize("moves_deg", [180, 20, 270])
async def test_each_pore_counts_once_at_its_place(tmp_path, by, moves_deg):
    rng = np.random.default_rng(moves_deg)
    weld = LongWeld(2600, scattered(rng, 2500, 14), seed=moves_deg)
    # Unless the speed is set, it varies, and the weld even stands and backs up.
    steps = np.full(100, 24) if by == "speed" else (22 + 35 * np.sin(np.arange(130) / 3)).round()
    travels = [travel for travel in np.append(0, steps.cumsum()).clip(0) if travel <= 2400]
    keys = recipe_in(tmp_path, TRAVELS[by], f"along_deg = {moves_deg}")
    cell = await judged(tmp_path, keys, weld, travels, moves_deg=moves_deg)
    assert cell.record_of("W").verdict == "accept"
    places = np.ravel(query(cell.url, "SELECT position_px FROM indications ORDER BY 1"))
    assert places == pytest.approx(weld.pores_xy[:, 0], rel=0.01, abs=1.5)


@pytest.mark.parametrize(("last_x", "expected"), [(1090, "reject"), (1130, "accept")])
async def test_window_runs_across_frames(tmp_path, last_x, expected):
    weld = LongWeld(1500, [(100, 0), (600, 10), (last_x, -10)])
    keys = recipe_in(tmp_path, TRAVELS["speed"], rule='max_count = 2\nwithin = "100 mm"')
    cell = await judged(tmp_path, keys, weld, range(0, 1100, 24))
    assert cell.record_of("W").verdict == expected


@pytest.mark.parametrize(
    ("by", "lose", "view", "words"),
    [
        ("speed", range(10, 20), "", None),
        ("speed", range(10, 30), "", "no frame covers 59.6 mm to 72.4 mm"),
        ("images", range(10, 30), "", "do not show how the weld moved"),
        ("encoder", [0], "", "its first frame was lost"),
        ("encoder", [], 'weld_length = "200 mm"', "only 156.0 mm of the weld's 200.0 mm"),
    ],
)
async def test_lost_frames_are_a_fault_exactly_if_a_stretch_goes_unseen(
    tmp_path, by, lose, view, words
):
    keys = recipe_in(tmp_path, TRAVELS[by], f"along_deg = 180\n{view}")
    cell = await judged(tmp_path, keys, LongWeld(1700, []), range(0, 1200, 24), lose=lose)
    row = cell.record_of("W")
    assert (
        (row.verdict, words in row.reason) == ("fault", True) if words else row.verdict == "accept"
    )


async def test_endless_weld_is_marked_in_sections_and_none_of_them_opens_its_gate(tmp_path):
    weld = LongWeld(3400, [(300, 0), (950, 0), (1060, 9), (1700, 0)])
    rule = 'max_count = 1\nwithin = "30 mm"'
    keys = recipe_in(tmp_path, TRAVELS["speed"] + ', section = "50 mm"', rule=rule)
    async with simulated_rig(timeout_s=30) as rig, running_agent(rig, tmp_path, **keys) as cell:
        await eventually(lambda: rig.plc.ready)
        passage = await rig.plc.start_part("W")
        await film(rig.feed, weld, range(0, 2900, 24), lose=range(88, 108), end=False)
        await eventually(lambda: len(rig.plc.marks) == 5)
        assert not passage.done()
        await rig.feed.send("W", weld.frame(2904), index=121, last=True)
        assert (await passage).gate is Gate.DIVERT
    words = ["ACCEPT", "REJECT", "REJECT", "ACCEPT", "FAULT", "FAULT", "ACCEPT"]
    assert rig.plc.marks == [(b"W", n, VerdictCode[word]) for n, word in enumerate(words, 1)]
    assert cell.record_of("W#2").reason.startswith("porosity: count 2 in 30 mm")
    assert cell.record_of("W").reason.startswith("section 5, 200 to 250 mm: no frame covers")
    sql = "SELECT DISTINCT ROUND(position_px / 10) FROM indications ORDER BY 1"
    assert np.ravel(query(cell.url, sql)).tolist() == [30, 95, 106, 170]
    assert json.loads(query(cell.url, "SELECT region FROM reasons WHERE rule IS NOT NULL")[0][0])


async def test_weld_with_a_frame_that_raised_an_error_is_a_fault(tmp_path, monkeypatch):
    add, calls = Tracker.add, itertools.count()
    monkeypatch.setattr(Tracker, "add", lambda *call: add(*call) if next(calls) != 2 else 1 / 0)
    await judged(
        tmp_path, recipe_in(tmp_path, TRAVELS["speed"]), LongWeld(900, []), [0, 24, 48, 72]
    )
    [(verdict, reason)] = query(
        f"sqlite:///{tmp_path}/data/flawgate.db", "SELECT verdict, reason FROM verdicts"
    )
    assert (verdict, "error in judging" in reason) == ("fault", True)


async def test_film_that_stops_coming_is_a_fault_though_it_may_outlast_the_deadline(tmp_path):
    weld, keys = LongWeld(900, []), recipe_in(tmp_path, TRAVELS["speed"])
    async with running_cell(tmp_path, plc=None, deadline_ms=700, **keys) as cell:
        await eventually(lambda: cell.pipeline.status().obstacle is None)
        for index in range(8):
            await cell.rig.feed.send("W", weld.frame(24 * index), index=index)
            await asyncio.sleep(0.2)
        assert not cell.finished
        await eventually(lambda: cell.finished)
    assert cell.finished[0].reasons[0].cause is Cause.FRAME_LOST


async def test_camera_films_from_the_trigger_until_the_plc_ends_it(tmp_path, producer, world):
    world.show(LongWeld(900, [(200, 0)]).frame(0))
    keys = recipe_in(tmp_path, TRAVELS["images"], rule="max_count = 1")
    async with camera_cell(tmp_path, producer, "free-run", **keys) as cell:
        await eventually(lambda: cell.rig.plc.ready)
        passage, world.dropped = await cell.rig.plc.start_part("W"), 0
        await eventually(lambda: world.exposures > 10)
        world.dropped = 2
        await eventually(lambda: world.exposures > 20)
        assert not passage.done()
        await cell.rig.plc.trigger("W", 1, Command.END_FILM)
        assert (await passage).gate is Gate.PASS
        await eventually(lambda: not world.acquiring)
    assert query(cell.url, "SELECT COUNT(*) FROM indications") == [(1,)]

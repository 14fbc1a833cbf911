"""The pictures that are kept for a verdict, and their budget."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
import tifffile

from adapters.store.audit import Audit
from adapters.store.backup import copy_data
from adapters.store.database import open_log, read_log
from adapters.store.evidence_store import EvidenceStore
from adapters.store.log import SqlLog
from agent.values.events import Decision, Disposition, Event, EventKind
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import Cause, Outcome, Reason, Verdict
from tests.adapters.cell import eventually, query, running_cell
from tests.adapters.test_moving_welds import TRAVELS, judged, recipe_in
from tests.conftest import POROUS, SOUND
from tests.welds import LongWeld

KEPT = "SELECT part_id, view, path FROM evidence JOIN verdicts v ON v.id = inspection_id "
KEPT += "ORDER BY at"
EVENTS = "SELECT part_id FROM events JOIN inspections i ON i.id = inspection_id WHERE kind = '{}'"
PICTURES = 10


def kept(cell, folder):
    rows = query(cell.url, KEPT)
    return [(part, view) for part, view, path in rows if (folder / "data" / path).exists()]


def problems_in(folder):
    with read_log(folder / "data") as engine, engine.connect() as connection:
        return list(Audit(connection, folder / "data").problems())


@pytest.mark.parametrize("polarity", ["voids-bright", "voids-dark"])
async def test_every_view_of_a_diverted_part_is_kept_to_the_bit(tmp_path, polarity):
    sound, porous = (one if polarity == "voids-bright" else ~one for one in (SOUND, POROUS))
    async with running_cell(
        tmp_path, views=["hub", "rim"], deadline_ms=800, polarity=polarity
    ) as cell:
        for part, *frames in (("A", sound, sound), ("B", sound, porous), ("C", sound, None)):
            await cell.gate_for(part, *frames)
    assert kept(cell, tmp_path) == [("B", "hub"), ("B", "rim"), ("C", "hub")]
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "data" / query(cell.url, KEPT)[1].path), porous
    )


async def test_oldest_evidence_makes_room_and_the_log_says_so(tmp_path):
    evidence = {"budget_gb": PICTURES * SOUND.nbytes / 1e9, "accepted_one_in": 2}
    async with running_cell(tmp_path, evidence=evidence) as cell:
        for number in range(24):
            await cell.gate_for(f"{number:02}")
    present = [part for part, _ in kept(cell, tmp_path)]
    removed = sorted(part for (part,) in query(cell.url, EVENTS.format("evidence_removed")))
    assert removed + present == [f"{number:02}" for number in range(0, 24, 2)]
    assert (len(present), problems_in(tmp_path)) == (8, [])


async def test_what_awaits_review_stays_and_a_full_budget_stops_the_line(tmp_path):
    evidence = {"budget_gb": PICTURES * SOUND.nbytes / 1e9}
    async with running_cell(tmp_path, mode="assisted", evidence=evidence) as cell:
        await cell.gate_for("rejected", POROUS)
        for number in range(9):
            await cell.gate_for(str(number))
        await eventually(lambda: cell.rig.plc.inputs.fault_code == Cause.EVIDENCE_FULL)
        passage = await cell.rig.plc.start_part("heedless")
        await cell.rig.feed.send("heedless", SOUND)
        await passage
    assert [part for part, _ in kept(cell, tmp_path)] == list("012345678")
    assert query(cell.url, EVENTS.format("evidence_lost")) == [("heedless",)]


class Storing:
    """A shelf with room for ten pictures, under a clock that runs backwards."""

    def __init__(self, engine, data):
        self.log = SqlLog(engine, data, cell="c", mode="shadow", fingerprint=Fingerprint("{}"))
        self.open = lambda: EvidenceStore(engine, data, PICTURES * SOUND.nbytes)
        self.store, self.data, self.paths = self.open(), data, []

    def keep(self, outcome=Outcome.REJECT, log=None):
        verdict = Verdict("A", (Reason(Cause.TOO_LARGE, "", outcome),), 0)
        entry = self.store.save(verdict, 1, ("main", 0), SOUND, "voids-bright")
        self.log.append([verdict, replace(entry, at=entry.at - timedelta(len(self.paths)))])
        self.paths.append(self.data / entry.path)
        self.store.make_room(log or self.log.append)
        return verdict

    def present(self):
        return [number for number, path in enumerate(self.paths) if path.exists()]


@pytest.fixture
def storing(tmp_path):
    (data := tmp_path / "data").mkdir()
    with open_log(data) as engine:
        yield Storing(engine, data)


def test_evidence_goes_in_the_order_it_came_whatever_the_clock_and_once_it_is_reviewed(storing):
    doubtful = storing.keep(Outcome.REVIEW)
    for _ in range(11):
        storing.keep()
    assert storing.present() == [0, *range(5, 12)]
    storing.log.append([Decision(doubtful.id, "level 3", Disposition.ACCEPT, "", "{}")])
    storing.keep()
    assert storing.present() == [*range(5, 13)]


@pytest.mark.parametrize("killed", [False, True])
def test_removal_that_the_log_takes_late_is_asked_for_once_and_then_done(storing, killed):
    waiting = []
    for _ in range(9):
        storing.keep(log=waiting.extend)
    storing.store.make_room(waiting.extend)
    assert (len(waiting), storing.present()) == (1, [*range(9)])
    storing.log.append(waiting)
    (storing.open() if killed else storing.store).make_room(waiting.extend)
    assert (len(waiting), storing.present()) == (1, [*range(1, 9)])


def test_picture_that_cannot_be_deleted_holds_up_neither_the_others_nor_a_start(storing):
    storing.keep()
    storing.paths[0].unlink()
    storing.paths[0].mkdir()
    for _ in range(9):
        storing.keep()
    assert (storing.present(), storing.open().is_crowded) == ([0, *range(2, 10)], False)


def test_restore_leaves_out_the_pictures_that_have_made_room(storing, tmp_path):
    for _ in range(12):
        storing.keep()
        copy_data(storing.data, tmp_path / "backup")
    copy_data(tmp_path / "backup", tmp_path / "restored")
    counts = [len(list((tmp_path / name).rglob("*.tif"))) for name in ("backup", "restored")]
    assert counts == [12, 8]


async def test_of_a_film_the_frames_that_show_something_are_kept(tmp_path):
    keys = recipe_in(tmp_path, TRAVELS["encoder"], rule="")
    cell = await judged(tmp_path, keys, LongWeld(1300, np.array([[700, 0]])), range(0, 1200, 40))
    pages = [page for (page,) in query(cell.url, "SELECT page FROM evidence")]
    assert cell.record_of("W").verdict == "reject"
    assert 6 <= len(pages) <= 11
    assert all(40 * page - 10 <= 700 <= 40 * page + 394 for page in pages)


def test_an_entry_that_comes_twice_in_one_commit_is_sealed_as_it_is_stored(tmp_path):
    (data := tmp_path / "data").mkdir()
    with open_log(data) as engine:
        log = SqlLog(engine, data, cell="c", mode="shadow", fingerprint=Fingerprint("{}"))
        log.append([Event(EventKind.EVIDENCE_REMOVED, None, text, id="same") for text in "ab"])
    assert problems_in(tmp_path) == []


async def test_a_section_keeps_the_frames_that_show_it(tmp_path):
    keys = recipe_in(tmp_path, TRAVELS["encoder"] + ', section = "50 mm"', rule="")
    weld = LongWeld(2000, np.array([[950, 0], [1060, 0], [1700, 0]]))
    cell = await judged(tmp_path, keys, weld, range(0, 1600, 40))
    rows = query(
        cell.url, "SELECT part_id, page FROM evidence JOIN verdicts v ON v.id = inspection_id"
    )
    for part, x in (("W#2", 950), ("W#3", 1060), ("W#4", 1700)):
        assert sum(40 * page <= x <= 40 * page + 384 for own, page in rows if own == part) >= 4
    assert max(page for own, page in rows if own == "W#2") * 40 <= 1000

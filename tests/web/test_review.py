import io
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import tifffile

from adapters.store.queries import Search
from agent.values.verdicts import Cause
from detector.data.dataset import load_items
from flawgate.app.records import open_records
from tests.adapters.cell import eventually
from tests.adapters.test_moving_welds import TRAVELS, film, recipe_in
from tests.conftest import POROUS
from tests.web.station import PICTURES, as_, running_station
from tests.welds import LongWeld

CONFIRMED = {"status": "confirmed", "number": 1, "class": "porosity"}


async def test_decisions_are_added_and_change_neither_verdict_nor_gate(station):
    held = await station.send("P1", "review")
    assert [part["id"] for part in (await station.get("/api/queue"))["parts"]] == [held]
    await station.decide(held, "accept", comment="within the drawing")
    await station.decide(held, "reject", 409, seen=0)
    await station.decide(held, "reject", comment="on second look", marks=[CONFIRMED], seen=1)

    assert station.sql("SELECT author, disposition, comment FROM decisions ORDER BY at") == [
        ("inspector", "accept", "within the drawing"),
        ("inspector", "reject", "on second look"),
    ]
    assert station.cell.record_of("P1").verdict == "review"
    assert station.sql("SELECT kind FROM events") == [("acknowledged",)]
    assert (await station.get("/api/queue"))["total"] == 0
    assert (await station.get("/api/parts"))["parts"][0]["disposition"] == "reject"
    await station.get("/api/parts?since=0001-01-01T00:00", 400)
    assert (await station.get(f"/api/parts/{held}"))["decisions"][1]["marks"] == [CONFIRMED]
    with open_records(station.folder / "data") as records:
        assert records.verify(None)["ok"]
    with closing(sqlite3.connect(station.folder / "data/flawgate.db")) as database, database:
        database.execute("UPDATE decisions SET author = 'another'")
    with open_records(station.folder / "data") as records:
        assert not records.verify(None)["ok"]


async def test_unsound_decisions_are_refused(station):
    fault, reject = await station.send("P1", "fault"), await station.send("P2", "reject")
    assert (
        "cannot be accepted" in (await station.decide(fault, "accept", 400, comment="ok"))["error"]
    )
    assert "say in the comment" in (await station.decide(reject, "accept", 400))["error"]
    own, other = [
        (await station.get(f"/api/parts/{i}"))["evidence"][0]["id"] for i in (reject, fault)
    ]
    drawn = {"status": "drawn", "class": "crack", "picture": own, "box": [1, 1, 9, 9]}
    for marks in (
        [CONFIRMED] * 2,
        [CONFIRMED | {"number": 7}],
        [drawn | {"picture": other}],
        [drawn | {"box": [1, 1, 321, 9]}],
        [drawn | {"class": " "}],
    ):
        assert "marks" in (await station.decide(reject, "reject", 400, marks=marks))["error"]
    await station.decide("unknown", "reject", 404)
    await station.decide(reject, "reject", 400, author="another")
    assert not station.sql("SELECT * FROM decisions")
    await station.decide(fault, "reinspect")


async def test_decision_waits_for_a_log_that_is_down(station):
    held = await station.send("P1", "review")
    with closing(sqlite3.connect(station.folder / "data/flawgate.db")) as lock:
        lock.execute("BEGIN IMMEDIATE")
        assert not (await station.decide(held, "reject", 202))["committed"]
    assert await eventually(lambda: station.sql("SELECT author FROM decisions")) == [("inspector",)]


async def test_pictures_come_bit_for_bit_unless_they_were_changed(station):
    held = await station.send("../../x", "review")
    [row] = (await station.get(f"/api/parts/{held}"))["evidence"]
    path = f"/api/parts/{held}/pictures/{row['id']}"
    assert await station.get(f"{path}.raw") == POROUS.astype("<u2").tobytes()
    assert np.array_equal(tifffile.imread(io.BytesIO(await station.get(f"{path}.tif"))), POROUS)
    tifffile.imwrite(station.folder / "data" / row["path"], PICTURES["accept"])
    assert "not the file that was kept" in (await station.get(f"{path}.raw", 400))["error"]


async def test_marks_export_as_a_set_that_training_reads(station):
    await station.get("/api/training.zip", 401)
    await station.get("/api/training.zip", 400, headers=as_("inspector"))
    confirmed, dismissed, unmarked = [await station.send(f"../{n}", "review") for n in range(3)]
    picture = (await station.get(f"/api/parts/{confirmed}"))["evidence"][0]["id"]
    drawn = {"status": "drawn", "class": "crack", "picture": picture, "box": [10, 90, 60, 99]}
    await station.decide(confirmed, "reject", marks=[CONFIRMED | {"class": "slag"}, drawn])
    await station.decide(dismissed, "reject", marks=[CONFIRMED])
    await station.decide(dismissed, "accept", marks=[CONFIRMED | {"status": "dismissed"}])
    await station.decide(unmarked, "accept")

    archive = await station.get("/api/training.zip", headers=as_("inspector"))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(station.folder / "page")
    with open_records(station.folder / "data") as records:
        records.write_training(Search(), station.folder / "command")
    for folder in ("page", "command"):
        items = {one.name[:32]: one.example for one in load_items(station.folder / folder)}
        assert {key: [flaw.name for flaw in one.flaws] for key, one in items.items()} == {
            confirmed: ["slag", "crack"],
            dismissed: [],
        }
        assert np.array_equal(items[confirmed].pixels, POROUS)


async def test_deciding_frees_a_full_evidence_budget(tmp_path):
    async with running_station(tmp_path, evidence={"budget_gb": 3.1e-9 * POROUS.nbytes}) as station:
        held = [await station.send(f"P{number}", "review") for number in range(3)]
        await eventually(lambda: station.cell.pipeline.status().obstacle is Cause.EVIDENCE_FULL)
        await station.decide(held[1], "reject")
        await eventually(lambda: station.cell.pipeline.status().obstacle is None)
        kept = [(await station.get(f"/api/parts/{one}"))["evidence"][0]["kept"] for one in held]
        assert kept == [True, False, True]


async def test_sections_of_a_weld_are_linked_counted_once_and_never_exported(tmp_path):
    recipe_in(
        tmp_path, TRAVELS["encoder"] + ', section = "50 mm"', rule='max_count = 1\nwithin = "30 mm"'
    )
    async with running_station(tmp_path, (tmp_path / "r.toml").read_text(), plc=None) as station:
        weld = LongWeld(3000, np.array([[950, 0], [1060, 0]]))
        await film(station.cell.rig.feed, weld, range(0, 2600, 40), end=False)
        state = await station.state(
            lambda s: s["recent"] and s["recent"][0]["verdict"] == "accept" and s["last"]
        )
        assert (state["last"]["verdict"], state["inspecting"]) == ("reject", "W")
        ids = dict(station.sql("SELECT part_id, id FROM verdicts"))
        related = (await station.get(f"/api/parts/{ids['W#2']}"))["related"]
        assert [row["part_id"] for row in related] == ["W#3"]
        assert (await station.get("/api/trends"))["maps"][0]["flaws"] == 2
        await station.decide(ids["W#2"], "accept", comment="sound")
        await station.get("/api/training.zip", 400, headers=as_("inspector"))

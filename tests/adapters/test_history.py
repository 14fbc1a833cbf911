import json
import random
import shutil
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from adapters.store import history, search_index
from adapters.store.database import open_log, read_log
from adapters.store.history import Filter, History, Listing
from adapters.store.log import SqlLog
from agent.values.events import Decision, Disposition, Event, EventKind
from agent.values.fingerprint import Fingerprint
from agent.values.scenes import Pose, Scene
from agent.values.verdicts import Cause, FrameResult, Mode, Outcome, Reason, Section, Verdict
from detector.errors import InputError
from detector.indications import Indications

START = datetime(2027, 1, 1, tzinfo=UTC)
SETUPS = {name: Fingerprint(json.dumps({"recipe": {"name": name}})) for name in ("hub", "rim")}


def verdict_of(number, outcome="reject", flaw="crack", recipe="hub", shift=(0, 0)):
    box = np.array([[100, 40, 120, 60]], np.float32)
    found = Indications(np.array([flaw]), np.ones(1, np.float32), box) if flaw else Indications()
    return Verdict(
        f"S{number:04}",
        () if outcome == "accept" else (Reason(Cause.TOO_LARGE, "why", Outcome(outcome)),),
        0,
        (FrameResult("main", number, None, shape=(240, 480)),),
        (Scene("main", found, pose=Pose(0, *shift)),),
        fingerprint=SETUPS[recipe],
        decided_at=START + timedelta(minutes=7 * number),
    )


def append(folder, entries):
    with open_log(folder) as engine:
        SqlLog(engine, folder, cell="c", mode=Mode.SHADOW, fingerprint=SETUPS["hub"]).append(
            entries
        )


@pytest.fixture
def opened(tmp_path):
    append(tmp_path, [])
    with read_log(tmp_path) as engine:
        yield lambda: History(engine, tmp_path)


def test_searches_and_trends_agree_with_a_plain_count(tmp_path, opened):
    rng, asked, truth = random.Random(0), opened(), []
    for _ in range(6):
        for number in range(len(truth), len(truth) + 40):
            outcome, flaw = rng.choice(list(Outcome)), rng.choice(["crack", "pore", None])
            one = verdict_of(number, outcome, flaw, recipe := rng.choice(list(SETUPS)))
            withdrawn = [Event(EventKind.WITHDRAWN, one.id)] * (
                outcome == "accept" and number % 3 == 0
            )
            append(tmp_path, [one, *withdrawn])
            facts = {"verdict": "fault" if withdrawn else outcome, "class": flaw, "recipe": recipe}
            truth.append((one, facts | {"serial": one.part_id[:4]}))
        for _ in range(15):
            keys = dict(rng.sample(list(rng.choice(truth)[1].items()), rng.randrange(4)))
            keys = {key: value for key, value in keys.items() if value}
            since, until = sorted(START + timedelta(minutes=rng.uniform(0, 1700)) for _ in "ab")
            expected = [
                (one.id, facts["verdict"])
                for one, facts in truth[::-1]
                if keys.items() <= facts.items() and since <= one.decided_at < until
            ]
            keys |= {"since": since, "until": until}
            found, page = [], {"next": 10**9}
            while page["next"] is not None:
                page = asked.search(Listing(**keys, limit=17, before=page["next"]))
                found += [(row["id"], row["verdict"]) for row in page["parts"]]
            assert (found, page["total"]) == (expected, len(expected))
            trends, counts = asked.trends(Filter(**keys)), Counter(v for _, v in expected)
            assert all(sum(p[word] for p in trends["periods"]) == counts[word] for word in Outcome)
            assert sum(one["parts"] for one in trends["causes"]) == len(found) - counts["accept"]


def test_queue_holds_what_nobody_has_decided_and_sections_are_no_parts(tmp_path, opened):
    first, second = verdict_of(1, "review"), verdict_of(2, "review")
    section = replace(verdict_of(3, "review"), section=Section(1, 0, 100, "mm"))
    append(tmp_path, [first, second, verdict_of(4), section])
    assert (asked := opened()).queue()["total"] == 3
    append(tmp_path, [Decision(second.id, "a", Disposition.REJECT, "", "[]")])
    assert [row["part_id"] for row in asked.queue()["parts"]] == ["S0001", "S0003#1"]
    assert sum(period["review"] for period in asked.trends(Filter())["periods"]) == 2


def test_map_puts_flaws_where_they_lie_on_the_part(tmp_path, opened):
    append(tmp_path, [verdict_of(1), verdict_of(2, shift=(100, 20)), verdict_of(3, "fault")])
    [drawn] = opened().trends(Filter())["maps"]
    assert (drawn["box"], drawn["cell_px"]) == ([0, 0, 480, 240], 10)
    assert drawn["cells"] == [[11, 5, 1], [21, 7, 1]]


@pytest.mark.parametrize("mishap", [None, "cut", "restored"])
def test_saved_catalogue_never_changes_an_answer(tmp_path, monkeypatch, mishap):
    def serials():
        with read_log(tmp_path) as engine:
            return [row["part_id"] for row in History(engine, tmp_path).queue()["parts"]]

    monkeypatch.setattr(search_index, "_SAVED_EVERY", 0)
    append(tmp_path, [verdict_of(1, "review")])
    shutil.copy(tmp_path / "flawgate.db", tmp_path / "backup")
    append(tmp_path, [verdict_of(2, "review")])
    assert serials() == ["S0001", "S0002"]
    saved = (tmp_path / "catalogue.npz").read_bytes()
    if mishap == "cut":
        (tmp_path / "catalogue.npz").write_bytes(saved[:-99])
    if mishap == "restored":
        shutil.copy(tmp_path / "backup", tmp_path / "flawgate.db")
    append(tmp_path, [verdict_of(3), verdict_of(4, "review")])
    assert serials() == ["S0001", *["S0002"] * (mishap != "restored"), "S0004"]


def test_a_serial_that_fits_too_many_is_refused(tmp_path, opened, monkeypatch):
    monkeypatch.setattr(history, "_MOST_SERIALS", 2)
    append(tmp_path, list(map(verdict_of, range(3))))
    with pytest.raises(InputError, match="give more of it"):
        opened().search(Listing(serial="S"))
    assert opened().search(Listing(serial="%"))["total"] == 0

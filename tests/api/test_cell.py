"""`flawgate.Cell`: the whole line, with a panel that the user's program drives."""

import asyncio
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager

import numpy as np
import pytest

import flawgate
from adapters.plc.signals import Command, VerdictCode
from adapters.sim.plc import Gate
from adapters.sim.rig import free_port, simulated_rig
from agent.values.verdicts import Cause
from tests.adapters.cell import eventually, query
from tests.cli.conftest import lines, run_in
from tests.conftest import POROUS, SOUND, band


def config(folder, *more, web="web.enabled = false"):
    keys = 'polarity = "voids-bright"', 'model = "weld"', 'source.type = "python"'
    (path := folder / "cell.toml").write_text(
        "\n".join([*keys, "frame_shape = [256, 320]", web, *more])
    )
    return path


def logged(folder):
    sql = "SELECT part_id, verdict FROM verdicts ORDER BY part_id NULLS FIRST"
    return query(f"sqlite:///{folder}/data/flawgate.db", sql)


@asynccontextmanager
async def with_plc(folder, serve, *more, deadline_ms=5000):
    """Run a user's loop on a thread, against a simulated PLC."""
    async with simulated_rig(timeout_s=8) as rig:
        plc = f'plc = {{type = "modbus", host = "127.0.0.1", port = {rig.settings.port}}}'
        path = config(folder, 'mode = "assisted"', f"deadline_ms = {deadline_ms}", plc, *more)
        cell = await asyncio.to_thread(flawgate.Cell, path)
        serving = asyncio.create_task(asyncio.to_thread(serve, cell))
        try:
            await eventually(lambda: rig.plc.ready)
            yield rig.plc, cell
        finally:
            await asyncio.to_thread(cell.close)
            await serving


def test_each_frame_that_was_sent_is_judged_logged_and_replayed(tmp_path):
    results, buffer, record = [], np.empty_like(SOUND), tmp_path / "line.mcap"
    with flawgate.Cell(config(tmp_path), on_result=results.append, record=record) as cell:
        for number in range(30):
            buffer[:] = band(400 * (number % 2), seed=number)
            cell.send(buffer, f"P{number:02}")
    wanted = [(f"P{number:02}", ["accept", "reject"][number % 2]) for number in range(30)]
    assert [(one.part_id, one.verdict) for one in results] == logged(tmp_path) == wanted
    [replayed] = lines(run_in(tmp_path, "replay", record, "--json"))
    assert (replayed["parts"], replayed["flipped"], replayed["changes"]) == (30, [], [])


def test_frozen_malformed_lost_and_missing_frames_are_faults(tmp_path):
    results, path = [], config(tmp_path, 'views = ["a", "b"]', "deadline_ms = 1000")
    with flawgate.Cell(path, on_result=results.append) as cell:
        seconds = {"frozen": band(seed=0), "malformed": SOUND[0], "sound": band(seed=99)}
        for seed, (part, pixels) in enumerate(seconds.items()):
            cell.send(band(seed=seed), part, "a")
            cell.send(pixels, part, "b")
        cell.send(band(seed=5), "half", "a")
        cell.report_loss("the SDK timed out")
        with pytest.raises(flawgate.InputError, match="the frame: part"):
            cell.send(SOUND, "")
    faults = [(part, "fault") for part in (None, "frozen", "half", "malformed")]
    assert logged(tmp_path) == [*faults, ("sound", "accept")]
    assert "the SDK timed out" in {reason for one in results for reason in one.reasons}
    with pytest.raises(flawgate.InputError, match="has stopped"):
        cell.send(SOUND, "late")


async def test_plc_triggers_each_view_and_hears_the_verdict(tmp_path):
    seeds = iter(range(99))

    def serve(cell):
        for trigger in cell.triggers():
            depth = 400 * (trigger == flawgate.Trigger("B", "rim"))
            cell.send(band(depth, seed=next(seeds)), trigger.part_id, trigger.view)

    async with with_plc(tmp_path, serve, 'views = ["hub", "rim"]') as (plc, cell):
        passages = []
        for part in "AB":
            passages.append(await plc.start_part(part, 1, Command.VIEW))
            await plc.trigger(part, 2, Command.LAST_VIEW)
        heard = [((await one).verdict, (await one).reason) for one in passages]
        cell.connected = False
        await eventually(lambda: plc.inputs.fault_code == Cause.SOURCE_DOWN and not plc.ready)
    assert heard == [(VerdictCode.REVIEW, Cause.ASSISTED), (VerdictCode.REJECT, Cause.FORBIDDEN)]


async def test_program_that_hangs_is_not_given_the_trigger_of_a_part_that_has_left(tmp_path):
    seen, released = [], threading.Event()

    def serve(cell):
        for trigger in cell.triggers():
            seen.append(trigger.part_id)
            released.wait()
            cell.send(band(seed=len(seen)), trigger.part_id)

    async with with_plc(tmp_path, serve, deadline_ms=700) as (plc, _):
        first, second = await plc.start_part("A"), asyncio.create_task(plc.start_part("B"))
        await asyncio.sleep(0.2)
        assert not second.done(), "B is acknowledged though the program could not expose it"
        passages = [await first, await (await second)]
        released.set()
        assert (await (await plc.start_part("C"))).reason == Cause.ASSISTED
    assert [(one.gate, one.reason) for one in passages] == [(Gate.DIVERT, Cause.FRAME_LOST)] * 2
    assert seen == ["A", "C"]


async def test_id_that_is_no_text_and_a_close_in_mid_exposure_cost_no_part(tmp_path):
    exposing = threading.Event()

    def serve(cell):
        for trigger in cell.triggers():
            exposing.set()
            time.sleep(0.5)
            cell.send(POROUS, trigger.part_id)

    async with with_plc(tmp_path, serve) as (plc, _):
        passage = await plc.start_part("Pr\udcfcfung")
        await eventually(exposing.is_set)
    assert (await passage).verdict is VerdictCode.REJECT


def test_loss_within_a_view_of_several_frames_gives_one_fault_that_says_why(tmp_path):
    results = []
    with flawgate.Cell(config(tmp_path), on_result=results.append) as cell:
        cell.send(SOUND, "A", index=0)
        cell.report_loss("the panel timed out", "A", index=1)
        cell.send(band(seed=1), "A", index=2, last=True)
    assert [(one.verdict, one.reasons) for one in results] == [("fault", ["the panel timed out"])]


def test_error_in_the_callback_stops_the_cell_and_is_raised(tmp_path):
    with (
        pytest.raises(ZeroDivisionError),
        flawgate.Cell(config(tmp_path), on_result=lambda _: 1 / 0) as cell,
    ):
        cell.send(POROUS, "A")
    assert logged(tmp_path) == [("A", "reject")]


def test_cell_and_command_each_refuse_the_others_source(tmp_path):
    path = config(tmp_path)
    assert "needs your own program" in run_in(tmp_path, "run", path).stderr
    assert run_in(tmp_path, "doctor", path).returncode == 0
    with flawgate.Cell(path) as cell:
        with pytest.raises(flawgate.InputError, match="another Flawgate is running"):
            flawgate.Cell(path)
        with pytest.raises(flawgate.InputError, match=r"no \[plc\]"):
            cell.triggers()
    path.write_text(path.read_text().replace('"python"', '"folder"\nsource.path = "."'))
    with pytest.raises(flawgate.InputError, match='no source of type = "python"'):
        flawgate.Cell(path)


def test_station_starts_without_running_the_users_script_again(tmp_path):
    config(tmp_path, web=f"web.port = {(port := free_port())}")
    (script := tmp_path / "line.py").write_text(f"""
import http.client, flawgate
with open("panel.log", "a") as log:
    log.write("opened\\n")
with flawgate.Cell("cell.toml"):
    station = http.client.HTTPConnection("127.0.0.1", {port}, timeout=60)
    station.request("GET", "/")
    print(station.getresponse().status)
""")
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path) == b"200\n"
    assert (tmp_path / "panel.log").read_text() == "opened\n"

"""A cell over its life: crashes, the self-test, systemd, backups and upgrades."""

import asyncio
import shutil
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import alembic.command
import cv2
import numpy as np
import pytest
from sqlalchemy import create_engine

from adapters.sim.rig import simulated_rig
from adapters.store.database import _migrations
from detector.errors import InputError
from detector.models.model import Model
from detector.runtime.engines.cpu import OpenVinoEngine
from detector.runtime.self_test import self_test
from flawgate.commissioning.drill.agent_process import AgentProcess
from tests.adapters.cell import eventually, query, running_cell
from tests.cli.conftest import PROGRAM, lines
from tests.conftest import POROUS, SOUND, lacking

CELL = """polarity = "voids-bright"
model = "weld"
mode = "automatic"
deadline_ms = {}
web.enabled = false
source = {{type = "zeromq", address = "{}"}}
plc = {{type = "modbus", host = "127.0.0.1", port = {}, timeout_ms = 3000}}
"""


def patient(folder, rig, deadline_ms, **variables):
    text = CELL.format(deadline_ms, rig.feed.settings.address, rig.settings.port)
    (folder / "cell.toml").write_text(text)
    return AgentProcess(folder / "cell.toml", variables)


async def test_a_second_agent_is_refused_and_a_kill_leaves_no_part_without_a_verdict(tmp_path):
    async with simulated_rig(timeout_s=60) as rig:
        await (agent := patient(tmp_path, rig, 50_000)).start()
        try:
            await eventually(lambda: rig.plc.ready)
            second = await asyncio.to_thread(
                subprocess.run, [PROGRAM, "run", "cell.toml"], cwd=tmp_path, capture_output=True
            )
            assert (second.returncode, b"another Flawgate" in second.stderr) == (2, True)
            done = await rig.plc.start_part("done")
            await rig.feed.send("done", SOUND)
            await done
            await rig.plc.start_part("öffen")
        finally:
            await agent.end("KILL")
    for _ in range(2):
        async with running_cell(tmp_path) as cell:
            told = [(row.part_id, row.verdict) for row in cell.records()]
        assert told == [("done", "accept"), ("öffen", "fault")]
    assert cell.record_of("öffen").delivery == "unconfirmed"


async def test_watchdog_is_fed_only_while_the_engine_moves(tmp_path):
    async def until(wanted):
        async with asyncio.timeout(30):
            while (await asyncio.get_running_loop().sock_recv(systemd, 999)).decode() != wanted:
                pass

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.setblocking(False)
        systemd.bind(address := f"\0{tmp_path.name}-{id(systemd)}")
        async with simulated_rig(timeout_s=5) as rig:
            await (agent := patient(tmp_path, rig, 1000, NOTIFY_SOCKET=f"@{address[1:]}")).start()
            try:
                await until("READY=1\nSTATUS=ready\nWATCHDOG=1")
                agent.send("USR1")
                await rig.plc.start_part("A")
                await rig.feed.send("A", SOUND)
                await until("READY=1\nSTATUS=not ready: engine_stalled")
            finally:
                await agent.end("KILL")


def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    if not shutil.which("systemd-analyze"):
        lacking("systemd-analyze")
    unit = (Path(__file__).parents[2] / "config/flawgate.service").read_text()
    (path := tmp_path / "flawgate.service").write_text(
        unit.replace("/opt/flawgate/bin/flawgate", str(PROGRAM))
    )
    result = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert (result.returncode, "flawgate" in result.stderr) == (0, False), result.stderr


@pytest.mark.parametrize("name", ["weld", "casting"])
@pytest.mark.parametrize("flaw", [None, -9, 9, np.nan])
def test_self_test_catches_an_engine_that_is_blind_calls_everything_or_gives_no_number(name, flaw):
    engine = OpenVinoEngine(model := Model.load(name))
    if flaw is None:
        assert self_test(model, engine) is None
        return
    wait = engine.wait
    engine.wait = lambda slot: [np.concatenate([0 * one[:1] + flaw, one[1:]]) for one in wait(slot)]
    with pytest.raises(InputError, match="fails its self-test"):
        self_test(model, engine)


def test_a_model_that_fails_on_its_own_pictures_never_starts_a_line(
    flawgate, weld, tmp_path, monkeypatch
):
    flawgate("init", ".")
    pngs = [cv2.imencode(".png", one)[1].tobytes() for one in (POROUS, SOUND)]
    replace(weld, known_pngs=(pngs[1], pngs[1])).save(tmp_path / "blind.flawgate")
    monkeypatch.setenv("FLAWGATE_MODEL", "blind.flawgate")
    assert "its own known bad picture scores 0.0" in flawgate("run", "cell.toml", status=2).stderr
    assert "fails its self-test" in flawgate("doctor", "cell.toml", status=2).stdout
    assert not (tmp_path / "data").exists()


def test_backup_is_brought_up_to_date_and_restores_whole(flawgate, tmp_path):
    flawgate("init", ".")
    for _ in range(2):
        flawgate("run", "cell.toml")
        assert "2 new files" in flawgate("records", "backup", "safe").stdout
    [before] = lines(flawgate("records", "verify", "--json"))
    assert "has a log" in flawgate("records", "restore", "safe", status=2).stderr
    assert "lies in" in flawgate("records", "backup", "data/safe", status=2).stderr
    shutil.rmtree(tmp_path / "data")
    flawgate("run", "cell.toml")
    assert "holds records that data lacks" in flawgate("records", "backup", "safe", status=2).stderr
    shutil.rmtree(tmp_path / "data")
    assert before["head"] in flawgate("records", "restore", "safe").stdout
    assert "2 accept" in flawgate("run", "cell.toml").stderr
    flawgate("records", "verify", "--head", before["head"])


def test_an_older_log_is_copied_and_then_migrated(flawgate, tmp_path):
    flawgate("init", ".")
    (tmp_path / "data").mkdir()
    engine, config = create_engine(f"sqlite:///{tmp_path}/data/flawgate.db"), _migrations()
    with engine.begin() as config.attributes["connection"]:
        alembic.command.upgrade(config, "0004")
        config.attributes["connection"].exec_driver_sql(
            "INSERT INTO fingerprints VALUES ('f', '{}')"
        )
    engine.dispose()
    assert "a copy from before" in flawgate("run", "cell.toml").stderr
    copy = f"sqlite:///{tmp_path}/data/flawgate-schema-0004.db"
    assert query(copy, "SELECT version_num, id FROM alembic_version, fingerprints") == [
        ("0004", "f")
    ]
    flawgate("records", "verify")

import asyncio
import json
import re
import signal
import socket
import subprocess

import aiohttp

from adapters.web.accounts import Accounts
from tests.adapters.cell import eventually
from tests.cli.conftest import PROGRAM
from tests.servers import free_port


async def test_demo_serves_its_station_and_a_kill_frees_the_port(tmp_path):
    port, said = free_port(), ""
    demo = await asyncio.create_subprocess_exec(
        *(PROGRAM, "demo", "--port", str(port)),
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    )
    try:
        while not (password := re.search(r"only with: (\S+)", said)):
            said += (await demo.stderr.readuntil()).decode()
        assert f"http://127.0.0.1:{port}/" in said
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as client:
            login = {"name": "demo", "password": password[1]}
            async with client.post("/api/session", json=login) as response:
                assert (await response.json())["role"] == "engineer"
    finally:
        demo.send_signal(signal.SIGKILL)
        await demo.communicate()

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port))

    await eventually(is_closed)
    assert not (tmp_path / "flawgate-demo/accounts.json").exists()


def test_json_logs_and_accounts(flawgate, tmp_path, monkeypatch):
    def add(*options, typed):
        command = [PROGRAM, "accounts", "add", "Zoë", "--role", "inspector", *options]
        return subprocess.run(
            command, cwd=tmp_path, input=typed.encode(), capture_output=True
        ).stderr

    assert b"no cell has run here" in add(typed="long enough\n")
    flawgate("init", ".")
    monkeypatch.setenv("FLAWGATE_LOG_FORMAT", "json")
    told = [json.loads(line) for line in flawgate("run", "cell.toml").stderr.splitlines()]
    assert sorted(one["verdict"] for one in told if "part_id" in one) == 2 * ["accept"] + 2 * [
        "reject"
    ]
    assert any("the station is at http://127.0.0.1:" in one["message"] for one in told)

    assert b"at least 8" in add(typed="short\n")
    assert not add(typed="long enough\n")
    assert b"--replace" in add(typed="long enough\n")
    assert not add("--replace", typed="\ufeffanother one\r\n")
    assert Accounts(tmp_path / "data").read()["Zoë"].opens_with("another one")
    assert "another" not in (tmp_path / "data/accounts.json").read_text()
    assert json.loads(flawgate("accounts", "list", "--json").stdout) == {"Zoë": "inspector"}
    flawgate("accounts", "remove", "Zoë")
    assert "has no account" in flawgate("accounts", "remove", "Zoë", status=2).stderr

"""`drill`, `simulate`, `signals`, `doctor` and the trace, as a controls engineer runs them."""

import json
import re
import signal
import subprocess
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

from adapters.sim.rig import free_port
from tests.adapters.cell import query
from tests.adapters.plcs import PROTOCOLS
from tests.cli.conftest import PROGRAM, lines


@pytest.fixture
def cell(tmp_path):
    def write(plc='type = "modbus"'):
        (tmp_path / "cell.toml").write_text(
            'mode = "assisted"\npolarity = "voids-dark"\nmodel = "weld"\ndeadline_ms = 3000\n'
            'views = ["top", "side"]\nframe_shape = [192, 256]\n'
            f'source = {{type = "zeromq", address = "tcp://127.0.0.1:{free_port()}"}}\n'
            f'[plc]\nhost = "127.0.0.1"\nport = {free_port()}\n{plc}'
        )

    write()
    return write


@contextmanager
def started(folder, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROGRAM, *arguments], cwd=folder, **pipes) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)


@pytest.fixture(scope="module")
def drills(tmp_path_factory):
    """They mostly wait, so all run at once."""
    options = {name: ("--simulate", name) for name in PROTOCOLS}
    options["unchecked"] = ("--no-sequence-check",)
    folder = tmp_path_factory.mktemp("drill")
    with ExitStack() as stack:
        runs = {
            name: stack.enter_context(started(folder, "drill", "--json", *more))
            for name, more in options.items()
        }
        return {name: (run.communicate(), run.returncode) for name, run in runs.items()}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_drill_has_no_wrong_accept_and_recovers_from_each_fault(drills, protocol):
    (output, told), status = drills[protocol]
    assert status == 0, told
    report = json.loads(output)
    assert (report["wrong_accepts"], len(report["scenarios"])) == (0, 12)
    verdicts = sum((Counter(one["verdicts"]) for one in report["scenarios"]), Counter())
    assert set(verdicts) == {"accept", "review", "reject", "fault", "none"}


def test_drill_counts_wrong_accepts_without_the_sequence_check(drills):
    (output, told), status = drills["unchecked"]
    failed = [one["name"] for one in json.loads(output)["scenarios"] if one["wrong_accepts"]]
    assert (status, failed) == (1, ["write delayed"]), told


def test_each_half_is_simulated_alone_and_the_trace_shows_the_handshake(flawgate, cell, tmp_path):
    assert "--line-is-empty" in flawgate("simulate", "source", "cell.toml", status=2).stderr
    with (
        started(tmp_path, "simulate", "plc", "cell.toml", "--parts", "3", "--rate", "5") as plc,
        started(tmp_path, "simulate", "source", "cell.toml", "--line-is-empty"),
        started(tmp_path, "run", "cell.toml", "--trace", "trace.txt"),
    ):
        gates = [line.split()[1:3] for line in plc.stdout]
    assert gates == [["divert", "review"]] * 2 + [["divert", "reject"]]
    trace = (tmp_path / "trace.txt").read_text()
    steps = "plc   trigger 0 -> 1", "agent trigger_ack 0 -> 1", r"verdict 0 -> 3 \(review\)"
    steps += "agent valid 0 -> 1", "plc   result_ack 0 -> 1"
    assert re.search(".*".join(steps), trace, re.DOTALL)
    assert re.match(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}[+-]", trace)


def test_doctor_says_what_to_mend_and_moves_nothing(flawgate, cell, tmp_path):
    [report] = lines(flawgate("doctor", "cell.toml", "--json", status=2))
    failures = {one["name"]: one["detail"] for one in report["checks"] if not one["ok"]}
    assert set(failures) == {"source", "plc"}
    assert "start the sender" in failures["source"]
    assert "plc.host" in failures["plc"]
    with (
        started(tmp_path, "simulate", "plc", "cell.toml", "--trace", "trace.txt") as plc,
        started(tmp_path, "simulate", "source", "cell.toml", "--line-is-empty") as source,
    ):
        assert "serving" in plc.stderr.readline()
        assert "sending" in source.stderr.readline()
        checks = [line.split()[1] for line in flawgate("doctor", "cell.toml").stdout.splitlines()]
    assert checks == ["settings", "model", "gpu", "source", "plc", "database", "disk"]
    assert " agent " not in (tmp_path / "trace.txt").read_text()
    assert not (tmp_path / "data").exists()


def test_doctor_reads_an_existing_database(flawgate, tmp_path):
    flawgate("init", ".")
    flawgate("run", "cell.toml")
    url = f"sqlite:///{tmp_path}/data/flawgate.db"
    flawgate("doctor", "cell.toml")
    assert query(url, "SELECT COUNT(*) FROM verdicts") == [(4,)]
    (tmp_path / "data/flawgate.db").write_text("not a database" * 100)
    assert "FAILED  database" in flawgate("doctor", "cell.toml", status=2).stdout


@pytest.mark.parametrize(
    ("plc", "address"),
    [
        ('type = "modbus"\nwrite_to = 200', "register 231"),
        ('type = "modbus"\nword_order = "swapped"', "register 130"),
        ('type = "s7"\nwrite_to = "DB7.DBW10"', "DB7.DBW72"),
        ('type = "ethernet-ip"', "FromFlawgate[31]"),
        ('type = "opcua"\nsecurity = "none"', "ns=2;s=FromFlawgate[31]"),
    ],
)
def test_signal_map_has_the_addresses_of_the_cell(flawgate, cell, plc, address):
    cell(plc)
    assert re.search(rf"{re.escape(address)} +valid", flawgate("signals", "cell.toml").stdout)


def test_signal_map_leaves_the_trigger_out_of_an_id_whose_words_are_swapped(flawgate, cell):
    cell('type = "modbus"\nword_order = "swapped"')
    told = flawgate("signals", "cell.toml").stdout
    assert "register 14, register 16 to register 29, register 31  " in told


def test_function_block_has_the_time_limit_of_the_cell(flawgate, cell):
    assert "TimeLimit : TIME := T#3300ms" in flawgate("signals", "cell.toml", "--block").stdout


def test_drill_that_is_stopped_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with started(tmp_path, "drill") as drill:
        assert drill.stdout.readline().startswith("ok")
        drill.terminate()
        assert (drill.wait(), list(tmp_path.iterdir())) == (2, [])


def test_doctor_refuses_a_database_that_run_could_not_open(flawgate, monkeypatch):
    flawgate("init", ".")
    for url, mend in (
        ("sqlite:////absent/a.db", "make it"),
        ("postgresql://u:a@secret@h/d", "%40"),
    ):
        monkeypatch.setenv("FLAWGATE_DATABASE", url)
        told = flawgate("doctor", "cell.toml", status=2).stdout
        assert (mend in told, "secret" in told) == (True, False)


def test_password_is_refused_in_the_file_and_not_repeated(flawgate, cell):
    cell('type = "opcua"\nuser = "a"\npassword = "hunter2"')
    told = flawgate("run", "cell.toml", status=2).stderr
    assert "FLAWGATE_PLC__PASSWORD" in told
    assert "hunter2" not in told

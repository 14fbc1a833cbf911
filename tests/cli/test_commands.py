import dataclasses
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch

from adapters.sim.rig import free_port
from tests.adapters.cell import query
from tests.cli.conftest import PROGRAM, lines
from tests.conftest import POROUS, SOUND, band


@pytest.fixture
def images(tmp_path):
    (folder := tmp_path / "images").mkdir()
    cv2.imwrite(folder / "a-sound.tif", SOUND)
    cv2.imwrite(folder / "b-porous.png", POROUS)
    (folder / "c-broken.jpg").write_bytes(b"\xff\xd8\xff")
    return folder


def test_inspect_reports_in_order_and_exits_with_the_worst(flawgate, images, tmp_path):
    sound, porous, broken = lines(
        flawgate("inspect", "images", "--json", "--overlays", "out", status=2)
    )
    assert sound == {
        "file": "images/a-sound.tif",
        "verdict": "accept",
        "reasons": [],
        "breaches": [],
        "indications": [],
    }
    assert (porous["verdict"], porous["indications"][0]["class"]) == ("reject", "porosity")
    assert (broken["verdict"], broken["reasons"][0][:12]) == ("fault", "c-broken.jpg")
    overlay = cv2.imread(tmp_path / "out/b-porous.png.overlay.png")
    assert np.ptp(overlay[105:135, 135:165], axis=2).max() > 200
    assert "polarity voids-bright" in flawgate("inspect", images / "a-sound.tif").stderr
    flawgate("inspect", images / "a-sound.tif", *[images / "b-porous.png"] * 2, status=1)


def test_min_score_lists_more_and_changes_no_verdict(flawgate, real_data):
    clip = real_data / "pipe-welds/train/air-hole2"
    usual, more = (
        lines(flawgate("inspect", clip, "--json", *option, status=1))
        for option in ([], ["--min-score", 0])
    )
    assert [one["reasons"] for one in usual] == [one["reasons"] for one in more]
    assert sum(len(one["indications"]) for one in more) > sum(len(o["indications"]) for o in usual)


def test_porous_film_is_rejected_and_with_the_wrong_polarity_is_a_fault(flawgate, real_data):
    film = real_data / "radiographs-16bit/TestSample_2_1.tif"
    flawgate("inspect", film, "--polarity", "voids-dark", status=1)
    assert "opposite polarity" in flawgate("inspect", film, status=2).stdout


def test_inspecting_on_the_cpu_loads_no_torch_and_no_telemetry(images):
    code = (
        "import atexit, sys; from flawgate.cli.main import main;"
        "unwanted = 'torch', 'openvino_telemetry';"
        "atexit.register(lambda: print(list(map(sys.modules.get, unwanted))));"
        "main()"
    )
    command = [sys.executable, "-c", code, "inspect", images / "a-sound.tif", "--device", "cpu"]
    assert subprocess.check_output(command, text=True).endswith("[None, None]\n")


def test_demo_on_real_frames_agrees_with_the_gate_and_with_inspect(flawgate, real_data, tmp_path):
    clip = real_data / "pipe-welds/val/air-hole11"
    [summary] = lines(flawgate("demo", "--images", clip, "--json"))
    rows = query(
        f"sqlite:///{tmp_path}/flawgate-demo/flawgate.db",
        "SELECT origin, verdict FROM verdicts JOIN frames ON inspection_id = id ORDER BY origin",
    )
    desk = lines(flawgate("inspect", clip, "--json", status=1))
    assert rows == [(one["file"], one["verdict"]) for one in desk]
    assert (len(rows), summary["acknowledged"], summary["verdicts"]["fault"]) == (121, 121, 0)
    assert summary["gate"]["pass"] == summary["verdicts"]["accept"]
    assert summary["gate_agrees"]


def test_demo_sets_verdicts_against_the_truth_and_reuses_its_folder(
    flawgate, tmp_path, monkeypatch
):
    monkeypatch.setenv("FLAWGATE_DATABASE", "sqlite:///production.db")
    assert "trigger to gate" in flawgate("demo", "--parts", 3).stdout
    [summary] = lines(flawgate("demo", "--parts", 30, "--json"))
    sound, flawed = summary["truth"]["sound"], summary["truth"]["flawed"]
    assert sound["accept"] >= 0.8 * sum(sound.values()) > 0
    assert flawed["accept"] <= 0.1 * sum(flawed.values()) > 0
    url = f"sqlite:///{tmp_path}/flawgate-demo/flawgate.db"
    assert query(url, "SELECT COUNT(DISTINCT part_id) FROM verdicts") == [(33,)]
    assert not (tmp_path / "production.db").exists()


def test_demo_records_an_unreadable_image_as_a_fault(flawgate, images):
    [summary] = lines(flawgate("demo", "--images", images, "--json"))
    assert summary["verdicts"] == {"accept": 1, "review": 0, "reject": 1, "fault": 1}


def test_init_writes_a_cell_that_runs_and_never_overwrites(flawgate, tmp_path):
    flawgate("init", "cell é")
    flawgate("run", "cell é/cell.toml")
    url = f"sqlite:///{tmp_path}/cell é/data/flawgate.db"
    rows = query(url, "SELECT verdict, mode FROM verdicts ORDER BY part_id")
    assert rows == [("reject", "shadow")] * 2 + [("accept", "shadow")] * 2
    assert "exists already" in flawgate("init", "cell é", status=2).stderr


def test_two_folders_wait_for_a_full_queue_and_lose_no_file(flawgate, tmp_path):
    source = '[[source]]\ntype = "folder"\nname = "{0}"\npath = "{0}"\n'.format
    keys = 'polarity = "voids-bright"\nmodel = "weld"\nqueue_mb = 1\nweb.enabled = false\n'
    (tmp_path / "c.toml").write_text(keys + source("a") + source("b"))
    for name in "ab":
        (tmp_path / name).mkdir()
        for number in range(30):
            cv2.imwrite(tmp_path / f"{name}/{number}.tif", band(shape=(256, 3000)))
    assert "60 parts: 60 accept" in flawgate("run", "c.toml").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_inspection_that_is_stopped_says_how_many_files_are_left(images, number):
    command = [PROGRAM, "inspect", *["a-sound.tif"] * 20_000]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=images, **pipes) as process:
        next(line for line in process.stdout if line.startswith("accept"))
        process.send_signal(number)
        assert "of 20000 files not judged" in process.stdout.read()
    assert process.returncode == 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_cuda_without_a_gpu_stops_the_start(flawgate, monkeypatch):
    flawgate("init", ".")
    monkeypatch.setenv("FLAWGATE_DEVICE", "cuda")
    assert 'device is "cuda"' in flawgate("run", "cell.toml", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    ("command", "started", "last"),
    [
        (["demo"], "ready", "It agrees with the log"),
        (["run", "c.toml"], "not ready", "stopped after"),
    ],
)
def test_signal_stops_cleanly(tmp_path, number, command, started, last):
    (tmp_path / "c.toml").write_text(
        f'polarity = "voids-bright"\nmodel = "weld"\n'
        f'source = {{type = "zeromq", address = "tcp://127.0.0.1:{free_port()}"}}'
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([PROGRAM, *command], cwd=tmp_path, **pipes) as process:
        next(line for line in process.stdout if started in line)
        process.send_signal(number)
        assert last in process.stdout.read()
    assert process.returncode == 0


def test_model_that_learnt_nothing_may_not_drive_a_gate(flawgate, weld, tmp_path, monkeypatch):
    flawgate("init", ".")
    card = weld.card.model_copy(update={"training": {"recall": 0.1}})
    dataclasses.replace(weld, card=card).save(tmp_path / "poor.flawgate")
    monkeypatch.setenv("FLAWGATE_MODEL", "poor.flawgate")
    assert "do not rely on it" in flawgate("run", "cell.toml").stderr
    monkeypatch.setenv("FLAWGATE_MODE", "automatic")
    assert "train it longer" in flawgate("run", "cell.toml", status=2).stderr

"""`flawgate records`."""

import csv
import shutil
import sqlite3
import subprocess
from contextlib import closing

import cv2
import numpy as np
import pydicom
import pytest

from adapters.reports.verdicts import file_name
from agent.values.verdicts import new_id
from tests.cli.conftest import lines, run_in
from tests.conftest import POROUS, SOUND, band, lacking

ODD = "=1+1 Größe^\\\x1b[2J.png"


@pytest.fixture(scope="module")
def run_once(tmp_path_factory):
    (images := (folder := tmp_path_factory.mktemp("cell")) / "images").mkdir()
    for name, pixels in ((ODD, POROUS), ("b.png", SOUND), ("c.png", band(400, seed=1))):
        cv2.imwrite(images / name, pixels)
    assert run_in(folder, "init", ".").returncode == 0
    (folder / "cell.toml").write_text("pixel_mm = 0.1\n" + (folder / "cell.toml").read_text())
    assert run_in(folder, "run", "cell.toml").returncode == 0
    return folder / "data"


@pytest.fixture(autouse=True)
def data(run_once, tmp_path):
    return shutil.copytree(run_once, tmp_path / "data")


def tamper(data, sql):
    with closing(sqlite3.connect(data / "flawgate.db")) as connection:
        connection.executescript(sql)


def test_serial_number_gives_all_that_is_known_of_its_part(flawgate, data):
    [[one]] = (found["inspections"] for found in lines(flawgate("records", "show", ODD, "--json")))
    assert (one["verdict"], one["indications"][0]["class"]) == ("reject", "porosity")
    np.testing.assert_array_equal(cv2.imread(data / one["evidence"][0]["path"], -1), POROUS)
    assert "\x1b" not in flawgate("records", "show", ODD).stdout
    assert "has no part '%'" in flawgate("records", "show", "%", status=2).stderr
    assert "no such log" in flawgate("records", "verify", "--data-dir", "x", status=2).stderr


def test_exports_are_safe_and_another_program_finds_no_error_in_the_diconde(flawgate, tmp_path):
    flawgate("records", "export", "--csv", "all.csv", "--diconde", "out", "--since", "2020-01-01")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        assert [row["part_id"] for row in csv.DictReader(file)] == [f"'{ODD}", "b.png", "c.png"]
    assert (
        "0 verdicts"
        in flawgate("records", "export", "--csv", "b.csv", "--until", "2020-01-01").stdout
    )
    flawgate("records", "export", "--csv", "all.csv", status=2)
    first, _ = sorted((tmp_path / "out").iterdir())
    image = pydicom.dcmread(first)
    np.testing.assert_array_equal(image.pixel_array, POROUS)
    [pore] = image.EvaluatorSequence[0].IndicationSequence
    assert (pore.IndicationType, pore.IndicationDisposition) == ("POR", "REJECT")
    centre = np.reshape(pore.IndicationROISequence[0].GraphicData, (-1, 2)).mean(axis=0)
    assert centre == pytest.approx([150, 120], abs=2)
    flawgate("inspect", first, status=1)
    if not shutil.which("dciodvfy"):
        lacking("dciodvfy, from dicom3tools")
    findings = subprocess.run(["dciodvfy", first], capture_output=True, errors="replace").stderr
    assert ("DXImageForProcessing" in findings, "Error" in findings) == (True, False), findings


B = "(SELECT id FROM inspections WHERE part_id = 'b.png')"


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        (
            "UPDATE inspections SET decision = 'accept' WHERE part_id = 'c.png'",
            'names part "c.png"',
        ),
        ("UPDATE indications SET score = score - 1e-12", "was changed"),
        ("UPDATE indications SET score = 'high'", "cannot be read"),
        ("UPDATE indications SET page = page + 0.5", "cannot be read"),
        ("DELETE FROM reasons", "was changed"),
        (f"DELETE FROM inspections WHERE id = {B}", "was removed"),
        (
            f"DELETE FROM chain WHERE entry_id = {B}; DELETE FROM inspections WHERE id = {B}",
            "were removed",
        ),
        (f"INSERT INTO events VALUES ('e', '2027-01-01', {B}, 'withdrawn', '')", "in no link"),
        ("DELETE FROM chain", "in no link"),
        (
            f"INSERT INTO events VALUES ('e', '2027-01-01', {B}, 'withdrawn', '');"
            "INSERT INTO chain VALUES ('x', 0, 'events', 'e')",
            "outside the chain's order",
        ),
        ("DROP VIEW verdicts; CREATE VIEW verdicts AS SELECT 'accept' AS verdict", "view verdicts"),
    ],
)
def test_verify_finds_a_row_that_was_edited_removed_or_added(flawgate, data, sql, problem):
    tamper(data, sql)
    assert problem in flawgate("records", "verify", "--data-dir", data, status=1).stdout


def test_verify_finds_swapped_and_missing_images(flawgate, data):
    one, other = sorted(data.rglob("*.tif"))
    one.replace(other)
    [told] = lines(flawgate("records", "verify", "--json", status=1))
    assert sorted(p.partition(".tif ")[2] for p in told["problems"]) == [
        "is gone",
        "is not the file that was kept",
    ]
    flawgate("records", "export", "--diconde", "out", status=2)


def test_only_a_head_that_was_noted_shows_that_the_end_was_cut_off(flawgate, data):
    [sound] = lines(flawgate("records", "verify", "--json"))
    flawgate("records", "verify", "--head", sound["head"])
    last = f"FROM chain WHERE number = {sound['links']}"
    tamper(data, f"DELETE FROM evidence WHERE id = (SELECT entry_id {last}); DELETE {last}")
    flawgate("records", "verify")
    assert "cut short" in flawgate("records", "verify", "--head", sound["head"], status=1).stdout


def test_an_emptied_log_does_not_verify(flawgate, data):
    (data / "flawgate.db").write_bytes(b"")
    assert "is empty" in flawgate("records", "verify", status=2).stderr


def test_pictures_that_a_kill_took_are_logged_as_lost_at_the_next_start(flawgate, data, run_once):
    tamper(data, "DELETE FROM evidence")
    for name in ("cell.toml", "recipe.toml"):
        shutil.copy(run_once.parent / name, data.parent)
    (images := data.parent / "images").mkdir()
    cv2.imwrite(images / "d.png", SOUND)
    for _ in range(2):
        flawgate("run", "cell.toml")
    [[one]] = (found["inspections"] for found in lines(flawgate("records", "show", ODD, "--json")))
    assert [event["kind"] for event in one["events"]] == ["evidence_lost"]


def test_sheet_has_the_latest_decision_on_each_part(flawgate, data, tmp_path):
    for own, word in enumerate(("reinspect", "reject")):
        values = f"{own}, '2027-01-01', {B}, 'level 3', '{word}', '', '[]'"
        tamper(data, f"INSERT INTO decisions VALUES ({values})")
    flawgate("records", "export", "--csv", "all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        told = [(row["disposition"], row["author"]) for row in csv.DictReader(file)]
    assert told == [("", ""), ("reject", "level 3"), ("", "")]


def test_inspections_of_one_part_in_one_moment_get_files_of_their_own():
    assert len({file_name("A17", new_id()) for _ in range(20)}) == 20

"""Files, calibration and the fitness gates, through the program."""

import json
import resource
import subprocess

import cv2
import numpy as np
import pytest
import tifffile

from detector.images.folders import find_images
from detector.images.reader import read_image
from detector.synthesis.simulator import WeldSimulator
from tests.adapters.cell import query
from tests.cli.conftest import PROGRAM, lines
from tests.conftest import POROUS, SOUND, band
from tests.detector.test_correction import Panel
from tests.detector.test_images import write_huge
from tests.forms import ALIKE, EXACT


@pytest.mark.parametrize(
    ("flawed", "status", "verdict"), [(False, 0, "accept"), (True, 1, "reject")]
)
def test_one_radiograph_in_every_form_gives_one_verdict(
    flawgate, tmp_path, flawed, status, verdict
):
    pixels = (
        WeldSimulator().part(np.random.default_rng(1), (320, 384), flawed=flawed, bits=8).pixels
    )
    deep = np.uint16(pixels) * 256 + np.random.default_rng(0).integers(256, size=pixels.shape)
    for name, write in (EXACT | ALIKE).items():
        write(tmp_path / name, np.uint16(deep))
    results = lines(flawgate("inspect", ".", "--json", status=status))
    assert {one["file"]: one["verdict"] for one in results} == dict.fromkeys(EXACT | ALIKE, verdict)


def test_flaw_on_any_page_condemns_the_file(flawgate, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", [SOUND, SOUND, POROUS], photometric="minisblack")
    [result] = lines(flawgate("inspect", "a.tif", "--json", "--overlays", "out", status=1))
    assert [one["page"] for one in result["indications"]] == [2]
    assert len(list((tmp_path / "out").iterdir())) == 3
    assert lines(flawgate("demo", "--images", ".", "--json"))[0]["verdicts"]["reject"] == 1


def test_huge_and_empty_files_fault_under_a_memory_cap(tmp_path):
    for suffix in ("png", "tif", "dcm", "bmp", "jpg"):
        write_huge(tmp_path / f"huge.{suffix}", 60_000)
        (tmp_path / f"empty.{suffix}").touch()

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))

    command = [PROGRAM, "inspect", tmp_path, "--json", "--device", "cpu"]
    results = lines(subprocess.run(command, capture_output=True, text=True, preexec_fn=cap))
    assert [one["verdict"] for one in results] == ["fault"] * 10
    assert all("over the limit" in one["reasons"][0] for one in results[5:])


def test_no_real_radiograph_is_refused(flawgate, real_data):
    flawgate("inspect", real_data / "pipe-welds", status=1)
    flawgate("inspect", real_data / "radiographs-16bit", "--polarity", "voids-dark", status=1)


def test_porous_weld_with_the_wrong_polarity_is_not_accepted_and_says_why(
    flawgate, real_data, tmp_path
):
    cv2.imwrite(tmp_path / "drawn.png", POROUS)
    files = [tmp_path / "drawn.png", *find_images(real_data / "pipe-welds/val/air-hole11")[::4]]
    right = lines(flawgate("inspect", *files, "--json", status=1))
    porous = [one["file"] for one in right if one["verdict"] == "reject"]
    wrong = lines(flawgate("inspect", *porous, "--polarity", "voids-dark", "--json", status=2))
    assert len(wrong) > 20
    assert all("polarity" in str(one["reasons"]) for one in wrong)


def test_tungsten_and_spatter_are_not_taken_for_the_wrong_polarity(flawgate, real_data, tmp_path):
    cv2.imwrite(tmp_path / "drawn.png", band(-3000))
    for number, path in enumerate(find_images(real_data / "pipe-welds/train/air-hole1")[::3]):
        pixels, metal = read_image(path).pixels, np.zeros((653, 958), np.float32)
        for x, y, radius in ((300, 335, 5), (600, 345, 7), (400, 150, 9), (500, 520, 5)):
            cv2.circle(metal, (x + 9 * number, y), radius, 0.3, cv2.FILLED)
        spots = cv2.resize(cv2.GaussianBlur(metal, (0, 0), 1.2), pixels.shape[::-1])
        cv2.imwrite(tmp_path / f"{number}.png", np.uint8(pixels * (1 - spots)))
    assert "polarity" not in flawgate("inspect", ".", status=1).stdout


def test_calibration_shows_a_pore_that_the_panel_hides_and_is_in_the_fingerprint(
    flawgate, tmp_path
):
    flawgate("init", ".")
    panel, cell = Panel(), (tmp_path / "cell.toml").read_text()
    for kind, dose in (("dark", 0), ("flat", 40_000)):
        (tmp_path / kind).mkdir()
        panel.stack(tmp_path / kind, dose)
    options = "--pitch-mm", 0.16, "--magnification", 1.6, "--average", 2, "--out", "panel.cal"
    [report] = lines(flawgate("calibrate", "--dark", "dark", "--flat", "flat", *options, "--json"))
    assert (report["bad_pixels"], report["pixel_mm"]) == (panel.bad.sum(), pytest.approx(0.1))
    assert "exists already" in flawgate("calibrate", *options, status=2).stderr
    (tmp_path / "raw").mkdir()
    for name, depth in (("porous", 150), ("sound", 0)):
        tifffile.imwrite(
            tmp_path / f"raw/{name}.tif", [panel.raw(band(depth, seed=n)) for n in (1, 2)]
        )
    assert "porosity" not in flawgate("inspect", "raw/porous.tif", status=0).stdout
    porous, sound = lines(
        flawgate("inspect", "raw", "--calibration", "panel.cal", "--json", status=1)
    )
    assert porous["indications"][0]["length_mm"] == pytest.approx(1.2, abs=0.3)
    assert sound["verdict"] == "accept"

    source = 'path = "raw"\ncalibration = "panel.cal"'
    (tmp_path / "cell.toml").write_text(cell.replace('path = "images"', source))
    flawgate("run", "cell.toml")
    url = f"sqlite:///{tmp_path}/data/flawgate.db"
    assert query(url, "SELECT verdict FROM verdicts ORDER BY part_id") == [("reject",), ("accept",)]
    [(setup,)] = query(url, "SELECT setup FROM fingerprints")
    assert (
        json.loads(setup)["views"]["main"]["sources"][0]["calibration"]["sha256"]
        == report["sha256"]
    )
    refused = flawgate("inspect", "raw", "--calibration", "panel.cal", "--pixel-mm", 0.2, status=2)
    assert "remove the wrong one" in refused.stderr


def test_capture_saves_a_sources_raw_frames_and_overwrites_none(flawgate, tmp_path):
    flawgate("init", ".")
    flawgate("capture", "cell.toml", "--out", "saved", "--frames", 3)
    saved, sent = (find_images(tmp_path / name) for name in ("saved", "images"))
    np.testing.assert_array_equal(*([read_image(p).pixels for p in f] for f in (saved, sent[:3])))
    assert "not empty" in flawgate("capture", "cell.toml", "--out", "saved", status=2).stderr

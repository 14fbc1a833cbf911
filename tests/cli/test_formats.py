"""What users have stored opens in every later version.

Each folder of `tests/formats` is from one run of a cell on four simulated parts: its settings, a
backup of its data, and its recording, which holds its model, recipe and calibration.
"""

import shutil
from pathlib import Path

import pytest
from mcap.reader import make_reader

from adapters.web.accounts import Accounts
from detector.models.convert import to_network
from detector.models.model import Model
from tests.cli.conftest import lines


@pytest.fixture(
    params=sorted(Path(__file__).parents[1].glob("formats/*")), ids=lambda p: p.name, autouse=True
)
def stored(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "line.mcap").open("rb") as file:
        for attachment in make_reader(file).iter_attachments():
            (tmp_path / Path(attachment.name).name).write_bytes(attachment.data)


def test_log_opens_whole(flawgate, tmp_path):
    [audit] = lines(flawgate("records", "verify", "--json"))
    assert (audit["links"], audit["files"]) == (10, 4)
    [[part]] = (
        one["inspections"] for one in lines(flawgate("records", "show", "borderline.png", "--json"))
    )
    assert (part["verdict"], part["decisions"][0]["author"]) == ("review", "inspector")
    assert Accounts(tmp_path / "data").read()["inspector"].opens_with("a fixture's")


def test_recording_replays_with_no_flip(flawgate):
    [told] = lines(flawgate("replay", "line.mcap", "--json"))
    assert (told["parts"], told["flipped"], told["incomplete"]) == (4, [], [])


def test_settings_recipe_calibration_and_model_run_a_cell(flawgate, tmp_path):
    shutil.copytree(tmp_path / "data/evidence", tmp_path / "images")
    assert "0 accept, 1 review, 1 reject, 1 fault" in flawgate("run", "cell.toml").stderr
    flawgate("recipe", "check", "recipe.toml", "--model", "plate.flawgate")
    flawgate("records", "verify")
    assert not to_network(Model.load("plate.flawgate", tmp_path)).training

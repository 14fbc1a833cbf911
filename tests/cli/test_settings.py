from pathlib import Path

import pytest

from agent.rules.recipe import Recipe
from detector.errors import InputError
from flawgate.app.assembly.from_settings import cell_of
from flawgate.app.assembly.recipes import load_recipe
from flawgate.app.settings import load_settings

CONFIG = Path(__file__).parents[2] / "config"
CELL = (CONFIG / "zeromq-modbus.toml").read_text()
RECIPE = (CONFIG / "recipes/small-pores-allowed.toml").read_text()


def recipes_of(path):
    return cell_of(load_settings(path), CONFIG).recipes


@pytest.mark.parametrize("path", sorted(CONFIG.glob("*.toml")), ids=lambda path: path.name)
def test_example_cell_loads_with_its_model_and_recipe(path):
    assert all(recipe.judge.recipe.rules for recipe in recipes_of(path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('polarity = "voids-bright"', "", "polarity: Field required"),
        ('"voids-bright"', '"bright"', "polarity: .*'voids-bright' or 'voids-dark'"),
        ("deadline_ms", "deadline", "deadline: unknown key"),
        ("deadline_ms = 900", "", "deadline_ms: a cell with a PLC must state it"),
        ("port = 502", "port = 70000", "plc.port"),
        ("port = 502", 'device = "cpu"', "plc.device: unknown key"),
        ("write_to = 100", "write_to = 20", "plc: read_from and write_to overlap"),
        ('"tcp://127.0.0.1:5555"', '"127.0.0.1:5555"', "source.*address"),
        ('"zeromq"', '"camera"', "source.*'folder', 'zeromq'"),
        ('"side"', '"top"', "views: a name stands twice"),
        ('"automatic"', "automatic", r"not valid TOML.*line 6"),
    ],
)
def test_wrong_setting_names_the_file_and_the_key(tmp_path, old, new, message):
    (path := tmp_path / "cell.toml").write_text(CELL.replace(old, new))
    with pytest.raises(InputError, match=f"cell.toml: .*{message}"):
        load_settings(path)


CAMERA = '[[source]]\ntype = "genicam"\nproducer = "a.cti"\nname = "{}"\n{}\n'.format


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('views = ["a", "b"]\nsource = {type = "folder", path = "."}', "a folder gives one view"),
        (f'views = ["a", "b"]\n{CAMERA("x", "")}', "without a PLC, a camera gives one view"),
        (CAMERA("x", 'views = ["top"]'), "no source of the cell takes it"),
        (CAMERA("x", "") + CAMERA("x", ""), "a name of its own"),
        (CAMERA("x", 'trigger = "hardware"'), "and line go together"),
        (f'recipe = ["a", "b"]\n{CAMERA("x", "")}', "can choose among several"),
        (
            'deadline_ms = 900\nplc = {type = "modbus", host = "h"}\n'
            + CAMERA("x", "")
            + CAMERA("y", ""),
            "a camera and another source",
        ),
    ],
)
def test_cell_that_cannot_prove_whose_frame_it_has_is_refused(tmp_path, keys, message):
    (path := tmp_path / "cell.toml").write_text(
        f'polarity = "voids-bright"\nmodel = "weld"\n{keys}'
    )
    with pytest.raises(InputError, match=message):
        recipes_of(path)


def test_folder_may_not_drive_a_gate(tmp_path):
    text = CELL.replace('"zeromq"\naddress', '"folder"\npath').replace(', "side"', "")
    (path := tmp_path / "cell.toml").write_text(text)
    with pytest.raises(InputError, match="cannot prove which part"):
        load_settings(path)


def test_environment_overrides_the_file_and_its_typos_are_refused(monkeypatch):
    monkeypatch.setenv("FLAWGATE_PLC__PORT", "1502")
    monkeypatch.setenv("FLAWGATE_DATABASE", "postgresql://me:hunter2@db/plant")
    settings = load_settings(CONFIG / "zeromq-modbus.toml")
    assert (settings.plc.port, settings.plc.host) == (1502, "127.0.0.1")
    assert "hunter2" not in repr(settings)
    monkeypatch.setenv("FLAWGATE_POLARTY", "voids-dark")
    with pytest.raises(InputError, match="FLAWGATE_POLARTY"):
        load_settings(CONFIG / "zeromq-modbus.toml")


def test_file_saved_by_notepad_is_the_same_recipe_or_says_why_not(tmp_path):
    (path := tmp_path / "r.toml").write_text(RECIPE, "utf-8-sig", newline="\r\n")
    assert Recipe.load(path) == Recipe.load(CONFIG / "recipes/small-pores-allowed.toml")
    path.write_text(RECIPE, "utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        Recipe.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_count = 3", "max_cuont = 3", r"rules\[2\].max_cuont: unknown key"),
        ("max_count = 3", 'ignore = "no"', r"rules\[2\].ignore"),
        ("max_count = 3", "ignore = true", r"rules\[2\]: a rule that ignores"),
        ("max_count = 3", "reject_score = 50", r"rules\[2\].reject_score"),
        ('"16 px"', '"nan px"', r"rules\[2\].max_length"),
        ('"crack", ', "", "no rule covers the model's crack"),
    ],
)
def test_wrong_recipe_names_the_file_and_the_rule(tmp_path, weld, old, new, message):
    (path := tmp_path / "r.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(InputError, match=f"r.toml.*{message}"):
        load_recipe(path, weld)

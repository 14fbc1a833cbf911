"""The manual's commands, settings and links, and the examples in `--help`."""

import re
import shlex
import shutil
import tomllib
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import typer

from agent.rules.recipe import Recipe
from detector.models.card import Card
from flawgate.app.settings import CellSettings
from flawgate.cli.main import app
from tests.adapters.cell import query
from tests.cli.conftest import run_in
from tests.conftest import POROUS, SOUND, band, write_labelled

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
SHOWN = r"(?m)^(?:    )?(flawgate .*)$"
TOP = typer.main.get_command(app)


def commands_in(text):
    """Find those on lines of their own, and those in code spans that have an option."""
    return re.findall(SHOWN, text) + re.findall(r"`(flawgate [^`]* --[^`]*)`", text)


def every(command, words=()):
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from every(inner, (*words, name))


def check_options(line):
    command, words = TOP, shlex.split(line, comments=True)[1:]
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
    assert not hasattr(command, "commands"), line
    assert {word for word in words if word.startswith("--")} <= known | {"--help"}, line


def run_as_written(lines, folder, *names, status=0):
    """Each of `names` is a placeholder, and what to put in its place."""
    assert lines
    for line in lines:
        for old, new in names:
            line = re.sub(old, new, line)
        words = shlex.split(line, comments=True)[1:]
        result = run_in(folder, *words, stdin="a password of some length\n")
        assert result.returncode == (1 if "exits with 1" in line else status), (line, result.stderr)
    return result


def shown_in(page):
    """Give the commands that a page sets on lines of their own."""
    return re.findall(SHOWN, PAGES[ROOT / f"docs/{page}.md"])


def test_first_hour_backup_accounts_and_query_run_as_they_are_written(tmp_path):
    run_as_written(
        [*shown_in("first-hour"), *shown_in("operations"), *shown_in("station")], tmp_path
    )
    [sql] = re.findall(r"(?s)```sql\n(.*?)```", PAGES[ROOT / "docs/sql.md"])
    rows = query(
        f"sqlite:///{tmp_path}/new-cell/data/flawgate.db",
        sql.replace("A17", "simulated-flawed-1.png"),
    )
    assert [row.verdict for row in rows] == ["reject"]


def test_calibration_runs_as_it_is_written(tmp_path):
    run_as_written(["flawgate init ."], tmp_path)
    *captures, calibrate = shown_in("fitness")
    for line, dose in zip(captures, (0, 40_000), strict=True):
        shutil.rmtree(images := tmp_path / "images")
        images.mkdir()
        for seed in range(16):
            noise = np.random.default_rng(seed).normal(0, 25, SOUND.shape)
            cv2.imwrite(images / f"{seed}.png", np.uint16(1000 + dose + noise))
        run_as_written([line], tmp_path)
    run_as_written([calibrate], tmp_path)


@pytest.fixture
def plant(tmp_path):
    """The files that the pages speak of, for 30 good parts and 30 bad ones."""
    for name in ("images", "good-parts", "recordings"):
        (tmp_path / name).mkdir()
    for name in ("labelled", "radiographs", "new"):
        (tmp_path / name).symlink_to("images")
    rows = ["part,disposition"]
    for seed in range(30):
        write_labelled(tmp_path / f"images/good-{seed}.png", band(seed=seed))
        write_labelled(
            tmp_path / f"images/bad-{seed}.png", band(400, seed=seed), (143, 113, 157, 127)
        )
        rows += [f"good-{seed}.png,accept", f"bad-{seed}.png,reject"]
    for seed in range(4):
        cv2.imwrite(tmp_path / f"good-parts/{seed}.png", band(seed=seed))
    (tmp_path / "dispositions.csv").write_text("\n".join(rows))
    sizes = np.linspace(0.2, 3, 200)
    hits = sizes > np.random.default_rng(0).logistic(1, 0.2, 200)
    np.savetxt(
        tmp_path / "flaws.csv", np.c_[sizes, hits], "%g", ",", header="size,hit", comments=""
    )
    run_as_written(["flawgate init ."], tmp_path)
    shutil.copy(tmp_path / "recipe.toml", tmp_path / "stricter.toml")
    return tmp_path


def test_recipes_and_validation_run_as_they_are_written(plant):
    check, inspect = shown_in("recipes")
    run_as_written([check], plant)
    told = run_as_written([inspect], plant, status=1).stdout.splitlines()
    verdicts = Counter((Path(line.split()[1]).name[:3], line.split()[0]) for line in told)
    assert verdicts == {("goo", "accept"): 30, ("bad", "reject"): 30}
    run_as_written(["flawgate run cell.toml --record recordings/shadow.mcap"], plant)
    for line in shown_in("validation"):
        if "--out report.html" in line:
            (plant / "report.html").unlink(missing_ok=True)
        run_as_written([line], plant, ("MASTER-1", "bad-0.png"))


def test_training_runs_as_it_is_written(plant):
    for line in shown_in("training"):
        if " train " in line:
            (plant / "my.flawgate").unlink(missing_ok=True)
            line = f"{line} --epochs 0.3"
        run_as_written([line], plant, status=" inspect " in line)


def test_python_examples_run_as_they_are_written(tmp_path, monkeypatch, capsys):
    run_as_written(["flawgate init my-cell"], tmp_path)
    monkeypatch.chdir(tmp_path)
    [readme], (images, triggered, named) = (
        re.findall(r"(?s)```python\n(.*?)```", PAGES[ROOT / page])
        for page in ("README.md", "docs/python.md")
    )
    compile(triggered, "", "exec")  # tests/api has the same loop, with a PLC
    [source] = re.findall(r"(?s)```toml\n(.*?)```", PAGES[ROOT / "docs/python.md"])
    keys = 'polarity = "voids-bright"\nmodel = "weld"\nweb.enabled = false\n'
    Path("cell.toml").write_text(keys + source)
    names = {"panel": SimpleNamespace(expose=iter([SOUND, POROUS]).__next__)}
    for example in (readme, images, named):
        exec(example, names)
    told = capsys.readouterr().out
    assert told.startswith("reject [")
    assert re.findall(r"png (\w+)", told) == ["reject", "reject", "accept", "accept"]
    assert re.findall(r"verdict=<Outcome.(\w+)", told) == ["ACCEPT", "REJECT"]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_commands_settings_and_links_of_a_page_hold(page):
    for line in commands_in(text := PAGES[page]):
        check_options(line)
    for block in re.findall(r"(?s)```toml\n(.*?)```", text):
        if {"source", "web", "plc"} & (keys := tomllib.loads(block)).keys():
            least = {
                "polarity": "voids-bright",
                "model": "weld",
                "source": {"type": "folder", "path": "."},
            }
            CellSettings(**least | keys)
        elif "layout" in keys:
            Card.model_validate(keys)
        else:
            Recipe.model_validate({"name": "a", "rules": [{"classes": ["crack"]}]} | keys)
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        heads = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
        assert anchor in {
            "",
            *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in heads),
        }, anchor


@pytest.mark.parametrize(
    ("words", "command"),
    list(every(TOP)),
    ids=lambda one: " ".join(one) if isinstance(one, tuple) else "",
)
def test_every_help_has_an_example_of_its_own(words, command):
    [example] = re.findall(r"Example: (?:\w+=\S+ )?(flawgate .*)", command.help)
    assert tuple(example.split()[1:][: len(words)]) == words
    check_options(example)

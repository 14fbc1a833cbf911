"""The manual's commands, settings and links, and the examples in `--help`."""

import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
import typer

from adapters.cli.main import app
from adapters.cli.settings import CellSettings
from agent.rules.recipe import Recipe
from detector.models.card import Card
from tests.cli.conftest import PROGRAM

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
TOP = typer.main.get_command(app)


def commands_in(text):
    """Find those on lines of their own, and those in code spans that have an option."""
    return re.findall(r"(?m)^(?:    )?(flawgate .*)$", text) + re.findall(
        r"`(flawgate [^`]* --[^`]*)`", text
    )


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


def test_first_hour_and_backup_run_as_they_are_written(tmp_path):
    lines = commands_in(PAGES[ROOT / "docs/first-hour.md"])
    lines += [one for one in commands_in(PAGES[ROOT / "docs/operations.md"]) if "records" in one]
    assert len(lines) == 10
    for line in lines:
        command = [PROGRAM, *shlex.split(line, comments=True)[1:]]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == ("exits with 1" in line), (line, result.stderr)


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

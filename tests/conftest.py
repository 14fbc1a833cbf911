"""Fixtures for every test. They need only `detector`, so its tests run where nothing else does."""

import compileall
import copy
import os
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

from detector.models.model import Model, bundled_models

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # torch's threads would spin on the other workers' cores
    os.environ["OMP_NUM_THREADS"] = "1"

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"
_COMPILED = {}


def lacking(what):
    """Skip a test on a machine that lacks something."""
    pytest.skip(f"needs {what}")


def pytest_sessionstart():
    """Spare each process that the tests start the compiling of the source."""
    for package in ("adapters", "agent", "detector", "flawgate"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=2)


@pytest.fixture(autouse=True)
def graphs_are_compiled_once(request, monkeypatch):
    """Compiling is half of a cell's start. The detector's own tests still do it each time."""
    if request.path.parent.name == "detector":
        return
    from detector.runtime.engines.cpu import OpenVinoEngine

    load, compile_anew = OpenVinoEngine.__init__, OpenVinoEngine._compile

    def load_and_name(engine, model):
        load(engine, model)
        engine.model_key = model.name in bundled_models() and model.sha256

    def compile_once(engine, *size):
        if not engine.model_key or engine.precision != "int8":
            return compile_anew(engine, *size)
        if (key := (engine.model_key, *size)) not in _COMPILED:
            _COMPILED[key] = compile_anew(engine, *size)
        (own := copy.copy(_COMPILED[key]))._requests = {}
        return own

    monkeypatch.setattr(OpenVinoEngine, "__init__", load_and_name)
    monkeypatch.setattr(OpenVinoEngine, "_compile", compile_once)


def pytest_sessionfinish(session):
    """CI must lack nothing that can be installed."""
    skips = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", ())
    if os.environ.get("CI") and any(not re.search("GPU|processor", s.longrepr[2]) for s in skips):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def band(pore_depth=0, shape=(256, 320), seed=0):
    """A 16-bit band at 30,000 counts with noise of 25, and a pore of radius 6 at (150, 120)."""
    y, x = np.indices(shape) + 0.5
    counts = np.where(abs(y - 128) < 70, 30_000, 45_000)
    counts = counts + np.random.default_rng(seed).normal(0, 25, shape)
    return (counts + pore_depth * (np.hypot(x - 150, y - 120) <= 6)).astype(np.uint16)


SOUND, POROUS = band(), band(pore_depth=400)


def write_labelled(path, pixels, *boxes):
    """Save an image with a Pascal VOC file that calls each box a void."""
    cv2.imwrite(path, pixels)
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>void</name><bndbox>{corners.format(*box)}</bndbox></object>"
        for box in boxes
    )
    path.with_suffix(".xml").write_text(f"<annotation>{objects}</annotation>")


@pytest.fixture(scope="session")
def weld():
    return Model.load("weld")


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        lacking("the public radiographs in ../shared/data")
    return REAL_DATA

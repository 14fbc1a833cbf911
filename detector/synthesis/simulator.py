"""Whole radiographs of welds and castings, with the truth about each."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Shape
from detector.labels import Example
from detector.synthesis import casting, clutter, kinds, weld
from detector.synthesis.fields import log_uniform
from detector.synthesis.flaws import Sites, scatter
from detector.synthesis.implant import CLEAR, FAINT, Picture, implant
from detector.synthesis.kinds import Kind
from detector.synthesis.panel import Panel
from detector.synthesis.sites import Anywhere


class Simulator(ABC):
    """Parts of one sort, of every size and angle, through every kind of imaging chain."""

    name: ClassVar[str]
    kinds: ClassVar[tuple[Kind, ...]]
    pixel_mm: ClassVar[float]
    """The size of a pixel at which its parts and flaws have their usual sizes."""
    outlined = True

    def __init__(self, faintest: float = FAINT) -> None:
        """By default the flaws to train on go down to the limit of what can be seen."""
        self._faintest = faintest

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of its flaws."""
        return kinds.names_of(self.kinds)

    def draw(self, rng: Generator, shape: Shape) -> Example:
        """Draw an example to train on."""
        return self._radiograph(
            rng, shape, Panel.random(rng), flaw_count(rng), self._faintest, fold=True
        )

    def part(self, rng: Generator, shape: Shape, *, flawed: bool, bits: int | None = 16) -> Example:
        """Draw a part that is sound, or has a flaw that nobody would miss. None is any depth."""
        while True:
            count = int(rng.integers(1, 4)) if flawed else 0
            example = self._radiograph(
                rng, shape, Panel.random(rng, bits), count, CLEAR, fold=False
            )
            if bool(example.flaws) == flawed:
                return example

    def _radiograph(
        self, rng: Generator, shape: Shape, panel: Panel, count: int, faintest: float, *, fold: bool
    ) -> Example:
        picture, sites = self._sound(rng, shape, panel)
        if fold:
            _fold(rng, picture.values)
        imprints = scatter(rng, self.kinds, sites, shape, count, panel.unsharpness_px)
        flaws = implant(rng, picture, imprints, faintest)
        return Example(panel.store(rng, picture), flaws)

    @abstractmethod
    def _sound(self, rng: Generator, shape: Shape, panel: Panel) -> tuple[Picture, Sites]:
        """Take the picture of a part with no flaw, and say where it could have one."""


class WeldSimulator(Simulator):
    """Butt welds from 4 to 40 mm wide."""

    name, kinds, pixel_mm = "weld", kinds.WELD, 0.1

    def _sound(self, rng: Generator, shape: Shape, panel: Panel) -> tuple[Picture, Sites]:
        seam = weld.Seam.random(rng, shape)
        cap = min(
            max(panel.noise, 2**-panel.bits) * log_uniform(rng, 7, 300), rng.uniform(0.4, 1.2)
        )
        metal = cap * (
            weld.thickness(rng, seam, shape)
            + clutter.beside_a_weld(rng, shape, sharp=panel.unsharpness_px < 0.9)
        )
        # Thin metal beside the weld is often burnt out.
        burn_out = cap * rng.uniform(0.05, 0.4) if rng.random() < 0.12 else None
        return panel.expose(rng, metal, cap, burn_out), seam


class CastingSimulator(Simulator):
    """Castings with features from 2 to 70 mm across."""

    name, kinds, pixel_mm = "casting", kinds.CASTING, 0.2

    def _sound(self, rng: Generator, shape: Shape, panel: Panel) -> tuple[Picture, Sites]:
        wall, walls = log_uniform(rng, 0.2, 1.3), casting.thickness(rng, shape)
        metal = wall * (walls + clutter.beside_a_casting(rng, shape))
        # No one exposure suits every section: the thin burn out, and the thick are lost in black.
        thin, thick = np.percentile(metal[::8, ::8], [rng.uniform(0, 40), rng.uniform(60, 100)])
        burn_out = (
            max(thin - 0.1 * wall, wall * rng.uniform(0.03, 0.4)) if rng.random() < 0.6 else None
        )
        black_out = thick + 0.2 * wall if rng.random() < 0.3 else None
        picture = panel.expose(rng, metal, 0.6 * wall, burn_out, black_out)
        shown = (picture.black < picture.values) & (picture.values < picture.white)
        return picture, Anywhere(picture.values, shown & (walls > 0.12))


SIMULATORS = {one.name: one for one in (WeldSimulator(), CastingSimulator())}


def flaw_count(rng: Generator) -> int:
    """Draw how many flaws to try for in a training crop."""
    return int(rng.choice([0, 1, 3, 5, 9], p=[0.12, 0.15, 0.28, 0.25, 0.2]))


def _fold(rng: Generator, values: FloatArray) -> None:
    """Sometimes mirror the picture near its far sides, as the detector does to pad a frame."""
    for turned in (values, values.T):
        if rng.random() < 0.3:
            kept = len(turned) - int(rng.integers(1, min(32, len(turned) // 2)))
            turned[kept:] = turned[kept - 1 :: -1][: len(turned) - kept]

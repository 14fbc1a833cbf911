"""Whole radiographs of welds, with the truth about each."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Shape
from detector.labels import Example
from detector.synthesis import clutter, flaws, weld
from detector.synthesis.fields import blur, log_uniform
from detector.synthesis.panel import Panel, usual_attenuation

_FAINTEST = 7.5  # times the noise over the flaw; anything fainter is chance as often as not
_CLEAR = 14


class WeldSimulator:
    """Welds of every width and angle, through every kind of imaging chain."""

    classes = flaws.CLASSES
    simulated = True

    def draw(self, rng: Generator, shape: Shape) -> Example:
        """Draw an example to train on, with flaws down to the limit of what can be seen."""
        count = int(rng.choice([0, 1, 2, 4, 7], p=[0.15, 0.2, 0.25, 0.25, 0.15]))
        return _radiograph(rng, shape, Panel.random(rng), count, _FAINTEST)

    def part(self, rng: Generator, shape: Shape, *, flawed: bool) -> Example:
        """Draw a part on a 16-bit panel: sound, or with at least one flaw that a person can see."""
        while True:
            count = int(rng.integers(1, 4)) if flawed else 0
            example = _radiograph(rng, shape, Panel.random(rng, bits=16), count, _CLEAR)
            if bool(example.flaws) == flawed:
                return example


def _radiograph(rng: Generator, shape: Shape, panel: Panel, count: int, faintest: float) -> Example:
    seam = weld.Seam.random(rng, shape)
    height = min(panel.noise * log_uniform(rng, 7, 250), rng.uniform(0.4, 1.2))
    metal = weld.attenuation(rng, seam, shape, height)
    # Thin metal beside the weld is often burnt out.
    burn_out = height * rng.uniform(0.05, 0.4) if rng.random() < 0.12 else None
    others = clutter.attenuation(rng, shape, height)
    metal += others

    sound, visible = metal.copy(), []
    usual, thinnest = usual_attenuation(sound), burn_out or float(sound.min())
    for void in flaws.scatter(rng, seam, shape, count):
        under = sound[void.window][void.outline]
        burnt = burn_out is not None and np.percentile(under, 15) < burn_out + height / 8
        if burnt or others[void.window][void.outline].max() > 1.5 * height:
            continue
        # A long flaw is seen along its length, which averages more of the noise away.
        radius = math.sqrt(void.half_width_px * min(void.half_length_px, 3 * void.half_width_px))
        metal_here = float(under.mean())
        noise = panel.noise_over(radius, metal_here - usual, metal_here - thinnest)
        least = faintest * math.hypot(noise, _unevenness(sound, void))
        least = max(min(least, max(height, faintest * noise)), height * void.least_depth)
        most = max(1.5 * least, height * min(1.3, 0.3 + void.half_width_px / 8))
        metal[void.window] -= least * (most / least) ** (rng.random() ** 1.6) * void.depth
        visible.append(void.flaw)
    return Example(panel.expose(rng, metal, burn_out), visible)


def _unevenness(sound: FloatArray, void: flaws.Void) -> float:
    """Measure the sound metal's own relief at a flaw's scale, which the flaw must outdo."""
    shrink = max(1.0, void.half_width_px / 3)
    area, outline = (
        cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        for image in (np.pad(sound[void.window], 16, "edge"), np.pad(void.depth, 16))
    )
    relief = area - blur(np.asarray(area, np.float32), max(2.5, void.half_width_px / shrink))
    return 0.6 * math.sqrt(np.average(np.square(relief), weights=outline))

"""Judging scenes under the example recipes, and the work on a frame around the network."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from agent.inspection.conditioning import Radiograph
from agent.inspection.fitness.area import ZonedFrame
from agent.inspection.fitness.blank import blankness
from agent.inspection.views.bead import find_bead
from agent.inspection.views.registration import Registration
from agent.rules.layout import Layout
from agent.rules.view import View
from agent.values.scenes import Pose, Scene
from benchmarks.engine import frames_of
from detector.indications import Indications
from detector.models.model import Model
from detector.outlines import Outline
from detector.runtime.timing import times_ms
from flawgate.app.assembly.recipes import load_recipe

RECIPES = Path(__file__).parents[1] / "config/recipes"


def scene_for(rng, view, setting, count):
    """Scatter outlines of 16 corners, of every class and score, over a frame or along a weld."""
    size = setting.layout.shape or (200, 60 * count + 2000)
    ring, outlines = np.exp(2j * np.pi * np.arange(16) / 16), []
    for _ in range(count):
        shape = ring.real * rng.uniform(4, 20) + 1j * ring.imag * rng.uniform(3, 5)
        points = shape * np.exp(1j * rng.normal(0, 0.5)) + complex(*rng.uniform(0, size[::-1]))
        outlines.append(Outline(np.float32([points.real, points.imag]).T.copy()))
    names, scores = rng.choice(setting.card.classes, count), rng.uniform(0.7, 1, count)
    found = Indications.of_outlines(names, scores, outlines)
    return setting.layout.place(Scene(view, found, weld_px=size[1]))


def afresh(scene):
    """Forget the outlines' lengths, widths and areas."""
    outlines = np.fromiter((Outline(one.points_xy) for one in scene.indications.outlines), object)
    return replace(scene, indications=replace(scene.indications, traced=outlines))


def main():
    """Print two tables of median milliseconds."""
    rng = np.random.default_rng(0)
    print(f"{'recipe':22}    20  with measuring    2000  with measuring")
    for path in sorted(RECIPES.glob("*.toml")):
        judge = load_recipe(path, Model.load("weld"), lambda *_: 0.1).judge
        (view, setting), figures = next(iter(judge.settings.items())), []
        for count in (20, 2000):
            scenes = [[scene_for(rng, view, setting, count)] for _ in range(1 + 400 // count)]
            figures.append(np.median(times_ms(judge, scenes, 0.7)))
            figures.append(np.median(times_ms(lambda s, j=judge: j([afresh(s[0])]), scenes, 0.7)))
        print("{:22}  {:4.2f}  {:14.2f}  {:6.1f}  {:14.1f}".format(path.stem, *figures))

    print("side  default gates  with a zone  weld's direction  registration")
    for side in (640, 3072):
        frames, figures = frames_of(side), []
        zone = [[9, 9], [side - 9, 9], [side - 9, side - 9]]
        for view in (View(), View(frame_shape=(side, side), zones={"a": zone})):
            figures.append(times_ms(partial(gates, view, Layout(view)), frames, 1))
        figures.append(times_ms(lambda pixels: find_bead(pixels, None, None), frames, 1))
        figures.append(times_ms(Registration(frames[0], None, 10, 0.8).find, frames[:1], 1))
        print("{:4}  {:13.2f}  {:11.2f}  {:16.2f}  {:12.2f}".format(side, *map(np.median, figures)))


def gates(view, layout, pixels):
    """Run the gates that need only the picture."""
    frame = Radiograph(None, pixels, 0)
    return blankness(frame), next(
        ZonedFrame(frame, view, layout, Pose()).faults(np.empty((0, 4))), None
    )


if __name__ == "__main__":
    main()

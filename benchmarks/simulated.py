"""The bundled models on new simulated parts: verdicts under the default recipe, and sizing."""

from collections import Counter, defaultdict

import numpy as np

from agent.inspection.conditioning import Radiograph
from agent.values.frames import FrameId
from agent.values.verdicts import Verdict, worst_first
from detector.choices import Device
from detector.evaluation.matching import Comparison
from detector.segmentation import segment
from detector.synthesis.simulator import SIMULATORS
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.programs import Engines

PARTS, SHAPE, SHORTEST_PX = 1000, (640, 640), 8
LOOSE = np.float32([-3, -3, 3, 3])


def open_program(model, recipe=None, pixel_mm=None):
    """Put a model and a recipe together as the line does."""
    cell = LoadedCell.of_options(model, recipe, pixel_mm=pixel_mm)
    return Engines(Device.AUTO).open_programs(cell).find(None)


def verdict_of(pixels, program):
    """Judge a frame as the line does."""
    inspector, frame = program.inspectors["main"], Radiograph(FrameId("", None, 0), pixels, 0)
    result = inspector.inspect(frame)
    reasons = worst_first([*program.judge([result.scene]), *result.reasons])
    return Verdict(None, reasons, 0, scenes=(result.scene,))


def length_errors(example, found):
    """Yield each flaw's groups and its error as a share. A miss is an error of -100%."""
    taken = Comparison(found, example.flaws).by_centre()
    for number, flaw in enumerate(example.flaws):
        if (length := flaw.outline.length_px) < SHORTEST_PX:
            continue
        error = found.lengths_px[taken == number].sum() / length - 1
        groups = ["all", flaw.name, "8 to 16 px" if length < 16 else "over 16 px"]
        if length > 1.5 * flaw.outline.width_px:
            groups.append(f"at {round(flaw.outline.angle_deg / 22.5) % 8 * 22.5:5.1f} degrees")
        yield from ((group, error) for group in groups)
        boxed = segment(example.pixels, flaw.xyxy + LOOSE)
        yield "segmented in the true box, grown by 3 px", boxed.length_px / length - 1


def report(simulator):
    """Print the verdicts on sound and flawed parts, and the error in the lengths of the flaws."""
    program, rng = open_program(simulator.name), np.random.default_rng(2027)
    tallies, errors = defaultdict(Counter), defaultdict(list)
    for _ in range(PARTS):
        flawed = simulator.part(rng, SHAPE, flawed=True, bits=None)
        frames = {
            "sound, 16 bits": simulator.part(rng, SHAPE, flawed=False).pixels,
            "sound, 8 bits": simulator.part(rng, SHAPE, flawed=False, bits=8).pixels,
            "flawed": flawed.pixels,
            "flawed, wrong polarity": ~flawed.pixels,
        }
        verdicts = {name: verdict_of(pixels, program) for name, pixels in frames.items()}
        for name, verdict in verdicts.items():
            tallies[name][str(verdict.outcome)] += 1
        for group, error in length_errors(flawed, verdicts["flawed"].scenes[0].indications):
            errors[group].append(error)
    for name, tally in tallies.items():
        print(simulator.name, name, dict(tally))
    print("flaws  median error  tenth percentile")
    for group, some in sorted(errors.items()):
        typical, low = np.median(np.abs(some)), np.percentile(some, 10)
        print(f"{len(some):5}  {typical:12.1%}  {low:16.1%}  {group}")


if __name__ == "__main__":
    for one in SIMULATORS.values():
        report(one)

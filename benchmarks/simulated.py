"""What share of simulated sound and flawed parts the bundled model's default recipe accepts."""

from collections import Counter

import numpy as np

from agent.fitness import unfitness
from agent.rules.judge import Judge
from agent.rules.recipe import Recipe
from agent.verdicts import Verdict, worst_first
from benchmarks.engine import open_detector
from detector.choices import Device
from detector.synthesis.simulator import WeldSimulator

PARTS = 1000


def main():
    """Print the verdicts on sound parts, flawed parts, and flawed ones of the wrong polarity."""
    detector, rng = open_detector(Device.AUTO), np.random.default_rng(2027)
    judge = Judge(Recipe.forbidding_all(detector.card), detector.card)

    def outcome(pixels):
        detection = detector.detect(pixels)
        reasons = judge(detection.indications)
        fault = unfitness(pixels, detection, condemned=bool(reasons))
        return str(Verdict(None, worst_first(filter(None, [fault, *reasons])), 0).outcome)

    tallies = {"sound": Counter(), "flawed": Counter(), "flawed, wrong polarity": Counter()}
    for _ in range(PARTS):
        sound, flawed = (WeldSimulator().part(rng, (640, 640), flawed=f) for f in (False, True))
        for tally, pixels in zip(
            tallies.values(), [sound.pixels, flawed.pixels, ~flawed.pixels], strict=True
        ):
            tally[outcome(pixels)] += 1
    for name, tally in tallies.items():
        print(name, dict(tally))


if __name__ == "__main__":
    main()

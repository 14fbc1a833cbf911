"""Centre-hit accuracy on folders of labelled radiographs, and verdicts on simulated parts."""

import argparse
from pathlib import Path

import numpy as np
from detector.data.folder import read_example
from detector.training.metrics import CentreHits

from benchmarks.engine import open_detector
from detector.choices import Device
from detector.images import require_images
from detector.synthesis.simulator import WeldSimulator

SIMULATED_PARTS = 1000


def main():
    """Print one row a folder, one for them all, and the shares of simulated parts accepted."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    options = parser.parse_args()
    detector = open_detector(Device.AUTO)
    score, rows = detector.card.review_score, {}
    for folder in options.folders:
        examples = map(read_example, require_images(folder))
        rows[folder.name] = [
            (detector.detect(one.pixels).indications, one.flaws) for one in examples
        ]
    rows["all"] = [frame for frames in rows.values() for frame in frames]
    print(f"{'':28}frames    AP  recall  calls a frame outside the labels")
    for name, frames in rows.items():
        hits = CentreHits.match(frames)
        figures = hits.average_precision, hits.recall(score), hits.false_calls(score)
        print("{:28}{:6}{:6.2f}{:8.2f}{:6.2f}".format(name, hits.frames, *figures))

    rng = np.random.default_rng(2027)
    for flawed in (False, True):
        parts = (
            WeldSimulator().part(rng, (640, 640), flawed=flawed) for _ in range(SIMULATED_PARTS)
        )
        best = [detector.detect(part.pixels).indications.scores.max(initial=0) for part in parts]
        print(f"simulated, flawed={flawed}: {np.mean(np.less(best, score)):.1%} show nothing")


if __name__ == "__main__":
    main()

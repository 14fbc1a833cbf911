"""How often the default gates refuse real frames, as they are and spoilt in known ways."""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from benchmarks.simulated import open_program, verdict_of
from detector.images.folders import require_images
from detector.images.reader import read_image
from tests.agent.test_fitness import bare_panel


def with_metal(rng, pixels, *, on_bead):
    """Add a few dense spots: tungsten on the bead, or spatter anywhere."""
    coarse = cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA)[2:-2, 2:-2]
    places = np.argwhere(coarse <= np.percentile(coarse, 8 if on_bead else 100))[:, ::-1] + 2.5
    spots = np.zeros(pixels.shape, np.float32)
    for place in rng.choice(places, 3 if on_bead else 8) * pixels.shape[::-1] / 32:
        cv2.circle(spots, place.astype(int), rng.integers(3, 10), rng.uniform(0.2, 0.8), cv2.FILLED)
    return np.uint8((pixels - np.ptp(coarse) * cv2.GaussianBlur(spots, (0, 0), 1.2)).clip(0))


def blanked(rng, pixels):
    """Fill the end of the rows or columns, a strip or a tile with black, white or grey."""
    top, left = (rng.uniform(0.2, 0.7, 2) * pixels.shape).astype(int)
    patches = (
        np.s_[top:],
        np.s_[:, left:],
        np.s_[top : top + 12],
        np.s_[top : top + 128, left : left + 128],
    )
    spoilt = pixels.copy()
    spoilt[patches[rng.integers(4)]] = rng.choice([0, 255, int(pixels.mean())])
    return spoilt


def overexposed(pixels, share):
    """Raise the gain until a share of the frame is white."""
    return np.uint8((pixels * (255 / np.percentile(pixels, 100 - share))).clip(0, 255).round())


def main():
    """Print the verdicts, and the causes of the faults."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("welds", type=Path, help="a folder of 8-bit weld frames, voids bright")
    program, rng = open_program("weld"), np.random.default_rng(0)
    frames = [read_image(path).pixels for path in require_images(parser.parse_args().welds)]
    rejected = [one for one in frames if verdict_of(one, program).outcome == "reject"]
    sets = {
        "as they are": frames,
        "rejected, with the wrong polarity": (~one for one in rejected),
        "with tungsten": (with_metal(rng, one, on_bead=True) for one in frames),
        "with spatter": (with_metal(rng, one, on_bead=False) for one in frames),
        "blank in part": (blanked(rng, one) for one in frames),
        "92% burnt out": (overexposed(one, 92) for one in frames),
        "tube off": (bare_panel(rng, rng.uniform(200, 3000), 10, 0.2) for _ in range(200)),
        "empty beam": (bare_panel(rng, rng.uniform(15e3, 50e3), 100, 0.5) for _ in range(200)),
    }
    for name, some in sets.items():
        verdicts = [verdict_of(pixels, program) for pixels in some]
        causes = Counter(r.cause.name for v in verdicts for r in v.reasons if not r.breach)
        print(name, dict(Counter(str(verdict.outcome) for verdict in verdicts)), dict(causes))


if __name__ == "__main__":
    main()

"""Simulated moving welds: the count and places of their pores, and jumps that go unnoticed."""

import tempfile
from pathlib import Path

import numpy as np

from agent.inspection.conditioning import Radiograph
from agent.values.frames import FrameId
from benchmarks.simulated import open_program
from tests.adapters.test_moving_welds import TRAVELS, recipe_in
from tests.welds import LongWeld, scattered

WELDS, JUMPS = 20, 200


def filmed(by, moves_deg, weld, travels):
    """Inspect a film, and give what it shows."""
    with tempfile.TemporaryDirectory() as folder:
        recipe_in(Path(folder), TRAVELS[by], f"along_deg = {moves_deg}")
        inspector = open_program("weld", Path(folder, "r.toml"), 0.1).inspectors["weld"]
    film = inspector.new_frames()
    for index, travel in enumerate(travels):
        keys = {"index": index, "last": index + 1 == len(travels), "encoder": 5 * travel}
        frame = Radiograph(FrameId("W", None, index, **keys), weld.frame(travel, moves_deg), 0)
        film.admit(frame.id)
        list(film.add(inspector.inspect(frame, film)))
    return next(film.finish())


def main():
    """Print the figures."""
    for by in TRAVELS:
        exact, faults, errors = 0, 0, []
        for seed in range(100, 100 + WELDS):
            rng = np.random.default_rng(seed)
            weld = LongWeld(2600, scattered(rng, 2500, 14), seed)
            swing = 0 if by == "speed" else 35 * np.sin(np.arange(130) / 3 + seed)
            travels = np.append(0, np.cumsum(np.full(130, 24) + swing)).clip(0)
            whole = filmed(by, int(rng.integers(360)), weld, travels[travels <= 2400].tolist())
            [scene], faults = whole.scenes, faults + bool(whole.reasons)
            if len(places := [scene.position_px(one.xyxy) for one in scene.indications]) == 14:
                exact += 1
                errors += list(np.sort(places) - weld.pores_xy[:, 0])
        worst = np.abs(errors).max()
        print(f"{by}: {exact} of {WELDS} counts exact, {faults} faults, worst place {worst:.1f} px")
    unnoticed = 0
    for seed in range(1000, 1000 + JUMPS):
        rng = np.random.default_rng(seed)
        travels = [*range(0, 24 * 12, 24), 700 + rng.integers(300)]
        weld = LongWeld(1400, scattered(rng, 1400, 16), seed)
        unnoticed += not filmed("images", [180, 270][seed % 2], weld, travels).reasons
    print(f"jumps beyond the frame that the images did not show: {unnoticed} of {JUMPS}")


if __name__ == "__main__":
    main()

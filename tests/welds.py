"""A long simulated weld, and a camera that films it."""

import cv2
import numpy as np

from agent.values.scenes import Pose

FRAME = 256, 384


class LongWeld:
    """It runs along x, with uneven toes and cap, and with round pores at known places."""

    def __init__(self, length_px, pores_xy, seed=0):
        self._rng = rng = np.random.default_rng(seed)
        self.pores_xy, shape = pores_xy, (900, length_px + 1200)
        y = np.arange(-450, 450, dtype=np.float32)[:, None]

        def uneven(sigma, rows=1):
            noise = cv2.GaussianBlur(
                rng.standard_normal((rows, shape[1]), np.float32), (0, 0), sigma
            )
            return noise / noise.std()

        toes = np.abs(y - 1.5 * uneven(25)) - 48 - 2 * uneven(18)
        cap = (1 - np.tanh(toes / 7)) / 2 * (1 + 0.02 * uneven(14, 900))
        holes = np.zeros(shape, np.float32)
        for x, across in pores_xy:
            cv2.circle(holes, (round(x) + 600, round(across) + 450), 6, 1, cv2.FILLED)
        self._counts = 42_000 - 9000 * cap + 1500 * cv2.GaussianBlur(holes, (0, 0), 1.2)
        self._pattern = rng.normal(1, 0.001, FRAME)

    def frame(self, travel_px, moves_deg=180, sway_px=0):
        """At no travel, x = 0 is where the middle line leaves the frame."""
        axes = Pose.along(moves_deg + 180)
        half = min(np.divide(FRAME[::-1], 2 * np.abs(axes.matrix[0, :2]) + 1e-9))
        along, across = axes.apply(np.divide(FRAME[::-1], 2))
        warp = axes._replace(x=600 + travel_px + half - along, y=450 + sway_px - across).matrix
        warp[:, 2] += warp[:, :2] @ [0.5, 0.5] - 0.5
        seen = cv2.warpAffine(self._counts, warp, FRAME[::-1], flags=cv2.WARP_INVERSE_MAP | 1)
        return np.uint16(seen * self._pattern + self._rng.normal(0, 100, FRAME))


def scattered(rng, length_px, count):
    """Place pores no closer than 40 px along the weld, and none at its ends."""
    xs = np.sort(rng.choice(np.arange(60, length_px - 60, 40), count, replace=False))
    return np.stack([xs, rng.uniform(-25, 25, count)], axis=1)

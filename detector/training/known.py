"""Choosing the two pictures with which a model is tested at each start of a line."""

import itertools
from dataclasses import replace

import cv2
import numpy as np

from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.engine import Engine
from detector.runtime.self_test import highest_score
from detector.training.training_data import TrainingData

_TRIED, _MOST_DRAWN = 24, 2000


def with_known_pictures(model: Model, engine: Engine, data: TrainingData) -> Model:
    """Of some training windows, take the plainest with a flaw and the quietest with none."""
    rng, detector = np.random.default_rng(0), Detector(engine, model.card, outlines=False)
    shape = data.side, data.side

    def choose(*, flawed: bool) -> bytes:
        drawn = (data.examples.draw(rng, shape) for _ in range(_MOST_DRAWN))
        fitting = (one.pixels for one in drawn if bool(one.flaws) is flawed)
        # Where every window has a flaw, a blank one stands in for the good one.
        pictures = list(itertools.islice(fitting, _TRIED)) or [np.full(shape, 128, np.uint8)]
        best = (max if flawed else min)(pictures, key=lambda one: highest_score(detector, one))
        return cv2.imencode(".png", best)[1].tobytes()

    return replace(model, known_pngs=(choose(flawed=True), choose(flawed=False)))

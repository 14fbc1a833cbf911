"""The last step of making a model: let it run in INT8, if that is found to cost it nothing."""

import logging
from dataclasses import replace

import numpy as np

from detector.arrays import Pixels
from detector.evaluation.matching import Ranking
from detector.models.model import RANGES, Model
from detector.runtime.detector import Detector
from detector.runtime.engines import int8
from detector.runtime.engines.cpu import OpenVinoEngine
from detector.training.thresholds import compare, fair_choice, sample_pixels
from detector.training.training_data import TrainingData

logger = logging.getLogger(__name__)

_MOST_AP_LOST = 0.01
_WINDOWS = 300


def quantized(model: Model, data: TrainingData, seed: int = 0) -> Model:
    """Give a Flawnet its ranges. They are found and tried on training images only."""
    if not model.card.is_heatmap:
        return model
    if not int8.sums_exactly():
        logger.info("the model will not use INT8, which cannot be checked on this processor")
        return model
    rng, shape = np.random.default_rng(seed), (data.side, data.side)
    windows = (data.examples.draw(rng, shape).pixels for _ in range(_WINDOWS))
    in_int8 = replace(model, ranges_json=RANGES.dump_json(int8.find_ranges(model, windows)))
    if harm := harm_of(in_int8, data):
        logger.info("the model will not use INT8, in which it %s", harm)
        return model
    return in_int8


def harm_of(in_int8: Model, data: TrainingData) -> str | None:
    """Say what a model loses by its ranges, if that is too much."""
    in_floats = replace(in_int8, ranges_json=b"")
    before, after = (
        Detector(OpenVinoEngine(one), one.card, outlines=False) for one in (in_floats, in_int8)
    )
    if _finds_faint_pore(before) and not _finds_faint_pore(after):
        return "misses a faint pore in a 16-bit frame"
    sample = list(fair_choice(data.sample, sample_pixels(in_int8.card, data)))
    trials = [compare(one, sample) for one in (before, after)]
    for name, by_centre in (("centre-hit AP", True), ("AP at 0.5", False)):
        had, has = (Ranking.of(frames, by_centre=by_centre).average_precision for frames in trials)
        logger.info("%s on training images is %.3f, and %.3f in INT8", name, had, has)
        if had - has > _MOST_AP_LOST:
            return f"loses {had - has:.3f} of its {name}"
    return None


def _finds_faint_pore(detector: Detector) -> bool:
    found = detector.detect(_faint_pore()).indications
    on_it = (np.abs(found.xyxy - 128) < 16).all(axis=1)
    return bool((found.scores[on_it] >= detector.card.review_score).any())


def _faint_pore() -> Pixels:
    """Draw 100 counts on a band of 30,000, which eight bits of the frame's range would not hold."""
    y, x = np.indices((256, 256)) - 127.5
    counts = np.where(abs(y) < 70, 30_000, 45_000) + 100 * (np.hypot(x, y) <= 6)
    return np.array(np.random.default_rng(0).normal(counts, 25), np.uint16)

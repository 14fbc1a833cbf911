"""How far an engine's indications lie from torch's in float32, for trained models."""

import argparse
from pathlib import Path

import numpy as np

from detector.choices import Device
from detector.grouping import overlaps
from detector.images.folders import require_images
from detector.images.reader import read_image
from detector.models.convert import to_network
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.reference import TorchEngine
from detector.runtime.engines.select import open_engine


def main():
    """Print, for the indications from the review score up, the differences in score and box."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("models", nargs="+")
    options = parser.parse_args()
    frames = [read_image(path).pixels for path in require_images(options.images)]
    print("model, precision, indications; differences in score, and in pixels: median, p99, max")
    for model in map(Model.load, options.models):
        engines = open_engine(model, Device.AUTO), TorchEngine(to_network(model))
        fast, exact = (Detector(engine, model.card) for engine in engines)
        differences = []
        for frame in frames:
            found, wanted = fast.detect(frame).indications, exact.detect(frame).indications
            wanted = wanted[wanted.scores >= model.card.review_score]
            if len(wanted):
                twins = found[overlaps(wanted.xyxy, found.xyxy).argmax(axis=1)]
                corners = np.abs(twins.xyxy - wanted.xyxy).max(axis=1)
                differences += zip(np.abs(twins.scores - wanted.scores), corners, strict=True)
        scores, pixels = np.percentile(differences, [50, 99, 100], axis=0).T
        print(model.name, engines[0].precision, len(differences), scores.round(3), pixels.round(1))


if __name__ == "__main__":
    main()

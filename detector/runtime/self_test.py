"""Proof, on the very engine that will judge, that a model tells a bad picture from a good one."""

import contextlib
import io

import cv2
import numpy as np
from PIL import Image

from detector.arrays import Pixels
from detector.errors import InputError, InspectionError
from detector.images.limits import check_size
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.engine import Engine

_ROUNDING = 0.05  # by which an engine's scores may differ from those in training


def self_test(model: Model, engine: Engine) -> None:
    """Raise `InputError` unless the model rejects its known-bad picture and passes its good one."""
    card, where = model.card, f'model "{model.name}" fails its self-test on {engine.name}'
    pictures = map(_decoded, model.known_pngs) if model.known_pngs else map(_band, (1200, 0))
    try:
        detector = Detector(engine, card, outlines=False)
        bad, good = (highest_score(detector, one) for one in pictures)
    except (InspectionError, RuntimeError, Image.DecompressionBombError) as error:
        raise InputError(f"{where}: {error}") from error
    if bad > card.reject_score - _ROUNDING and good < card.review_score:
        return
    kind = "its own known" if model.known_pngs else "the plain"
    own = f"{model.name}.known-bad.png and {model.name}.known-good.png"
    mend = "try another device, or train it longer" if model.weights else f"put {own} beside it"
    raise InputError(
        f"{where} {engine.precision}: {kind} bad picture scores {bad:.2f} (reject from "
        f"{card.reject_score:g}), and the good one {good:.2f} (review from {card.review_score:g}); "
        f"{mend}"
    )


def highest_score(detector: Detector, pixels: Pixels) -> float:
    """Give that of a picture's plainest indication, or 0."""
    return float(detector.detect(pixels).indications.scores.max(initial=0))


def _decoded(png: bytes) -> Pixels:
    pixels = None
    with contextlib.suppress(OSError), Image.open(io.BytesIO(png), formats=["PNG"]) as header:
        check_size(header.height, header.width)
        pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise InspectionError("one of its known pictures is no PNG file")
    return np.asarray(pixels, pixels.dtype.type)


def _band(pore_counts: int) -> Pixels:
    """Draw a weld, for a model that brings no pictures of its own."""
    y, x = np.indices((256, 256)) - 123.5
    pore = np.sqrt(np.maximum(0, 1 - (np.hypot(x, y) / 6) ** 2))
    counts = 32_000 + 2000 * np.tanh((abs(y) - 80) / 12) + pore_counts * pore
    return np.array(np.random.default_rng(0).normal(counts, 60), np.uint16)

"""A model, an engine and a recipe, put together the same way for every command."""

import logging
from pathlib import Path

from agent.inference import Inference
from agent.rules.judge import Judge
from agent.rules.recipe import Recipe
from detector.choices import Device, Polarity
from detector.errors import InputError
from detector.indications import SCORE_FLOOR
from detector.models.card import Card
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.select import open_engine

logger = logging.getLogger(__name__)


def load_judge(model: Model, recipe: Path | None, pixel_mm: float | None) -> Judge:
    """Bind a recipe file, or the default recipe, to a model."""
    rules = Recipe.load(recipe) if recipe else Recipe.forbidding_all(model.card)
    try:
        return Judge(rules, model.card, pixel_mm)
    except InputError as error:
        raise InputError(
            f'{recipe or "default recipe"}, with model "{model.name}": {error}'
        ) from error


def open_inference(
    model: Model, judge: Judge, device: Device, polarity: Polarity, min_score: float = 1.0
) -> Inference:
    """Start an engine, and say what the verdicts will rest on."""
    engine = open_engine(model, device)
    logger.info(
        'model "%s" on %s %s (%s), recipe "%s", polarity %s, %s',
        *(model.name, engine.name, engine.precision, engine.hardware, judge.recipe.name, polarity),
        _describe_scale(model.card, judge.pixel_mm),
    )
    if model.card.is_undertrained:
        logger.warning("this model missed most flaws of its own training images; do not rely on it")
    floor = max(SCORE_FLOOR, min(judge.lowest_score, min_score))
    detector = Detector(engine, model.card, floor, pixel_mm=judge.pixel_mm)
    return Inference(detector, judge, min_score)


def _describe_scale(card: Card, pixel_mm: float | None) -> str:
    if not pixel_mm:
        return "scale unknown, so frames are taken as they are"
    if card.fit == "resize":
        return f"pixels of {pixel_mm:g} mm, with each frame resized to the model's window"
    zoom, least_mm = card.zoom(pixel_mm), card.resolves_px(pixel_mm) * pixel_mm
    resampled = f" resampled by {zoom:.3g}" if zoom != 1 else ""
    return f"pixels of {pixel_mm:g} mm{resampled}, flaws resolved from {least_mm:.2g} mm"

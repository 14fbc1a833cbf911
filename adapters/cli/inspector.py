"""A model, an engine and a recipe, put together the same way for every command."""

import logging
from pathlib import Path

from agent.inference import Inference
from agent.rules.judge import Judge
from agent.rules.recipe import Recipe
from detector.choices import Device, Polarity
from detector.errors import InputError
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.select import open_engine

logger = logging.getLogger(__name__)


def load_judge(model: Model, recipe: Path | None) -> Judge:
    """Bind a recipe file, or the default recipe, to a model."""
    rules = Recipe.load(recipe) if recipe else Recipe.forbidding_all(model.card)
    try:
        return Judge(rules, model.card)
    except InputError as error:
        raise InputError(f'{recipe}, with model "{model.name}": {error}') from error


def open_inference(
    model: Model, judge: Judge, device: Device, polarity: Polarity, min_score: float = 1.0
) -> Inference:
    """Start an engine, and say what the verdicts will rest on."""
    engine = open_engine(model, device)
    logger.info(
        'model "%s" on %s %s (%s), recipe "%s", polarity %s',
        *(model.name, engine.name, engine.precision, engine.hardware, judge.recipe.name, polarity),
    )
    if model.card.is_undertrained:
        logger.warning("this model missed most flaws of its own training images; do not rely on it")
    return Inference(Detector(engine, model.card, polarity), judge, min_score)

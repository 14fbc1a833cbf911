"""Choosing a network, and training it into a model file."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from detector.choices import Device, Modification
from detector.errors import InputError
from detector.models.architecture import Architecture
from detector.models.card import Card
from detector.models.families import DEFAULT
from detector.models.model import Model

if TYPE_CHECKING:
    from detector.training.job import Job

logger = logging.getLogger(__name__)


def choose_architecture(
    arch: str | None,
    origin: Model | None,
    add: Sequence[Modification],
    remove: Sequence[Modification],
) -> Architecture:
    """Settle the network from its name, the model to fine-tune and the switches."""
    if origin is None:
        return Architecture.named(arch or DEFAULT, add, remove)
    if not origin.weights or not (own := origin.card.architecture):
        raise InputError(f'--from: "{origin.name}" is an ONNX file, which cannot be trained on')
    kept = () if arch else own.modifications
    chosen = Architecture.named(arch or own.family, [*kept, *add], remove)
    if chosen.family != own.family:
        raise InputError(f'--from: "{origin.name}" is a {own}, which cannot start a {chosen}')
    return chosen


def run_job(job: Job, device: Device, out: Path) -> tuple[Card, Path]:
    """Train, and write the model and its curves. Give its card, and where the curves are."""
    from detector.evaluation.plots import training_curves
    from detector.training.loop import train
    from detector.training.quantization import quantized

    classes = ", ".join(job.data.examples.classes)
    logger.info("training %s on %s: %s", job.architecture, job.data.description, classes)
    checkpoint, curves = (out.with_name(out.name + end) for end in (".checkpoint", ".curves.png"))
    model, history = train(job, device, checkpoint)
    quantized(model, job.data, job.seed).save(out)
    checkpoint.unlink(missing_ok=True)
    curves.write_bytes(training_curves(history.losses, history.validation, job.data.epoch))
    if model.card.is_undertrained:
        logger.warning("this model misses most flaws of its own training data; train for longer")
    return model.card, curves

"""What the model commands do around the library: check their files, and tell the result."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from detector.choices import Arch, Device, Modification
from detector.errors import InputError
from detector.models.architecture import Architecture
from detector.models.model import Model

if TYPE_CHECKING:
    from detector.training.job import Job

logger = logging.getLogger(__name__)


def choose_architecture(
    arch: Arch | None,
    origin: Model | None,
    add: Sequence[Modification],
    remove: Sequence[Modification],
) -> Architecture:
    """Settle the network from its name, the model to fine-tune and the switches."""
    if origin is None:
        return Architecture.named(arch or Arch.FLAWNET, add, remove)
    if not origin.weights or not (own := origin.card.architecture):
        raise InputError(f'--from: "{origin.name}" is an ONNX file, which cannot be trained on')
    kept = () if arch else own.modifications
    chosen = Architecture.named(arch or Arch(own.family), [*kept, *add], remove)
    if chosen.family != own.family:
        raise InputError(f'--from: "{origin.name}" is a {own}, which cannot start a {chosen}')
    return chosen


def run_job(job: Job, device: Device, out: Path, *, as_json: bool) -> None:
    """Train, and write the model and its curves."""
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

    card = model.card
    if card.is_undertrained:
        logger.warning("this model misses most flaws of its own training data; train for longer")
    summary = (
        f"Wrote {out} and {curves}. From its review score of {card.review_score:g} it finds "
        f"{card.training['recall']:.0%} of the flaws in its training images, with "
        f"{card.training['false_calls']:.2f} false calls an image. Judge it with flawgate evaluate."
    )
    print(card.model_dump_json() if as_json else summary)

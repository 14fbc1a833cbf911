"""`flawgate train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from detector.choices import Device, Modification, Polarity
from detector.errors import InputError
from detector.models.families import DEFAULT, networks
from flawgate.cli import options

_SCRATCH = "scratch"
_USUAL_MINUTES = 10


def train(
    out: Annotated[Path, Option(help="The model file to write.")],
    data: Annotated[
        str | None,
        Argument(help="A folder of labelled images, simulated:weld or simulated:casting."),
    ] = None,
    good: Annotated[
        Path | None, Option(help="A folder of good parts, in which to implant virtual flaws.")
    ] = None,
    arch: Annotated[
        str | None, Option(help=f"{', '.join(networks())}. By default {DEFAULT}, or --from's.")
    ] = None,
    add: Annotated[
        list[Modification] | None, Option("--with", help="Switch a paper's modification on.")
    ] = None,
    remove: Annotated[
        list[Modification] | None, Option("--without", help="Switch one off.")
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", help='The model to start from, or "scratch". By default a bundled one.'),
    ] = None,
    minutes: Annotated[
        float | None,
        Option(min=0.01, help=f"How long to train; {_USUAL_MINUTES} if no limit is set."),
    ] = None,
    epochs: Annotated[float | None, Option(min=0.01, help="How many epochs, at most.")] = None,
    preset: Annotated[
        Path | None, Option(help="A TOML file of optimiser, window and augmentation settings.")
    ] = None,
    hold_out: Annotated[
        float, Option(min=0, max=0.5, help="Share to validate on, where DATA has no val folder.")
    ] = 0.1,
    unlabelled_are_sound: options.Unlabelled = False,
    polarity: options.Polarity = Polarity.VOIDS_BRIGHT,
    pixel_mm: options.PixelMm = None,
    device: options.Device = Device.AUTO,
    seed: Annotated[int, Option(min=0, help="Sets the split, first weights and examples.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Train a model. After a kill, the same command goes on where it was.

    Example: flawgate train labelled/ --out my.flawgate --minutes 10

    With no labels: flawgate train --good good-parts/ --out my.flawgate
    """
    from detector.files import check_writable
    from detector.models.model import Model
    from detector.runtime.engines.select import resolve
    from detector.training.preset import Preset
    from flawgate.app.train import choose_architecture, run_job
    from flawgate.app.training_setup import TrainingSetup

    if out.suffix.lower() == ".onnx":
        raise InputError(f"{out}: train writes a .flawgate file; flawgate export makes ONNX of it")
    check_writable(out)
    origin = Model.load(start) if start and start != _SCRATCH else None
    architecture = choose_architecture(arch, origin, add or [], remove or [])
    how, device = Preset.load(preset) if preset else Preset(), resolve(device)
    if minutes is None and epochs is None:
        minutes, epochs = (None, how.epochs) if how.epochs else (_USUAL_MINUTES, None)

    setup = TrainingSetup(data, good, origin, polarity, unlabelled_are_sound=unlabelled_are_sound)
    if start is None and architecture.family == DEFAULT:
        origin = setup.usual_start()
    rehearse = bool(origin) and architecture.family == DEFAULT
    loaded = setup.data(how, hold_out, device, seed, rehearse=rehearse)
    loaded = replace(loaded, pixel_mm=pixel_mm or loaded.pixel_mm)

    from detector.training.job import Job

    job = Job(loaded, architecture, how, minutes, epochs, origin, seed)
    card, curves = run_job(job, device, out)
    summary = (
        f"Wrote {out} and {curves}. From its review score of {card.review_score:g} it finds "
        f"{card.training['recall']:.0%} of the flaws in its training images, with "
        f"{card.training['false_calls']:.2f} false calls an image. Judge it with flawgate evaluate."
    )
    print(card.model_dump_json() if as_json else summary)

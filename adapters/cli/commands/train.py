"""`flawgate train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from adapters.cli.options import DeviceOption, JsonOption, PolarityOption
from detector.choices import Device, Polarity
from detector.errors import InputError

_SIMULATED = "simulated:weld"
_POOR_RECALL = 0.5


def train(
    data: Annotated[
        str, Argument(help=f"A folder of images with Pascal VOC labels, or {_SIMULATED}.")
    ],
    out: Annotated[Path, Option(help="The model file to write.")],
    arch: Annotated[Literal["flawnet"], Option(help="The network.")] = "flawnet",
    minutes: Annotated[float, Option(min=0.01, max=10_000, help="How long to train.")] = 10,
    polarity: PolarityOption = Polarity.VOIDS_BRIGHT,
    device: DeviceOption = Device.AUTO,
    seed: Annotated[int, Option(min=0, help="Sets the first weights and the examples.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a model from scratch.

    Example: flawgate train labelled/ --out my.flawgate --minutes 10
    """
    import logging
    import tempfile

    from detector.data.folder import LabelledFolder
    from detector.runtime.select import resolve
    from detector.synthesis.simulator import WeldSimulator

    if out.exists():
        raise InputError(f"{out}: exists already; remove it, or choose another name")
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()  # fail now, and not after the training
    examples = WeldSimulator() if data == _SIMULATED else LabelledFolder(Path(data), polarity)
    device = resolve(device)

    from detector.training import loop

    logger = logging.getLogger(__name__)
    logger.info("training %s on %s: %s", arch, examples.description, ", ".join(examples.classes))
    told = 0

    def report(progress: loop.Progress) -> None:
        nonlocal told
        if (percent := int(progress.share * 20) * 5) > told:
            told = percent
            logger.info("%3d%%  %d images, loss %.2f", percent, progress.images, progress.loss)

    model = loop.train(examples, minutes=minutes, device=device, seed=seed, report=report)
    model.save(out)
    figures = model.card.training
    if figures["recall"] < _POOR_RECALL:
        logger.warning("this model misses most flaws of its own training data; train for longer")
    if as_json:
        print(model.card.model_dump_json())
    else:
        print(
            f"Wrote {out}. On fresh crops of its training data it finds {figures['recall']:.0%} "
            f"of the flaws, with {figures['false_calls']:.2f} false calls a crop."
        )

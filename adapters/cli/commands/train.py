"""`flawgate train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from adapters.cli.options import DeviceOption, JsonOption, PolarityOption, UnlabelledOption
from detector.choices import Arch, Device, Modification, Polarity
from detector.errors import InputError

_SIMULATED = "simulated:weld"
_USUAL_MINUTES = 10


def train(
    data: Annotated[str, Argument(help=f"A folder of labelled images, or {_SIMULATED}.")],
    out: Annotated[Path, Option(help="The model file to write.")],
    arch: Annotated[
        Arch | None, Option(help="The network. By default flawnet, or that of --from.")
    ] = None,
    add: Annotated[
        list[Modification] | None, Option("--with", help="Switch a paper's modification on.")
    ] = None,
    remove: Annotated[
        list[Modification] | None, Option("--without", help="Switch one off.")
    ] = None,
    start: Annotated[str | None, Option("--from", help="A model to fine-tune.")] = None,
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
    unlabelled_are_sound: UnlabelledOption = False,
    polarity: PolarityOption = Polarity.VOIDS_BRIGHT,
    device: DeviceOption = Device.AUTO,
    seed: Annotated[int, Option(min=0, help="Sets the split, first weights and examples.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a model. After a kill, the same command goes on where it was.

    Example: flawgate train labelled/ --out my.flawgate --minutes 10
    """
    from adapters.cli.workbench import check_writable, choose_architecture, run_job
    from detector.data.dataset import load_items
    from detector.models.model import Model
    from detector.runtime.select import resolve
    from detector.training.preset import Preset

    if out.suffix.lower() == ".onnx":
        raise InputError(f"{out}: train writes a .flawgate file; flawgate export makes ONNX of it")
    check_writable(out)
    origin = Model.load(start) if start else None
    architecture = choose_architecture(arch, origin, add or [], remove or [])
    how, device = Preset.load(preset) if preset else Preset(), resolve(device)
    if minutes is None and epochs is None:
        minutes, epochs = (None, how.epochs) if how.epochs else (_USUAL_MINUTES, None)

    from detector.training.job import Job, Material

    if data == _SIMULATED:
        material = Material.simulated(how, seed)
    else:
        items = load_items(Path(data), polarity, unlabelled_are_sound=unlabelled_are_sound)
        material = Material.labelled(Path(data).resolve().name, items, how, hold_out, seed)
    run_job(
        Job(material, architecture, how, minutes, epochs, origin, seed),
        device,
        out,
        as_json=as_json,
    )

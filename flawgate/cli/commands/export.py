"""`flawgate export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector.errors import InputError
from flawgate.cli import options


def export(
    model: options.ModelArgument,
    out: Annotated[Path, Option(help="The file to write; its name ends with .onnx.")],
) -> None:
    """Write a model as one ONNX graph, with its card inside.

    Example: flawgate export weld --out weld.onnx
    """
    from detector.files import check_writable
    from detector.models.exchange import write_onnx
    from detector.models.model import Model

    loaded = Model.load(model)
    if not loaded.weights:
        raise InputError(f"{model}: is an ONNX file already")
    if out.suffix.lower() != ".onnx":
        raise InputError(f"{out}: the name must end with .onnx")
    check_writable(out)
    out.write_bytes(write_onnx(loaded.card, loaded.front_onnx, loaded.body_onnx))
    print(f"Wrote {out}, which takes raw counts and gives the {loaded.card.layout} layout.")

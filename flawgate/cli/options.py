"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from detector.choices import Device, Polarity

_MODEL = "A model file, an ONNX file, or the name of a bundled model."


def _pixel_size(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 10:
        raise BadParameter("must be above 0 and at most 10 millimetres")
    return value


ModelArgument = Annotated[str, Argument(help=_MODEL)]
ModelOption = Annotated[str, Option(help=_MODEL)]
RecipeOption = Annotated[
    Path | None, Option(help="A recipe file. Without one, every class of flaw is forbidden.")
]
PolarityOption = Annotated[
    Polarity, Option(help="Voids are bright in raw panel data, and dark in film style.")
]
OtherModelOption = Annotated[str | None, Option("--model", help="Try this model instead.")]
OtherRecipeOption = Annotated[Path | None, Option("--recipe", help="Try this recipe instead.")]
OtherPolarityOption = Annotated[
    Polarity | None, Option("--polarity", help="Try this polarity instead.")
]
RecipeNumberOption = Annotated[int | None, Option(help="Which one, if the cell has several.")]
RecordOption = Annotated[
    Path | None, Option(help="Record frames, triggers and verdicts to this new MCAP file.")
]
DataOption = Annotated[Path, Option(help="The cell's data folder.")]
PixelOption = Annotated[
    float | None,
    Option(callback=_pixel_size, help="The size of a pixel at the part, in millimetres."),
]
CalibrationOption = Annotated[
    Path | None, Option(help="A file from flawgate calibrate, if the images are raw frames.")
]
DeviceOption = Annotated[Device, Option(help="Where to compute; auto takes a GPU if there is one.")]
ConfigArgument = Annotated[Path, Argument(help="The cell's settings, in TOML.")]
TraceOption = Annotated[
    Path | None, Option(help="Add each change of a PLC signal to this file, or with - print it.")
]
JsonOption = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
UnlabelledOption = Annotated[
    bool,
    Option("--unlabelled-are-sound", help="Take an image with no label file for a sound part."),
]

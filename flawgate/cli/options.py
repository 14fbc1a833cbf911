"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from detector import choices

_MODEL = "A model file, an ONNX file, or the name of a bundled model."


def _pixel_size(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 10:
        raise BadParameter("must be above 0 and at most 10 millimetres")
    return value


ModelArgument = Annotated[str, Argument(help=_MODEL)]
Model = Annotated[str, Option(help=_MODEL)]
Recipe = Annotated[
    Path | None, Option(help="A recipe file. Without one, every class of flaw is forbidden.")
]
Polarity = Annotated[
    choices.Polarity, Option(help="Voids are bright in raw panel data, and dark in film style.")
]
OtherModel = Annotated[str | None, Option("--model", help="Try this model instead.")]
OtherRecipe = Annotated[Path | None, Option("--recipe", help="Try this recipe instead.")]
OtherPolarity = Annotated[
    choices.Polarity | None, Option("--polarity", help="Try this polarity instead.")
]
RecipeNumber = Annotated[int | None, Option(help="Which one, if the cell has several.")]
Record = Annotated[
    Path | None, Option(help="Record frames, triggers and verdicts to this new MCAP file.")
]
DataDir = Annotated[Path, Option(help="The cell's data folder.")]
PixelMm = Annotated[
    float | None,
    Option(callback=_pixel_size, help="The size of a pixel at the part, in millimetres."),
]
Calibration = Annotated[
    Path | None, Option(help="A file from flawgate calibrate, if the images are raw frames.")
]
Device = Annotated[choices.Device, Option(help="Where to compute; auto takes any GPU.")]
Config = Annotated[Path, Argument(help="The cell's settings, in TOML.")]
Trace = Annotated[
    Path | None, Option(help="Add each change of a PLC signal to this file, or with - print it.")
]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Unlabelled = Annotated[
    bool,
    Option("--unlabelled-are-sound", help="Take an image with no label file for a sound part."),
]

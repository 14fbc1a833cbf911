"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector.choices import Device, Polarity

ModelOption = Annotated[str, Option(help="A model file, or the name of a bundled model.")]
RecipeOption = Annotated[
    Path | None, Option(help="A recipe file. Without one, every class of flaw is forbidden.")
]
PolarityOption = Annotated[
    Polarity, Option(help="Voids are bright in raw panel data, and dark in film style.")
]
DeviceOption = Annotated[Device, Option(help="Where to compute; auto takes a GPU if there is one.")]
JsonOption = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]

"""`flawgate init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def init(folder: Annotated[Path, Argument(help="Where to write the cell.")]) -> None:
    """Write a commented cell and recipe, with a few simulated images, that run as they are.

    Example: flawgate init my-cell
    """
    from flawgate.app.new_cell import write_new_cell

    images = write_new_cell(folder)
    print(f"Wrote {folder}. Put your radiographs in {images}, check the polarity, and run:")
    print(f"  flawgate run {folder / 'cell.toml'}")

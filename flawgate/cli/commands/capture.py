"""`flawgate capture`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from flawgate.cli import options


def capture(
    config: options.Config,
    out: Annotated[Path, Option(help="A new or empty folder.")],
    frames: Annotated[int, Option(min=1, help="How many to save.")] = 16,
    source: Annotated[str | None, Option(help="The name of one of several sources.")] = None,
) -> None:
    """Save raw frames from a cell's source, to calibrate or train with. It leaves the PLC alone.

    Example: flawgate capture cell.toml --out dark/
    """
    from itertools import islice

    from flawgate.app.capture import capture
    from flawgate.cli.printing import tracked

    saved = list(tracked(islice(capture(config, source, out), frames), frames, "saving"))
    print(f"Saved {len(saved)} frames in {out}.")

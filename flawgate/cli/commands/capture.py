"""`flawgate capture`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector.errors import InputError
from flawgate.cli.options import ConfigArgument


def capture(
    config: ConfigArgument,
    out: Annotated[Path, Option(help="A new or empty folder.")],
    frames: Annotated[int, Option(min=1, help="How many to save.")] = 16,
    source: Annotated[str | None, Option(help="The name of one of several sources.")] = None,
) -> None:
    """Save raw frames from a cell's source, to calibrate or train with. It leaves the PLC alone.

    Example: flawgate capture cell.toml --out dark/
    """
    import itertools
    import logging
    import threading
    from collections.abc import Iterator

    import numpy as np
    import tifffile

    from agent.values.frames import Frame, Gap
    from flawgate.app.assembly.sources import open_source
    from flawgate.app.settings import load_settings
    from flawgate.cli.printing import progress_bar

    chosen = [one for one in load_settings(config).source if source in (None, one.name)]
    if len(chosen) != 1:
        raise InputError(f"{config}: name one of its sources with --source")
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        raise InputError(f"{out}: is not empty; old frames would be taken for new ones")

    def fresh() -> Iterator[Frame]:
        for item in open_source(chosen[0], config.parent).stream(threading.Event()):
            if isinstance(item, Gap):
                logging.getLogger(__name__).warning("%s", item.reason.message)
            elif isinstance(item, Frame) and not item.backlog:
                yield item

    saved = 0
    with progress_bar() as bar:
        for saved, frame in enumerate(bar.track(itertools.islice(fresh(), frames), frames), 1):
            marked = (
                None if frame.missing is None else np.where(frame.missing, np.nan, frame.pixels)
            )
            values = frame.pixels if marked is None else marked.astype(np.float32)
            tifffile.imwrite(out / f"{saved:05}.tif", values)
    print(f"Saved {saved} frames in {out}.")

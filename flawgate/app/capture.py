"""Saving raw frames from a cell's source."""

import itertools
import logging
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

from agent.values.frames import Frame, Gap
from detector.errors import InputError
from flawgate.app.assembly.sources import open_source
from flawgate.app.settings import load_settings


def capture(config: Path, source: str | None, out: Path) -> Iterator[Path]:
    """Save each fresh frame, for as long as the caller asks for another."""
    chosen = [one for one in load_settings(config).source if source in (None, one.name)]
    if len(chosen) != 1:
        raise InputError(f"{config}: name one of its sources with --source")
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        raise InputError(f"{out}: is not empty; old frames would be taken for new ones")
    paths = (out / f"{number:05}.tif" for number in itertools.count(1))
    for item in open_source(chosen[0], config.parent).stream(threading.Event()):
        if isinstance(item, Gap):
            logging.getLogger(__name__).warning("%s", item.reason.message)
        elif isinstance(item, Frame) and not item.backlog:
            marked = None if item.missing is None else np.where(item.missing, np.nan, item.pixels)
            values = item.pixels if marked is None else marked.astype(np.float32)
            tifffile.imwrite(path := next(paths), values)
            yield path

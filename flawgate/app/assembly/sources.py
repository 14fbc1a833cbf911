"""From a cell's `[source]` sections to its sources."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from adapters.sources.files import FileSource
from adapters.sources.genicam.source import GenICamSource
from adapters.sources.settings import (
    FolderSettings,
    GenICamSettings,
    SourceSettings,
    ZeroMqSettings,
)
from adapters.sources.watch import WatchedFolder
from adapters.sources.wire import FlawgateFormat
from adapters.sources.zeromq import Format, ZeroMqSource
from adapters.system.extras import needing_extra
from agent.ports import Source
from detector.errors import InputError
from detector.images.folders import require_images


def open_source(
    settings: SourceSettings,
    folder: Path,
    average: int = 1,
    judged: Callable[[Collection[str]], set[str]] = lambda _: set(),
    python: Source | None = None,
    has_plc: bool = False,
    films: bool = False,
) -> Source:
    """Build a source that groups `average` frames into each view that it names itself."""
    prefix = f"{settings.name}/" if settings.name else ""
    match settings:
        case FolderSettings(watch=True):
            return WatchedFolder(folder / settings.path, settings.settle_ms / 1000, judged, prefix)
        case FolderSettings():
            paths = require_images(root := folder / settings.path)
            return FileSource([(prefix + p.relative_to(root).as_posix(), [p]) for p in paths])
        case ZeroMqSettings():
            return ZeroMqSource(settings, _format(settings, average))
        case GenICamSettings():
            located = settings.replace(producer=folder / settings.producer)
            return GenICamSource(located, average, asked=has_plc, films=films)
    if not python:
        raise InputError('source.type: "python" needs your own program; see docs/python.md')
    return python


def _format(settings: ZeroMqSettings, average: int) -> Format:
    if settings.format == "flawgate":
        return FlawgateFormat()
    with needing_extra("dectris"):
        from adapters.sources.dectris import series, v1, v2
    parse = v1.parse if settings.format == "dectris-v1" else partial(v2.parse, settings.channel)
    return series.DectrisFormat(parse, f"{settings.name or 'series'}-", average)

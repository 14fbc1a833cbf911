"""From a cell's `[source]` sections to its sources."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from adapters.recording.setup import SourceSetup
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
from agent.inspection.conditioning import Conditioner
from agent.ports import Source
from detector.choices import Polarity
from detector.correction.calibration import Calibration
from detector.errors import InputError
from detector.images.folders import require_images


class SourceConfig:
    """One source's set-up with its calibration, before anything is opened."""

    def __init__(self, setup: SourceSetup, polarity: Polarity, other_mm: float | None) -> None:
        """`other_mm` is a scale on trial, which overrules all others."""
        self._polarity, path, stated_mm = polarity, setup.calibration, setup.pixel_mm
        self._calibration = calibration = Calibration.load(path) if path else None
        if calibration and calibration.maps and polarity is Polarity.VOIDS_DARK:
            raise InputError(
                f"{path}: corrects raw counts, in which voids are bright, not {polarity}"
            )
        measured_mm = calibration.technique.pixel_mm if calibration else None
        if stated_mm and measured_mm and abs(stated_mm / measured_mm - 1) > 1e-3:
            raise InputError(
                f"a pixel is stated as {stated_mm:g} mm, but the calibration gives "
                f"{measured_mm:g} mm; remove the wrong one"
            )
        self.setup = setup.replace(pixel_mm=other_mm or measured_mm or stated_mm)

    def conditioner(self, *, live: bool = False) -> Conditioner:
        """Make a new one. Stored pictures may repeat, so only a live one looks for freezing."""
        can_freeze = live and self.setup.can_freeze
        return Conditioner(self._polarity, self._calibration, can_freeze=can_freeze)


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

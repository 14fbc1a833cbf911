"""From a cell's `[source]` sections to its channels."""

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
from agent.line.channels import Channel
from agent.ports import Source
from detector.choices import Polarity
from detector.correction.calibration import Calibration
from detector.errors import InputError
from detector.images.folders import require_images

Judged = Callable[[Collection[str]], set[str]]


def load_calibration(path: Path | None, polarity: Polarity) -> Calibration | None:
    """Read a calibration that fits the polarity."""
    calibration = Calibration.load(path) if path else None
    if calibration and calibration.maps and polarity is Polarity.VOIDS_DARK:
        raise InputError(f"{path}: corrects raw counts, in which voids are bright, not {polarity}")
    return calibration


def scale_of(stated_mm: float | None, calibration: Calibration | None) -> float | None:
    """Take the size of a pixel from the one place that gives it."""
    measured_mm = calibration.technique.pixel_mm if calibration else None
    if stated_mm and measured_mm and abs(stated_mm / measured_mm - 1) > 1e-3:
        raise InputError(
            f"a pixel is stated as {stated_mm:g} mm, but the calibration gives {measured_mm:g} mm; "
            "remove the wrong one"
        )
    return measured_mm or stated_mm


class SourceConfig:
    """One source's settings with its calibration, before anything is opened."""

    def __init__(
        self, settings: SourceSettings, folder: Path, polarity: Polarity, stated_mm: float | None
    ) -> None:
        """Relative paths start at `folder`."""
        self.settings, self._folder = settings, folder
        path = settings.calibration and folder / settings.calibration
        calibration = load_calibration(path, polarity)
        self.pixel_mm = scale_of(stated_mm, calibration)
        can_freeze = not isinstance(settings, FolderSettings) and not settings.allow_repeats
        self.conditioner = Conditioner(polarity, calibration, can_freeze=can_freeze)
        self.setup = SourceSetup(
            views=settings.views, calibration=path, pixel_mm=self.pixel_mm, can_freeze=can_freeze
        )

    def takes(self, view: str) -> bool:
        """Whether a view may come this way."""
        return view in (self.settings.views or [view])

    def open(self, judged: Judged, *, plc: bool, films: bool) -> Channel:
        """Build the channel."""
        average = self.conditioner.average
        source = open_source(self.settings, self._folder, average, judged, plc=plc, films=films)
        camera = source if plc and isinstance(source, GenICamSource) else None
        return Channel(source, self.conditioner, self.settings.views, camera)


def open_source(
    settings: SourceSettings,
    folder: Path,
    average: int = 1,
    judged: Judged = lambda _: set(),
    *,
    plc: bool = False,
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
            located = settings.model_copy(update={"producer": folder / settings.producer})
            return GenICamSource(located, average, asked=plc, films=films)


def _format(settings: ZeroMqSettings, average: int) -> Format:
    if settings.format == "flawgate":
        return FlawgateFormat()
    with needing_extra("dectris"):
        from adapters.sources.dectris import series, v1, v2
    parse = v1.parse if settings.format == "dectris-v1" else partial(v2.parse, settings.channel)
    return series.DectrisFormat(parse, f"{settings.name or 'series'}-", average)

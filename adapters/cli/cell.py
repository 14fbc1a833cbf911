"""From settings to a pipeline with its adapters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from adapters.cli.inspector import load_judge, open_inference
from adapters.cli.settings import CellSettings
from adapters.plc.handshake import Handshake
from adapters.plc.modbus import ModbusTransport
from adapters.sources.files import FileSource
from adapters.sources.settings import FolderSettings
from adapters.sources.zeromq import ZeroMqSource
from adapters.store.database import open_database
from adapters.store.log import SqlLog
from agent.fingerprint import Fingerprint
from agent.pipeline import Pipeline, Plan
from agent.ports import Plc, Source
from agent.verdicts import Verdict
from detector.images import require_images
from detector.models.model import Model


@contextmanager
def open_cell(
    settings: CellSettings, folder: Path, on_verdict: Callable[[Verdict], None]
) -> Iterator[Pipeline]:
    """Build a cell whose relative paths start at `folder`."""
    model = Model.load(settings.model, folder)
    judge = load_judge(model, settings.recipe and folder / settings.recipe, settings.pixel_mm)
    source = _source(settings, folder)
    inference = open_inference(model, judge, settings.device, settings.polarity)
    fingerprint = Fingerprint.of(model, inference.detector, judge.recipe, settings.views)
    plan = Plan(
        settings.views, settings.deadline_ms / 1000, settings.queue_mb * 2**20, settings.frame_shape
    )
    data_dir = folder / settings.data_dir
    data_dir.mkdir(parents=True, exist_ok=True)
    url = settings.database.get_secret_value() if settings.database else None
    with open_database(url, data_dir) as engine:
        log = SqlLog(
            engine, data_dir, cell=settings.name, mode=settings.mode, fingerprint=fingerprint
        )
        yield Pipeline(
            plan, source, inference, log, _plc(settings, judge.recipe.number), on_verdict
        )


def _source(settings: CellSettings, folder: Path) -> Source:
    if isinstance(settings.source, FolderSettings):
        images = folder / settings.source.path
        return FileSource(require_images(images), images)
    return ZeroMqSource(settings.source)


def _plc(settings: CellSettings, recipe: int) -> Plc | None:
    if settings.plc is None:
        return None
    return Handshake(
        ModbusTransport(settings.plc),
        views=settings.views,
        recipe=recipe,
        mode=settings.mode,
        poll_s=settings.plc.poll_ms / 1000,
    )

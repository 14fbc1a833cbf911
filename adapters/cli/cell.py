"""From settings to a pipeline with its adapters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from adapters.cli.channels import conditioner_for, load_calibration, open_channel, scale_of
from adapters.cli.inspector import load_judge, open_inference
from adapters.cli.settings import CellSettings
from adapters.plc.handshake import Handshake
from adapters.plc.modbus import ModbusTransport
from adapters.store.database import open_database
from adapters.store.log import SqlLog
from agent.fingerprint import Fingerprint
from agent.pipeline import Pipeline, Plan
from agent.ports import Plc
from agent.verdicts import Verdict
from detector.models.model import Model


@contextmanager
def open_cell(
    settings: CellSettings, folder: Path, on_verdict: Callable[[Verdict], None]
) -> Iterator[Pipeline]:
    """Build a cell whose relative paths start at `folder`."""
    model = Model.load(settings.model, folder)
    calibrations = [
        load_calibration(source.calibration and folder / source.calibration, settings.polarity)
        for source in settings.source
    ]
    [pixel_mm] = {scale_of(settings.pixel_mm, calibration) for calibration in calibrations}
    judge = load_judge(model, settings.recipe and folder / settings.recipe, pixel_mm)
    conditioners = [
        conditioner_for(source, settings.polarity, calibration)
        for source, calibration in zip(settings.source, calibrations, strict=True)
    ]
    inference = open_inference(model, judge, settings.device, settings.polarity)
    fingerprint = Fingerprint.of(
        model, inference.detector, judge.recipe, settings.views, conditioners
    )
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
        channels = [
            open_channel(source, conditioner, folder, log.judged, plc=bool(settings.plc))
            for source, conditioner in zip(settings.source, conditioners, strict=True)
        ]
        yield Pipeline(
            plan, channels, inference, log, _plc(settings, judge.recipe.number), on_verdict
        )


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

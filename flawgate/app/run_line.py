"""The line: a loaded cell with its wires, its storage and its station."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from adapters.plc.handshake import Handshake
from adapters.plc.trace import Trace
from adapters.recording.recorder import Recorder, RecordingSettings
from adapters.sources.genicam.source import GenICamSource
from adapters.sources.python import PythonSource
from adapters.system.memory import trimming_memory
from adapters.system.systemd import SystemdNotifier
from agent.line.approvals import Approvals
from agent.line.channels import Channel
from agent.line.observers import Observer
from agent.line.pipeline import Pipeline, PipelineLimits
from agent.values.verdicts import Cause, Verdict
from detector.errors import InputError
from flawgate.app.assembly.from_settings import cell_of
from flawgate.app.assembly.links import open_link
from flawgate.app.assembly.programs import Engines
from flawgate.app.assembly.sources import open_source
from flawgate.app.assembly.storage import open_storage
from flawgate.app.settings import CellSettings
from flawgate.app.station import open_station


@contextmanager
def open_line(
    settings: CellSettings,
    folder: Path,
    on_verdict: Callable[[Verdict], None] = lambda _: None,
    trace: Trace | None = None,
    record: Path | None = None,
    *,
    simulated: bool = False,
    demo_password: str | None = None,
    python: PythonSource | None = None,
    observers: Sequence[Observer] = (),
) -> Iterator[Pipeline]:
    """Build a line whose relative paths start at `folder`. A `simulated` one needs no approval."""
    cell, engines, plc = cell_of(settings, folder), Engines(settings.device), None
    setup, first = cell.setup_as_run(programs := engines.open_programs(cell)), programs.find(None)
    engines.self_test()
    if settings.plc:
        link, poll_s = open_link(settings.plc, folder, trace), settings.plc.poll_ms / 1000
        plc = Handshake(link, recipes=programs.views, mode=settings.mode, poll_s=poll_s)
    with ExitStack() as stack:
        stack.enter_context(trimming_memory())
        storage = stack.enter_context(open_storage(settings, folder, first.fingerprint))
        films, channels = any(one.plan.film for one in first.inspectors.values()), []
        for one, config in zip(settings.source, cell.sources, strict=True):
            conditioner, judged = config.conditioner(live=True), storage.approvals.judged
            source = open_source(one, folder, conditioner.average, judged, python, bool(plc), films)
            camera = source if plc and isinstance(source, GenICamSource | PythonSource) else None
            channels.append(Channel(source, conditioner, one.views, camera))
        store = None if simulated else storage.approvals
        approvals = Approvals(settings.mode, store, programs.fingerprints, settings.shift_starts)
        # Files would all be marked as judged. A live cell can wait for its approval.
        refusal = None if channels[0].source.live else approvals.refusal(first.fingerprint)
        if refusal and refusal.cause is Cause.NOT_APPROVED:
            raise InputError(f"mode: {refusal.message}")
        every: list[Observer] = [storage.evidence, *SystemdNotifier.if_any()]
        if settings.web.enabled:
            station = open_station(settings, folder, programs, setup, storage.others, demo_password)
            every.append(stack.enter_context(station))
        if record or settings.recording:
            rotation = settings.recording or RecordingSettings()
            every.append(Recorder(setup, rotation.replace(folder=folder / rotation.folder), record))
        limits = settings.deadline_ms / 1000, settings.queue_mb * 2**20, settings.frame_shape
        gc.freeze()  # a full collection would walk all that was imported, and stall for 40 ms
        stack.callback(gc.unfreeze)
        wires = storage.log, plc, approvals, [*every, *observers]
        yield Pipeline(channels, programs, on_verdict, PipelineLimits(*limits), *wires)

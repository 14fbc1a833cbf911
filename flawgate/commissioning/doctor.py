"""What `doctor` asks of a cell. It takes no frame, writes no signal, and changes no database."""

import asyncio
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adapters.plc.settings import AnyPlc, ModbusSettings, OpcUaSettings, S7Settings, mirrored
from adapters.plc.signals import FromPlc, ToPlc
from adapters.plc.transport import LinkError
from adapters.sources.genicam.trial import find_device
from adapters.sources.settings import FolderSettings, GenICamSettings, SourceSettings
from adapters.store.database import default_path, plant_database, state_of
from detector.errors import InputError
from detector.images.folders import find_images, require_images
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.from_settings import cell_of
from flawgate.app.assembly.links import open_link
from flawgate.app.assembly.programs import Engines
from flawgate.app.settings import CellSettings, load_settings

_HEARTBEAT_S, _ANSWER_S = 1.5, 3.0
_LEAST_FREE_BYTES = 2**30
_ZEROMQ_GREETING = b"\xff"


class Diagnosis(NamedTuple):
    """One finding. The detail of a failure says how to mend it."""

    name: str
    ok: bool
    detail: str


def examine(config: Path) -> Iterator[Diagnosis]:
    """Run every check that the failures before it leave possible."""
    try:
        settings, folder = load_settings(config), config.parent
    except InputError as error:
        yield Diagnosis("settings", False, str(error))
        return
    yield Diagnosis("settings", True, f'cell "{settings.name}", in {settings.mode} mode')
    cells: list[LoadedCell] = []
    yield _check("model", partial(_models, settings, folder, cells))
    yield from (_check("gpu", partial(_engines, settings, cell)) for cell in cells)
    for source in settings.source:
        yield _check("source", partial(_source, source, folder))
    numbers = [one.number for cell in cells for one in cell.recipes]
    yield _check("plc", lambda: asyncio.run(_plc(settings.plc, folder, numbers)))
    yield _check("database", partial(state_of, default_path(folder / settings.data_dir)))
    if url := settings.database:
        yield _check("database", lambda: state_of(plant_database(url.get_secret_value())))
    yield _check("disk", partial(_disk, folder / settings.data_dir, settings))


def _check(name: str, look: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(name, True, look())
    except (InputError, OSError) as error:
        return Diagnosis(name, False, str(error))


def _models(settings: CellSettings, folder: Path, cells: list[LoadedCell]) -> str:
    cells.append(cell := cell_of(settings, folder))
    names = dict.fromkeys(model.name for one in cell.recipes for model in one.models.values())
    return f"{', '.join(names)}, with the recipes {', '.join(one.name for one in cell.recipes)}"


def _engines(settings: CellSettings, cell: LoadedCell) -> str:
    programs = (opened := Engines(settings.device)).open_programs(cell)
    opened.self_test()
    slowest_ms, engines = 0.0, set()
    for detector, shape in programs.workloads(settings.frame_shape):
        detector.warm_up(shape)
        began_at = time.perf_counter()
        detector.detect(np.zeros(shape, np.uint16))
        slowest_ms = max(slowest_ms, 1000 * (time.perf_counter() - began_at))
        engine = detector.engine
        engines.add(f"{engine.name} {engine.precision} on {engine.hardware}")
    if slowest_ms > settings.deadline_ms / 2:
        raise InputError(
            f"a frame takes {slowest_ms:.0f} ms, which is most of deadline_ms; "
            "raise that, or use a GPU or smaller frames"
        )
    return (
        f"{', '.join(sorted(engines))} passes the self-test, and takes {slowest_ms:.1f} ms a frame"
    )


def _source(source: SourceSettings, folder: Path) -> str:
    if isinstance(source, FolderSettings):
        images = (find_images if source.watch else require_images)(folder / source.path)
        return f"{folder / source.path} holds {len(images)} images"
    if isinstance(source, GenICamSettings):
        device = find_device(source.replace(producer=folder / source.producer))
        return f'"{device}" is present'
    if source.type == "python":
        return "your own program sends its frames, and was not tried"
    # A ZeroMQ client would take frames from a running agent. A bare connection takes none.
    with suppress(OSError), _dial(source.address) as probe:
        if probe.recv(1) == _ZEROMQ_GREETING:
            return f"{source.address} answers"
    mend = "start the sender, or check source.address"
    raise InputError(f"no ZeroMQ sender answers at {source.address}; {mend}")


def _dial(address: str) -> socket.socket:
    kind, place = address.split("://")
    if kind == "tcp":
        host, _, port = place.rpartition(":")
        return socket.create_connection((host, int(port)), _ANSWER_S)
    (probe := socket.socket(socket.AF_UNIX)).settimeout(_ANSWER_S)
    probe.connect_ex(place)
    return probe


async def _plc(settings: AnyPlc | None, folder: Path, recipes: list[int]) -> str:
    if not settings:
        return "there is none, so the source names the parts"
    link, reverse = open_link(settings, folder), open_link(mirrored(settings), folder)
    try:
        if isinstance(settings, ModbusSettings | S7Settings):  # the others look as they connect
            await reverse.connect()
            await reverse.read(ToPlc)
            await reverse.close()
        await link.connect()
        began_at, first = time.perf_counter(), await link.read(FromPlc)
        read_ms, seen = 1000 * (time.perf_counter() - began_at), first
        while seen.heartbeat == first.heartbeat and time.perf_counter() < began_at + _HEARTBEAT_S:
            await asyncio.sleep(0.05)
            seen = await link.read(FromPlc)
    except LinkError as error:
        mend = "" if "; " in str(error) else "; check the cable, plc.host and plc.port"
        if isinstance(settings, OpcUaSettings) and settings.security != "none":
            mend += f"; the PLC must offer {settings.security}, and trust {settings.certificate}"
        raise InputError(f"{error}{mend}") from error
    finally:
        await asyncio.gather(link.close(), reverse.close())
    if seen.heartbeat == first.heartbeat:
        raise InputError(
            "it answers, but its heartbeat stands still; put it in RUN, and check that its program "
            "writes the block at plc.read_from, and plc.word_order"
        )
    if recipes and seen.recipe not in recipes:
        raise InputError(
            f"it asks for recipe {seen.recipe}, but the cell has {', '.join(map(str, recipes))}; "
            "set its recipe number, or check plc.byte_order and plc.word_order"
        )
    enabled = "enables" if seen.enable else "does not enable"
    answer = f"answers in {read_ms:.1f} ms, asks for recipe {seen.recipe}, {enabled} the cell"
    return f"{answer}; writing was not tried"


def _disk(data_dir: Path, settings: CellSettings) -> str:
    nearest = next(
        one for one in (data_dir.absolute(), *data_dir.absolute().parents) if one.exists()
    )
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(bytes(4096))
            began_at = time.perf_counter()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(
            f"{nearest}: {error.strerror}; choose a data_dir that this user can write"
        ) from error
    sync_ms, free = 1000 * (time.perf_counter() - began_at), shutil.disk_usage(nearest).free
    if free < _LEAST_FREE_BYTES:
        raise InputError(
            f"{nearest}: only {free / 2**20:.0f} MiB are free; make room, or move data_dir"
        )
    if sync_ms > settings.deadline_ms / 2:
        raise InputError(f"{nearest}: a sync takes {sync_ms:.0f} ms; put data_dir on a local SSD")
    budgets_gb = sum(one.budget_gb for one in (settings.evidence, settings.recording) if one)
    wanted = f"beside the log, evidence and any recordings may take {budgets_gb:g} GB"
    return f"{nearest} syncs in {sync_ms:.1f} ms, and has {free / 1e9:.0f} GB free; {wanted}"

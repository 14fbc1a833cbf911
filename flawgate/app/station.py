"""Starting a cell's station."""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from adapters.recording.setup import Setup
from adapters.system.console_log import start_logging
from adapters.web.messages import StationConfig, ViewConfig
from adapters.web.process import WebProcess, address_of, listen
from adapters.web.publisher import Publisher
from agent.line.programs import ProgramTable
from flawgate.app.settings import CellSettings

logger = logging.getLogger(__name__)


@contextmanager
def open_station(
    settings: CellSettings,
    folder: Path,
    programs: ProgramTable,
    setup: Setup,
    others: dict[str, Callable[[], bool]],
    demo_password: str | None,
) -> Iterator[Publisher]:
    """Take the address. The web process starts with the line."""
    settings.web.tls(folder)
    views = {
        (program.number, name): ViewConfig(s.layout, s.pixel_mm, s.card.classes, s.view.polygons)
        for program in programs
        for name, s in ((name, one.plan.settings) for name, one in program.inspectors.items())
    }
    cell, names = (settings.name, settings.mode), {one.number: one.name for one in programs}
    data_dir = folder / settings.data_dir
    config = StationConfig(settings.web, folder, data_dir, *cell, names, views, demo_password)
    with listen(settings.web) as listener:
        logger.info("the station is at %s", address_of(listener, settings.web))
        serve = partial(_serve, setup, settings.log_format == "json")
        start = partial(WebProcess, serve, listener)
        yield Publisher(config, start, others, settings.queue_mb * 2**20)


def _serve(setup: Setup, json_logs: bool, listener: socket.socket, line: Connection) -> None:
    from adapters.web.server import serve
    from flawgate.app.recipe_editor import CellRecipeEditor

    start_logging(as_json=json_logs)
    try:
        config: StationConfig = line.recv()
    except EOFError:
        return
    editor = CellRecipeEditor(setup, config.data_dir, config.views)
    asyncio.run(serve(listener, line, config, editor))

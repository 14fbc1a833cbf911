"""Starting a cell's station."""

import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from adapters.recording.setup import Setup
from adapters.system.console_log import start_logging
from adapters.web.messages import StationConfig, ViewConfig
from adapters.web.process import WebProcess, address_of, listen
from adapters.web.publisher import Publisher
from agent.rules.check import ViewSettings
from flawgate.app.assembly.recipes import LoadedRecipe
from flawgate.app.settings import CellSettings

logger = logging.getLogger(__name__)


@contextmanager
def open_station(
    settings: CellSettings,
    folder: Path,
    recipes: Sequence[LoadedRecipe],
    setup: Setup,
    others: dict[str, Callable[[], bool]],
    demo_password: str | None,
) -> Iterator[Publisher]:
    """Take the address. The web process starts with the line."""
    settings.web.tls(folder)
    numbered = {one.judge.recipe.number: one.judge for one in recipes}
    config = StationConfig(
        *(settings.web, folder, folder / settings.data_dir, settings.name, settings.mode),
        {number: judge.recipe.name for number, judge in numbered.items()},
        {
            (number, view): _view_config(setting)
            for number, judge in numbered.items()
            for view, setting in judge.settings.items()
        },
        demo_password,
    )
    with listen(settings.web) as listener:
        logger.info("the station is at %s", address_of(listener, settings.web))
        serve = partial(_serve, setup, settings.log_format == "json")
        yield Publisher(
            config, partial(WebProcess, serve, listener), others, settings.queue_mb * 2**20
        )


def _view_config(setting: ViewSettings) -> ViewConfig:
    classes = tuple(setting.card.classes)
    return ViewConfig(setting.layout, setting.pixel_mm, classes, setting.view.polygons)


def _serve(setup: Setup, json_logs: bool, listener: socket.socket, line: Connection) -> None:
    import asyncio

    from adapters.web.server import serve
    from flawgate.app.recipe_editor import CellRecipeEditor

    start_logging(as_json=json_logs)
    try:
        config: StationConfig = line.recv()
    except EOFError:
        return
    asyncio.run(
        serve(listener, line, config, CellRecipeEditor(setup, config.data_dir, config.views))
    )

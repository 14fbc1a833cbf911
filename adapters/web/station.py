"""All that the routes work with."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from aiohttp import web
from sqlalchemy import Connection, Engine

from adapters.store.history import History
from adapters.web.accounts import Accounts
from adapters.web.guard import Guard
from adapters.web.line import RemoteLine
from adapters.web.messages import Preview, StationConfig
from adapters.web.screen import Screen
from adapters.web.sessions import Sessions
from detector.overlay import Picture


class RecipeEditor(Protocol):
    """Work on the cell's set-up, which leaves the line and its log alone. Both calls block."""

    def draft(
        self,
        view: tuple[int, str],
        polygons: dict[str, dict[str, Any]],
        frame: Preview | None,
        *,
        as_reference: bool,
    ) -> Path:
        """Write a copy of a recipe with other polygons, which were drawn on any `frame`."""

    def judge(
        self, view: tuple[int, str], image: Path, *, corrected: bool
    ) -> tuple[dict[str, Any], Picture | None]:
        """Judge a file as the line would."""


class Station:
    """Slow work goes to threads, so that the live view never waits for it."""

    def __init__(
        self, config: StationConfig, line: RemoteLine, log: Engine, editor: RecipeEditor, port: int
    ) -> None:
        self.config, self.line, self.editor, self._log = config, line, editor, log
        self.screen = Screen(line, config)
        sessions = Sessions(Accounts(config.data_dir), config.demo_password)
        self.guard = Guard(config.settings, sessions, port)
        self.viewers = self.calls = 0
        self.drawn_on: dict[tuple[int, str], Preview] = {}
        """The frame of each view that was last handed out for drawing zones on."""
        self.deciding, self.busy = asyncio.Lock(), asyncio.Lock()
        """The second is held for a trial, a draft or an export."""
        self._historian = ThreadPoolExecutor(1, "history")
        self._history = self._historian.submit(History, log, config.data_dir)
        self._historian.submit(lambda: self._history.result().queue())  # reads the log ahead

    async def history[T](self, ask: Callable[[History], T]) -> T:
        """Ask about many parts."""
        return await asyncio.wrap_future(
            self._historian.submit(lambda: ask(self._history.result()))
        )

    async def read[T](self, ask: Callable[[Connection], T]) -> T:
        """Read from the log."""

        def read() -> T:
            with self._log.connect() as connection:
                return ask(connection)

        return await asyncio.to_thread(read)


STATION = web.AppKey("station", Station)

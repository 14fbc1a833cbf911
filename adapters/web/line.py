"""The web process's view of the line."""

import asyncio
import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

from adapters.web.messages import Preview, PreviewRequest, Question, State
from adapters.web.process import receive
from agent.values.events import Decision

_ASK_S, _SILENT_S = 0.04, 1.5


class RemoteLine:
    """It asks one question at a time."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._thread = pipe, ThreadPoolExecutor(1, "line")
        self._state: State | None = None
        self._heard_at, self._news = -math.inf, asyncio.Event()

    @property
    def state(self) -> State | None:
        """None while the line is silent, since an old state could pass for the present."""
        return self._state if time.monotonic() < self._heard_at + _SILENT_S else None

    async def follow(self) -> None:
        """Keep the state fresh."""
        while True:
            if state := await self._ask(None):
                self._state, self._heard_at = state, time.monotonic()
                self._news.set()
                self._news.clear()
            await asyncio.sleep(_ASK_S)

    async def next_state(self) -> State:
        """Wait for news."""
        await self._news.wait()
        assert self._state
        return self._state

    async def look(self, view: tuple[int, str] | None = None) -> Preview | None:
        """Fetch the frame on show, or the latest of one view."""
        preview: Preview | None = await self._ask(PreviewRequest(view))
        return preview

    async def record(self, decision: Decision) -> bool:
        """Say whether it is committed. If not, the line keeps it until its log returns."""
        return bool(await self._ask(decision))

    async def _ask(self, question: Question) -> Any:
        def ask() -> Any:
            try:
                self._pipe.send(question)
                return receive(self._pipe)
            except EOFError, OSError:
                os._exit(0)  # the line is gone, and its next start needs the port

        return await asyncio.get_running_loop().run_in_executor(self._thread, ask)

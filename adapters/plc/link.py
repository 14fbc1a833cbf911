"""What every protocol needs around it, written once: time limits, one kind of error, and order."""

import asyncio
import contextlib
from collections.abc import Coroutine, Sequence
from typing import Any

from adapters.plc.settings import AnyPlc
from adapters.plc.signals import ID_WORDS, WORDS, FromPlc, ToPlc, from_words, to_words
from adapters.plc.trace import Trace
from adapters.plc.transport import LinkError, Transport
from detector.errors import InputError

_CONNECT_S, _CLOSE_S = 3.0, 0.5


class Link:
    """After any failure it refuses all requests until it has connected anew.

    So no library can quietly reconnect, and send an old request to a PLC that has moved on.
    """

    def __init__(self, transport: Transport, settings: AnyPlc, trace: Trace | None = None) -> None:
        self._transport, self._settings, self._trace = transport, settings, trace
        self._timeout_s = settings.timeout_ms / 1000
        self._where = f"{settings.host}:{settings.port}"
        self._is_up = False
        self._latest: asyncio.Task[Any] | None = None

    async def connect(self) -> None:
        """Connect, or raise `LinkError`."""
        await self._ask(self._transport.connect(), max(_CONNECT_S, self._timeout_s))
        self._is_up = True

    async def read[Block: (FromPlc, ToPlc)](self, kind: type[Block]) -> Block:
        """Read the other side's block."""
        self._require_connection()
        if len(words := await self._ask(self._transport.read(), self._timeout_s)) != WORDS:
            self._is_up = False
            problem = f"{self._settings.read_from} has {len(words)} words, not {WORDS}"
            raise LinkError(f"{self._where}: {problem}")
        words = self._turned([word & 0xFFFF for word in words])
        block = from_words(kind, self._spelt(words))
        if self._trace:
            self._trace(block)
        return block

    async def write(self, block: FromPlc | ToPlc) -> None:
        """Write this side's block."""
        self._require_connection()
        words = self._turned(self._spelt(to_words(block)))
        await self._ask(self._transport.write(words), self._timeout_s)
        if self._trace:
            self._trace(block)

    async def close(self) -> None:
        """Hang up, within a bounded time."""
        self._is_up = False
        with contextlib.suppress(LinkError):
            await self._ask(self._transport.close(), _CLOSE_S)

    def _require_connection(self) -> None:
        if not self._is_up:
            raise LinkError(f"{self._where} is not connected")

    async def _ask[T](self, request: Coroutine[Any, Any, T], timeout_s: float) -> T:
        """Run a request as a task of its own, since some libraries swallow a cancellation."""
        if self._latest and not self._latest.done():  # its caller was cancelled
            await asyncio.wait([self._latest], timeout=self._timeout_s)
            self._latest.cancel()
        task: asyncio.Task[T] = asyncio.create_task(request)
        self._latest = task
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([task], timeout=timeout_s)
        if task.done() and not task.cancelled() and not task.exception():
            return task.result()
        self._is_up, self._latest = False, None
        error = task.exception() if task.done() and not task.cancelled() else None
        task.cancel()
        if isinstance(error, InputError):
            raise error
        problem = str(error) or type(error).__name__ if error else f"no answer in {timeout_s:g} s"
        raise LinkError(f"{self._where}: {' '.join(problem.split())}") from error

    def _turned(self, words: Sequence[int]) -> Sequence[int]:
        if self._settings.word_order == "swapped":
            words = [words[place ^ 1] for place in range(WORDS)]
        return list(map(_swap, words)) if self._settings.byte_order == "swapped" else words

    def _spelt(self, words: Sequence[int]) -> Sequence[int]:
        low_first = self._settings.string_order == "low-first"
        return [_swap(w) if low_first and place in ID_WORDS else w for place, w in enumerate(words)]


def _swap(word: int) -> int:
    return word >> 8 | (word & 0xFF) << 8

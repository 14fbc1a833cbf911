"""A network cable that can go silent, or deliver one write late."""

import asyncio
import contextlib


class Relay:
    """Passes TCP connections on to a port of this machine."""

    _server: asyncio.Server

    def __init__(self, target_port: int) -> None:
        self._target_port, self.port = target_port, 0
        self.open = asyncio.Event()
        """While it is cleared, nothing passes either way, and no connection closes."""
        self.holding, self.release = asyncio.Event(), asyncio.Event()
        self._mark, self._to_pass = b"", 0
        self._tasks: set[asyncio.Task[None]] = set()
        self.open.set()

    async def start(self) -> None:
        """Listen on a free port of loopback."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1")
        self.port = self._server.sockets[0].getsockname()[1]

    def hold_back(self, mark: bytes, after: int) -> None:
        """Let `after` requests with a mark through, and keep the next until `release`."""
        self._mark, self._to_pass = mark, after
        self.holding.clear()
        self.release.clear()

    async def cut(self) -> None:
        """Close every connection."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def close(self) -> None:
        """Stop."""
        self._server.close()
        await self.cut()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tasks.add(task := asyncio.create_task(self._join(reader, writer)))
        task.add_done_callback(self._tasks.discard)

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            answers, requests = await asyncio.open_connection("127.0.0.1", self._target_port)
            with contextlib.closing(requests):
                back = asyncio.create_task(self._pass_back(answers, writer))
                try:
                    await self._pass_on(reader, requests)
                finally:
                    back.cancel()

    async def _pass_on(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while data := await reader.read(65_536):
            if self._mark and self._mark in data:
                self._to_pass -= 1
            if self._mark and self._to_pass < 0:
                self._mark = b""
                self.holding.set()
                await self.release.wait()
                writer.write(data)
                await asyncio.sleep(1)  # a server may drop a request whose connection has closed
                return
            await self.open.wait()
            writer.write(data)

    async def _pass_back(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65_536):
                await self.open.wait()
                writer.write(data)

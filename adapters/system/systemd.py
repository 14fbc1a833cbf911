"""Telling systemd that the line has started, and that it still moves."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable, Sequence

from agent.line.observers import LineEvent
from agent.values.events import Entry
from agent.values.health import Health

_EVERY_S = 0.5


class SystemdNotifier:
    """An `Observer`. It falls silent if the event loop or the engine hangs, for a restart."""

    obstacle, has_room = None, True

    def __init__(self, address: str) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._news, self._closed = list[Health](), threading.Event()

    @classmethod
    def if_any(cls) -> list[SystemdNotifier]:
        """Give one if systemd asks for it."""
        return [cls(address)] if (address := os.environ.get("NOTIFY_SOCKET")) else []

    def note(self, event: LineEvent) -> None:
        if isinstance(event, Health):
            self._news = [event]

    def work(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(_EVERY_S)
            while not self._closed.wait(_EVERY_S):
                news, self._news = self._news, []
                for health in news:
                    why = health.obstacle and f"not ready: {health.obstacle.name.lower()}"
                    told = (
                        f"READY=1\nSTATUS={why or 'ready'}" + "\nWATCHDOG=1" * health.up["engine"]
                    )
                    with contextlib.suppress(OSError):
                        channel.sendto(told.encode(), self._address)

    def close(self) -> None:
        self._closed.set()

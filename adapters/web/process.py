"""The line's hold on the web process: its socket, its start and its end."""

import errno
import os
import pickle
import socket
import sys
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from adapters.system.children import start_child
from adapters.web.settings import WebSettings
from detector.errors import InputError

type Serve = Callable[[socket.socket, Connection], None]

_USUAL_PORT, _NICENESS = 8080, 10


def listen(settings: WebSettings) -> socket.socket:
    """Bind in the line's process, so that the address outlives a web process."""
    family = socket.AF_INET6 if settings.host.version == 6 else socket.AF_INET
    port = _USUAL_PORT if settings.port is None else settings.port
    try:
        return socket.create_server((str(settings.host), port), family=family)
    except OSError as error:
        if settings.port is None and error.errno == errno.EADDRINUSE:
            return listen(settings.replace(port=0))
        why = os.strerror(error.errno or 0)
        problem = f"the station cannot listen on {settings.host} port {port} ({why})"
        raise InputError(f"web: {problem}; choose another") from error


def address_of(listener: socket.socket, settings: WebSettings) -> str:
    """Give the address to open in a browser."""
    host = f"[{settings.host}]" if settings.host.version == 6 else str(settings.host)
    name = next(
        iter(settings.names), socket.gethostname() if settings.host.is_unspecified else host
    )
    return f"http{'s' * bool(settings.certificate)}://{name}:{listener.getsockname()[1]}/"


def send(pipe: Connection, value: object) -> None:
    """Send pixels with no copy, during which no other thread of the line could run."""
    buffers = list[pickle.PickleBuffer]()
    pipe.send((pickle.dumps(value, 5, buffer_callback=buffers.append), len(buffers)))
    for buffer in buffers:
        pipe.send_bytes(buffer.raw())


def receive(pipe: Connection) -> Any:
    """Take what `send` sent."""
    pickled, count = pipe.recv()
    return pickle.loads(pickled, buffers=[pipe.recv_bytes() for _ in range(count)])


class WebProcess:
    """One attempt to serve the station."""

    def __init__(self, serve: Serve, listener: socket.socket) -> None:
        self._process, self.pipe = start_child("station", partial(serve, listener))
        if sys.platform != "win32":  # from here, so that it holds for its imports too
            os.setpriority(os.PRIO_PROCESS, self._process.pid or 0, min(19, os.nice(0) + _NICENESS))

    def kill(self) -> None:
        """End it from any thread. It holds nothing that could be lost."""
        self._process.kill()

    def close(self) -> int | None:
        """End it, and give its exit status."""
        self.pipe.close()
        self.kill()
        self._process.join()
        return self._process.exitcode

"""Starting a camera's process, and noticing when it dies or hangs."""

import importlib.util
import threading
import time
from functools import partial
from multiprocessing.connection import Connection

from adapters.sources.genicam.messages import CameraError, Opened, Order, Purpose, Report
from adapters.sources.settings import GenICamSettings
from adapters.system.children import start_child
from adapters.system.extras import missing_extra
from detector.errors import InputError

_OPENS_WITHIN_S = 60.0
_ANSWERS_WITHIN_S = 5.0
_CLOSES_WITHIN_S = 1.0


def check_installation(settings: GenICamSettings) -> None:
    """Refuse a camera that could never be opened."""
    if importlib.util.find_spec("harvesters") is None:
        raise missing_extra("genicam")
    if not settings.producer.is_file():
        raise InputError(f"{settings.producer}: no such GenTL producer")


class CameraProcess:
    """One attempt to run a camera. After a `CameraError`, close it and start another."""

    def __init__(self, settings: GenICamSettings, purpose: Purpose = Purpose.NAMED) -> None:
        self._process, self._pipe = start_child("camera", partial(_main, settings, purpose))
        self._heard_at, self._patience_s = time.monotonic(), _OPENS_WITHIN_S

    def order(self, order: Order) -> None:
        """Pass an order on."""
        try:
            self._pipe.send(order)
        except OSError as error:
            raise self._ended() from error

    def receive(self, timeout_s: float) -> Report | None:
        """Wait for a report. A wrong setting is an `InputError`, and a lost camera its own kind."""
        if not self._pipe.poll(timeout_s):
            if time.monotonic() - self._heard_at > self._patience_s:
                raise CameraError(f"its driver has hung for {self._patience_s:g} s")
            return None
        # The process may also hang halfway through sending.
        (watchdog := threading.Timer(_ANSWERS_WITHIN_S, self._process.kill)).start()
        try:
            report: Report | Exception = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise self._ended() from error
        finally:
            watchdog.cancel()
        if isinstance(report, Exception):
            raise report
        self._heard_at = time.monotonic()
        if isinstance(report, Opened):
            self._patience_s = _ANSWERS_WITHIN_S
        return report

    def close(self) -> None:
        """Let it release the camera, or else kill it."""
        self._pipe.close()
        self._process.join(_CLOSES_WITHIN_S)
        self._process.kill()
        self._process.join()

    def _ended(self) -> CameraError:
        self._process.join(_CLOSES_WITHIN_S)
        return CameraError(f"its driver's process ended with status {self._process.exitcode}")


def _main(settings: GenICamSettings, purpose: Purpose, agent: Connection) -> None:
    try:
        from adapters.sources.genicam.worker import serve
    except ImportError as error:
        mend = "it needs Python's shared library, which on Debian is in python3-dev"
        agent.send(InputError(f"the extra genicam does not load ({error}); {mend}"))
    else:
        serve(settings, agent, purpose)

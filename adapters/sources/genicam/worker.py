"""The camera's process: it follows orders, and reports until anything goes wrong.

A frame is proved to belong to its order by never acquiring across two. The acquisition starts after
the order, with empty buffers, and stops when the order is filled.
"""

import contextlib
import os
import signal
import time
from multiprocessing.connection import Connection

from adapters.sources.genicam.device import FAILURES, OpenCamera, choose, discover
from adapters.sources.genicam.messages import (
    Alive,
    Armed,
    CameraError,
    DeviceList,
    Opened,
    Order,
    Purpose,
)
from adapters.sources.settings import GenICamSettings
from detector.errors import InputError

_PROBE_S = 0.25


def serve(settings: GenICamSettings, agent: Connection, purpose: Purpose) -> None:
    """Run one camera until the agent hangs up. A failure is the last report."""
    try:
        harvester, devices = discover(settings)
        with harvester:
            agent.send(DeviceList(devices))
            index = choose(devices[:1] if purpose is Purpose.FIRST else devices, settings.device)
            if purpose is Purpose.NONE:
                agent.send(Opened(devices[index]["id"], ""))
                return
            device = OpenCamera(harvester, index, settings)
            # harvesters has just taken Ctrl-C, at which it would drop the camera under open parts.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            agent.send(Opened(devices[index]["id"], device.pixel_format))
            try:
                _Worker(device, settings, agent).run()
            except (InputError, CameraError, *FAILURES) as error:
                _report(agent, error)  # before closing, which can hang on a lost camera
    except EOFError, ConnectionError:
        pass
    except (InputError, CameraError, *FAILURES) as error:
        _report(agent, error)
    os._exit(0)


def _report(agent: Connection, error: BaseException) -> None:
    own = isinstance(error, InputError | CameraError)
    with contextlib.suppress(ConnectionError):
        agent.send(error if own else CameraError(" ".join(str(error).split())))


class _Worker:
    def __init__(self, device: OpenCamera, settings: GenICamSettings, agent: Connection) -> None:
        self._device, self._settings, self._agent = device, settings, agent
        self._order = 0
        self._owed = self._to_skip = 0.0
        self._moved_at = self._probed_at = 0.0

    def run(self) -> None:
        while True:
            if self._agent.poll(0 if self._owed else _PROBE_S):
                self._obey(self._agent.recv())
            elif self._owed:
                self._fetch()
            if time.monotonic() - self._probed_at >= _PROBE_S:
                self._device.probe()
                self._agent.send(Alive())
                self._probed_at = time.monotonic()

    def _obey(self, order: Order) -> None:
        self._device.stop()
        self._order, self._owed = (
            order.number,
            float("inf" if order.frames is None else order.frames),
        )
        if self._owed:
            self._to_skip = self._settings.skip_frames * (self._settings.trigger == "free-run")
            self._device.start()
            self._await_frame()
        self._agent.send(Armed(order.number))

    def _await_frame(self) -> None:
        self._moved_at = time.monotonic()
        if self._settings.trigger == "software":
            self._device.fire()

    def _fetch(self) -> None:
        if not (shot := self._device.fetch(self._order)):
            silent_ms = 1000 * (time.monotonic() - self._moved_at)
            if self._settings.trigger != "hardware" and silent_ms > self._settings.silence_ms:
                raise CameraError(f"it answers, but has sent no frame for {silent_ms:.0f} ms")
            return
        if self._to_skip:
            self._to_skip -= 1
        else:
            self._owed -= 1
            self._agent.send(shot)
        if self._owed:
            self._await_frame()
        else:
            self._device.stop()

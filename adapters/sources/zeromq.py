"""A ZeroMQ feed as a source."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import zmq
from zmq.utils.monitor import recv_monitor_message

from adapters.sources.settings import ZeroMqSettings
from agent.line.sequence import SequenceCheck
from agent.values.frames import Duplicate, Frame, Gap
from agent.values.verdicts import Cause, Reason
from detector.errors import InputError

logger = logging.getLogger(__name__)

_POLL_MS = 50
_RETRY_SHOWS_WITHIN_S = 0.2
_QUIET_S, _LONGEST_BACKLOG_S = 0.25, 10.0
_OPTIONS = {
    zmq.LINGER: 0,
    # This mark counts messages, and its default of 1000 would be gigabytes.
    zmq.RCVHWM: 4,
    # A pulled cable closes nothing, so only unanswered pings reveal it.
    zmq.HEARTBEAT_IVL: 1000,
    zmq.HEARTBEAT_TIMEOUT: 3000,
}
_WATCHED = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED


class Format(Protocol):
    """What the messages of a feed mean."""

    most_bytes: int
    sequence: SequenceCheck

    def read(self, message: Sequence[memoryview], at: float) -> Iterator[Frame | Gap | Duplicate]:
        """Give what a message holds. Bad input is a `Gap`, not an exception."""


class ZeroMqSource:
    """Keeps a connection, through restarts of the sender and cables that are pulled."""

    live = True

    def __init__(self, settings: ZeroMqSettings, messages: Format) -> None:
        self.connected = False
        self._settings, self._format = settings, messages
        self._linked_at: float | None = None
        self._heard_at = 0.0
        self._cut_at: float | None = None
        self._cut_in_use = False

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap | Duplicate]:
        kind = zmq.SUB if self._settings.socket == "sub" else zmq.PULL
        with (
            zmq.Context() as context,
            context.socket(kind) as socket,
            socket.get_monitor_socket(_WATCHED) as monitor,
        ):
            for option, value in (_OPTIONS | {zmq.MAXMSGSIZE: self._format.most_bytes}).items():
                socket.set(option, value)
            if kind == zmq.SUB:
                socket.subscribe(b"")
            self._connect(socket)
            sender = "PUB" if kind == zmq.SUB else "PUSH"
            logger.info("looking for a %s sender at %s", sender, self._settings.address)
            poller = zmq.Poller()
            poller.register(socket, zmq.POLLIN)
            poller.register(monitor, zmq.POLLIN)
            try:
                while not stop.is_set():
                    ready = dict(poller.poll(_POLL_MS))
                    if monitor in ready:
                        self._note(recv_monitor_message(monitor)["event"])
                    if socket in ready:
                        yield from self._read([p.buffer for p in socket.recv_multipart(copy=False)])
                    elif not ready:
                        yield from self._mend(socket)
                    self._settle()
            finally:
                socket.disable_monitor()
                self.connected = False

    def _connect(self, socket: zmq.Socket[bytes]) -> None:
        try:
            socket.connect(self._settings.address)
        except zmq.ZMQError as error:
            raise InputError(f"source.address: {error}") from error

    def _note(self, event: int) -> None:
        self._cut_at = time.monotonic() if event == zmq.EVENT_DISCONNECTED else None
        self._cut_in_use, self.connected = self._linked_at is not None, False
        self._linked_at = time.monotonic() if event == zmq.EVENT_HANDSHAKE_SUCCEEDED else None

    def _mend(self, socket: zmq.Socket[bytes]) -> Iterator[Gap]:
        """Reconnect where ZeroMQ will not: it hangs up for good on a message that is too large."""
        if self._cut_at is None or time.monotonic() - self._cut_at < _RETRY_SHOWS_WITHIN_S:
            return
        self._cut_at = None
        socket.disconnect(self._settings.address)
        self._connect(socket)
        if self._cut_in_use:
            self._format.sequence.note_unnumbered()
            most_bytes = self._format.most_bytes
            message = f"a message was over the limit of {most_bytes} bytes, or not ZeroMQ"
            yield Gap(None, Reason(Cause.FRAME_SIZE, message))

    def _read(self, message: list[memoryview]) -> Iterator[Frame | Gap | Duplicate]:
        self._heard_at = time.monotonic()
        for item in self._format.read(message, self._heard_at):
            yield replace(item, backlog=not self.connected) if isinstance(item, Frame) else item
        self._heard_at = time.monotonic()

    def _settle(self) -> None:
        """Count as connected once all that waited in the sender has been read."""
        if self._linked_at is not None and not self.connected:
            now = time.monotonic()
            quiet = now - max(self._heard_at, self._linked_at) > _QUIET_S
            waits = self._settings.socket == "pull" and now - self._linked_at < _LONGEST_BACKLOG_S
            self.connected = quiet or not waits

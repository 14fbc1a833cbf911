"""A GenICam camera as a source."""

import logging
import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from adapters.sources.genicam.messages import Armed, CameraError, Opened, Order, Taken
from adapters.sources.genicam.process import CameraProcess, check_installation
from adapters.sources.settings import GenICamSettings
from agent.values.frames import Exposure, Frame, FrameId, Gap
from agent.values.verdicts import Cause, Reason
from detector.errors import InputError

logger = logging.getLogger(__name__)

_POLL_S, _RETRY_S = 0.002, 0.5
_LAST_SHORT_ID = 65_535  # GigE Vision counts from 1 to this, and then starts again


@dataclass
class _Take:
    """The frames of one order."""

    number: int
    exposure: Exposure | None
    """None while the camera runs by itself."""
    filming: bool = False
    """All its frames are one view, which goes on until it is told to end."""
    index: int = 0
    expected_id: int | None = None


class GenICamSource:
    """Takes the views that it is asked for, or with no PLC, runs by itself."""

    live = True

    def __init__(
        self, settings: GenICamSettings, average: int = 1, *, asked: bool, films: bool = False
    ) -> None:
        """A view has `average` frames. Unless it is `asked`, each is a part, or it `films` one."""
        check_installation(settings)
        self._settings, self._average, self._asked = settings, average, asked
        self._films, self._ending = films, 0
        self._name = settings.name or "camera"
        self._orders: deque[tuple[int, Exposure]] = deque()
        self._ordered = self._armed = 0
        self._take: _Take | None = None
        self._run = self._asked_for = ""
        self._has_worked = self.connected = False

    @property
    def armed(self) -> bool:
        return self._armed >= self._ordered or not self.connected

    def expose(self, exposure: Exposure) -> None:
        self._ordered, self._asked_for = self._ordered + 1, exposure.part_id
        self._orders.append((self._ordered, exposure))

    def finish(self, part_id: str) -> None:
        if self._asked_for == part_id:
            self._ending = self._ordered

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        outage = None
        while not stop.is_set():
            try:
                with closing(CameraProcess(self._settings)) as camera:
                    try:
                        yield from self._follow(camera, stop)
                    finally:
                        was_connected, self.connected = self.connected, False
            except (CameraError, InputError) as error:
                if isinstance(error, InputError) and not self._has_worked:
                    raise
                if was_connected or outage != str(error):
                    logger.error("%s is down, still trying: %s", self._name, outage := str(error))
                if self._take:
                    yield from self._give_up(Cause.SOURCE_DOWN, f"was lost: {error}")
                stop.wait(_RETRY_S)

    def _follow(self, camera: CameraProcess, stop: threading.Event) -> Iterator[Frame | Gap]:
        while not stop.is_set():
            if self._orders:
                yield from self._begin(camera, *self._orders.popleft())
            match camera.receive(_POLL_S):
                case Opened() as opened:
                    self._welcome(camera, opened)
                case Armed(number):
                    self._armed = max(self._armed, number)
                case Taken() as shot if self._take and shot.order == self._take.number:
                    self._has_worked = True
                    yield from self._deliver(self._take, shot)
                    if not self._take:
                        camera.order(Order(shot.order, frames=0))
            take = self._take
            if take and take.exposure and time.monotonic() > (take.exposure.until or math.inf):
                self._take = None  # the part has faulted by now
                camera.order(Order(take.number, frames=0))

    def _welcome(self, camera: CameraProcess, opened: Opened) -> None:
        logger.info('%s is "%s", in %s', self._name, opened.device_id, opened.pixel_format)
        # If this camera goes, no other may silently take its place.
        device = self._settings.device or opened.device_id
        self._settings = self._settings.replace(device=device)
        self._run, self.connected = secrets.token_hex(3), True
        if not self._asked:
            self._take = _Take(0, None, self._films)
            camera.order(Order(0, frames=None))

    def _begin(self, camera: CameraProcess, number: int, exposure: Exposure) -> Iterator[Gap]:
        if self._take:
            yield from self._give_up(Cause.FRAME_LOST, "had not delivered before the next trigger")
        self._take = _Take(number, exposure, filming := exposure.until is None)
        if self.connected:
            camera.order(Order(number, None if filming else self._average))
        else:  # by the time that it is back, another part may be in its place
            self._armed = number
            yield from self._give_up(Cause.SOURCE_DOWN, "is not connected")

    def _give_up(self, cause: Cause, problem: str) -> Iterator[Gap]:
        take, self._take = self._take, None
        frame_id = replace(self._frame_id(take, 0), last=True) if take and take.exposure else None
        yield Gap(frame_id, Reason(cause, f"{self._name} {problem}"))

    def _deliver(self, take: _Take, shot: Taken) -> Iterator[Frame | Gap]:
        number = shot.frame_id if shot.frame_id is not None else take.expected_id
        if lost := lost_between(take.expected_id, number):
            frames = "1 frame" if lost == 1 else f"{lost} frames"
            problem = f"lost {frames} before frame {number}"
            if take.exposure and not take.filming:
                yield from self._give_up(Cause.FRAME_LOST, problem)
                return
            take.index += lost
            yield Gap(None, Reason(Cause.FRAME_LOST, f"{self._name} {problem}"))
        take.expected_id = None if number is None else number + 1
        frame_id = self._frame_id(take, number or 0)
        take.index += 1
        if take.exposure and frame_id.last:
            self._take = None
        if shot.pixels is None:
            yield Gap(frame_id, Reason(Cause.FRAME_LOST, f"a frame of {self._name} {shot.problem}"))
        else:
            yield Frame(frame_id, shot.pixels, time.monotonic())

    def _frame_id(self, take: _Take, number: int) -> FrameId:
        group, index = divmod(take.index, self._average)
        exposure, last = take.exposure, index + 1 == self._average
        if take.filming:
            group, index, last = (
                0,
                take.index,
                last and bool(exposure) and self._ending == take.number,
            )
        part_id = exposure.part_id if exposure else f"{self._name}-{self._run}-{group + 1}"
        view = exposure.view if exposure else None
        return FrameId(part_id, view, number % 2**63, index=index, last=last)


def lost_between(expected: int | None, number: int | None) -> int:
    """Count the ids that were skipped. A producer's own count of losses cannot be trusted."""
    if expected is None or number is None:
        return 0
    wrapped = number < _LAST_SHORT_ID // 2 < expected <= _LAST_SHORT_ID + 1
    return max(0, number + wrapped * _LAST_SHORT_ID - expected)

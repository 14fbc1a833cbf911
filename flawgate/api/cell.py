"""A whole cell, whose frames come from the user's own program."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adapters.sources.python import PythonSource, frame_of
from adapters.sources.wire import Header
from agent.line.byte_queue import ByteQueue
from agent.line.lifecycle import InBackground
from agent.line.observers import LineEvent
from agent.values.events import Entry
from agent.values.frames import FrameId, Gap
from agent.values.verdicts import Cause, Reason, Verdict
from detector.errors import InputError
from flawgate.api.results import Result

_MOST_WAITING = 1000  # results; ready drops at half of them


@dataclass(frozen=True)
class Trigger:
    """The PLC's word that a view of a part is to be taken now."""

    part_id: str
    view: str


class Cell:
    """Runs a cell as `flawgate run` does, on threads of its own, from here until `close`.

    Example:
        with flawgate.Cell("cell.toml") as cell:
            for trigger in cell.triggers():
                cell.send(panel.expose(), trigger.part_id, trigger.view)
    """

    def __init__(
        self,
        config: str | os.PathLike[str],
        *,
        on_result: Callable[[Result], object] | None = None,
        record: str | os.PathLike[str] | None = None,
    ) -> None:
        """Start the cell, or raise `InputError`. `on_result` is called on a thread of its own."""
        # SQL and the station take a second to load, which an `Inspector` need not wait for.
        from flawgate.app.run_line import open_line
        from flawgate.app.settings import load_settings

        settings, recording = load_settings(path := Path(config)), Path(record) if record else None
        if not any(source.type == "python" for source in settings.source):
            raise InputError(
                f'{path}: has no source of type = "python"; add one, or use flawgate run'
            )
        self._source, self._numbers = PythonSource(live=True), itertools.count()
        self._has_plc, told = bool(settings.plc), [_Callback(on_result)] if on_result else []
        with ExitStack() as stack:
            opening = open_line(
                settings, path.parent, record=recording, python=self._source, observers=told
            )
            line = stack.enter_context(closing(InBackground(stack.enter_context(opening))))
            line.ended.add_done_callback(lambda _: self._source.close())
            while not self._source.started.is_set():
                if wait([line.ended], 0.01).done:
                    line.ended.result()
            self._stack = stack.pop_all()

    @property
    def connected(self) -> bool:
        """Set it to False while your panel is down. The ready signal drops meanwhile."""
        return self._source.connected

    @connected.setter
    def connected(self, value: bool) -> None:
        self._source.connected = value

    def triggers(self) -> Iterator[Trigger]:
        """Yield each trigger from now until the cell stops. Expose only after you have it."""
        if not self._has_plc:
            raise InputError(
                "the cell has no [plc], so nothing triggers it; name the parts yourself"
            )
        return (Trigger(order.part_id, order.view) for order in self._source.orders())

    def send(
        self,
        pixels: NDArray[Any],
        part_id: str,
        view: str | None = None,
        *,
        index: int | None = None,
        last: bool = False,
        recipe: int | str | None = None,
        encoder: float | None = None,
    ) -> None:
        """Hand over a frame, which is copied. The keywords are those of a ZeroMQ header."""
        keys = {"index": index, "last": last, "recipe": recipe, "encoder": encoder}
        self._source.put(frame_of(self._id(part_id, view, **keys), np.asanyarray(pixels)))

    def report_loss(
        self,
        why: str,
        part_id: str | None = None,
        view: str | None = None,
        *,
        index: int | None = None,
        last: bool = False,
    ) -> None:
        """Say that a frame could not be taken, in the place of sending it."""
        lost = None if part_id is None else self._id(part_id, view, index=index, last=last)
        self._source.put(Gap(lost, Reason(Cause.FRAME_LOST, str(why))))

    def close(self) -> None:
        """Finish the open parts, stop, and raise any error that had stopped the cell before."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _id(self, part_id: str, view: str | None, **more: object) -> FrameId:
        # A PLC's id need not be valid text, and must come back as it was.
        text = part_id.encode(errors="replace").decode() if isinstance(part_id, str) else part_id
        keys = {"sequence": next(self._numbers), "part": text, "view": view}
        return replace(Header.checked("the frame", keys | more).id, part_id=part_id)


class _Callback:
    """An `Observer`, so that a slow callback can drop the ready signal but delays no verdict."""

    has_room = True

    def __init__(self, on_result: Callable[[Result], object]) -> None:
        self._on_result, self._waiting = on_result, ByteQueue[Verdict](_MOST_WAITING)

    @property
    def obstacle(self) -> Cause | None:
        return Cause.OVERLOAD if self._waiting.fill >= 0.5 else None

    def note(self, event: LineEvent) -> None:
        if isinstance(event, Verdict):
            if self._waiting.fill >= 1:
                raise InputError(f"on_result is {_MOST_WAITING} parts behind; make it quicker")
            self._waiting.put(event, 1)

    def work(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        parts = defaultdict[str, list[Verdict]](list)
        while not self._waiting.finished:
            if verdict := self._waiting.take(1):
                parts[verdict.inspection].append(verdict)
                if not verdict.section:
                    self._on_result(Result.of(parts.pop(verdict.inspection), verdict.part_id))

    def close(self) -> None:
        self._waiting.close()

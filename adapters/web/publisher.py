"""The line's side of the station. It takes notes, and answers the web process from a thread."""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from multiprocessing.connection import Connection

from adapters.web.messages import Preview, PreviewRequest, Question, State, StationConfig
from adapters.web.process import WebProcess, send
from adapters.web.tally import Tally
from agent.inspection.conditioning import Radiograph
from agent.line.observers import Inspected, Intake, LineEvent
from agent.values.events import Decision, Entry
from agent.values.frames import Pairing
from agent.values.health import Health
from agent.values.verdicts import FrameResult, Verdict

logger = logging.getLogger(__name__)

_HUNG_S, _PAUSES_S = 60, (0.2, 1, 5)


class Publisher:
    """An `Observer` that is never an obstacle: the line runs on without its station."""

    obstacle, has_room = None, True

    def __init__(
        self,
        config: StationConfig,
        start: Callable[[], WebProcess],
        others: dict[str, Callable[[], bool]],
        queue_bytes: int,
    ) -> None:
        """`others` say whether further things work, which the pipeline knows nothing of."""
        self._config, self._start, self._others = config, start, others
        self._tally = Tally(config.settings.alarm_run, time.monotonic())
        self._most_bytes = 2 * queue_bytes
        self._state: State | None = None
        self._numbers, self._waiting = itertools.count(1), dict[tuple[str, str, int], Preview]()
        self._shown: Preview | None = None
        self._published: Preview | None = None
        """What was on show at the latest state, so that it never runs ahead of the verdicts."""
        self._is_judged, self._latest = True, dict[str, Preview]()
        self._process: WebProcess | None = None
        self._heard_at, self._closed = time.monotonic(), threading.Event()

    def note(self, event: LineEvent) -> None:
        match event:
            case Intake(arrival=Radiograph() as frame, pairing=Pairing() as pairing):
                self._hold(frame, pairing)
            case Inspected(inspection, result):
                if preview := self._waiting.pop((inspection, result.view, result.index), None):
                    self._show(replace(preview, scene=result.scene), result)
            case Verdict():
                self._tally.add(event, time.monotonic())
                self._forget(event)
            case Health():
                self._publish(event)

    def work(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        for pause_s in itertools.chain(_PAUSES_S, itertools.repeat(_PAUSES_S[-1])):
            self._heard_at, status = time.monotonic(), None
            try:
                self._process = process = self._start()
                try:
                    self._answer(process.pipe, log)
                finally:
                    status = process.close()
            except EOFError, ConnectionError:
                pass
            except Exception:  # whatever it is, it must not stop the line
                logger.exception("the station has failed")
            if not self._closed.is_set():
                logger.error("the station ended with status %s, and is started again", status)
            if self._closed.wait(pause_s):
                return

    def close(self) -> None:
        self._closed.set()
        if self._process:
            self._process.kill()

    def _hold(self, frame: Radiograph, pairing: Pairing) -> None:
        """The queue holds most of them anyway. The bound is for those that it dropped."""
        while len(self._waiting) * frame.pixels.nbytes > self._most_bytes:
            del self._waiting[next(iter(self._waiting))]
        preview = Preview(
            next(self._numbers), pairing, frame.id.part_id, frame.pixels, frame.inverted
        )
        self._waiting[pairing.inspection, pairing.view, frame.id.index] = preview

    def _show(self, preview: Preview, result: FrameResult) -> None:
        """Of a part's still views, one that shows something stays on the screen."""
        self._latest[preview.pairing.view] = preview
        is_plain = not (result.position or result.reasons or _shows_something(preview))
        if not (
            is_plain
            and self._is_on_show(preview.pairing.inspection)
            and _shows_something(self._shown)
        ):
            self._shown, self._is_judged = preview, False

    def _is_on_show(self, inspection: str) -> bool:
        return bool(self._shown and self._shown.pairing.inspection == inspection)

    def _forget(self, verdict: Verdict) -> None:
        if verdict.section:
            return
        self._waiting = {key: one for key, one in self._waiting.items() if key[0] != verdict.id}
        if self._is_on_show(verdict.id):
            self._is_judged = True
        elif self._is_judged:
            self._shown = None  # an earlier part's picture must not stand beside this verdict

    def _publish(self, health: Health) -> None:
        up = health.up | {name: works() for name, works in self._others.items()}
        before, self._published = self._published, self._shown
        # A part whose verdict follows at once would only make the page flicker.
        lingers = before and self._is_on_show(before.pairing.inspection) and not self._is_judged
        self._state = self._tally.state(replace(health, up=up), time.monotonic()) | {
            "picture": self._shown and self._shown.number,
            "inspecting": before.part_id if before and lingers else None,
        }
        if self._process and time.monotonic() > self._heard_at + _HUNG_S:
            self._process.kill()

    def _answer(self, pipe: Connection, log: Callable[[Sequence[Entry]], bool]) -> None:
        if not self._closed.is_set():
            pipe.send(self._config)
        told = None
        while not self._closed.is_set():
            question: Question = pipe.recv()
            self._heard_at = time.monotonic()
            match question:
                case Decision():
                    send(pipe, log([question]))
                case PreviewRequest(None):
                    send(pipe, self._published)
                case PreviewRequest((recipe, view)):
                    latest = self._latest.get(view)
                    send(pipe, latest if latest and latest.pairing.recipe == recipe else None)
                case _:
                    state = self._state
                    send(pipe, None if state is told else state)
                    told = state


def _shows_something(preview: Preview | None) -> bool:
    return bool(preview and preview.scene and len(preview.scene.indications))

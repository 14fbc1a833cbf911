"""The running line: one event loop that joins the sources, inference, the log and the PLC."""

import asyncio
import contextlib
import logging
import math
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from agent.inspection.conditioning import PartialAverage, Radiograph
from agent.line.approvals import Approvals
from agent.line.batching import FrameQueue, WaitingFrame
from agent.line.channels import Arrival, Channel, Raw
from agent.line.dispatch import Dispatcher
from agent.line.inference import Inference, Results
from agent.line.log_writer import LogWriter
from agent.line.observers import Inspected, Intake, LineEvent, Observer
from agent.line.part_tracker import PartTracker
from agent.line.programs import InspectionProgram
from agent.line.readiness import Readiness
from agent.line.threads import on_thread
from agent.ports import Plc, VerdictLog
from agent.values.events import Entry, Event, EventKind
from agent.values.frames import Departure, Duplicate, Exposure, Gap, Trigger
from agent.values.health import Health, Status
from agent.values.verdicts import Cause, Mode, Reason, Verdict
from detector.arrays import Shape

logger = logging.getLogger(__name__)

_TICK_S = 0.01
_HEALTH_S = 0.1
_STOP_STEP_S = 3.0
_NOTES_S = 15.0
_STOPPED = Reason(Cause.STOPPED, "the agent was stopped before the part was inspected")


@dataclass(frozen=True)
class PipelineLimits:
    """The time and the room that the line has."""

    deadline_s: float = 5.0
    queue_bytes: int = 256 * 2**20
    warm_up_shape: Shape | None = None


class Pipeline:
    """Gives each part one verdict. `run` it once."""

    def __init__(
        self,
        plan: PipelineLimits,
        channels: Sequence[Channel],
        programs: Sequence[InspectionProgram],
        log: VerdictLog,
        plc: Plc | None = None,
        on_verdict: Callable[[Verdict], None] = lambda _: None,
        approvals: Approvals | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        self._plan, self._channels, self._inference, self._plc = plan, channels, Inference(), plc
        self._inspectors = [one for program in programs for one in program.inspectors.values()]
        self._live = any(channel.source.live for channel in channels)
        self._cameras = [channel.camera for channel in channels if channel.camera]
        self._on_verdict, self._observers = on_verdict, observers
        self._approvals = approvals or Approvals()
        self._deadline_s = plan.deadline_s if self._live else math.inf
        self._parts = PartTracker(
            programs,
            deadline_s=self._deadline_s,
            triggered=plc is not None,
            emit=self._emit,
            on_open=log.expect,
        )
        self._queue, self._log_writer = FrameQueue(plan.queue_bytes), LogWriter(log)
        told = None if self._approvals.mode is Mode.SHADOW else plc
        self._dispatcher = Dispatcher(self._log_writer, told)
        self._readiness = Readiness(
            [channel.source for channel in channels],
            *(self._queue, self._inference, self._log_writer, plc, self._approvals, observers),
            {one.number: one.fingerprint for one in programs},
            self._deadline_s,
        )
        self._tasks = asyncio.TaskGroup()
        self._dispatches: set[asyncio.Task[None]] = set()
        self._errors: list[Exception] = []
        self._stopping, self._stop_source = asyncio.Event(), threading.Event()

    def stop(self) -> None:
        """Drop the ready signal, finish the open parts, and let `run` return."""
        self._stopping.set()

    async def run(self) -> None:
        """Inspect until the sources end or `stop` is called. An error stops it just as cleanly."""
        try:
            async with self._tasks:
                if await self._warm_up():
                    chores = (
                        self._log_writer.run,
                        self._watch,
                        self._approvals.follow,
                        self._tell_health,
                    )
                    background = [self._start(chore()) for chore in chores]
                    background += [self._start(self._plc.serve(self))] if self._plc else []
                    noting = [self._start(self._observe(one)) for one in self._observers]
                    inferring = self._start(self._infer())
                    acquiring = self._start(self._acquire(inferring))
                    await self._stopping.wait()
                    await self._wind_down(acquiring, inferring)
                    await self._finish_notes(noting)
                    for task in (*background, *noting, acquiring, inferring):
                        task.cancel()
        finally:
            self._stop_source.set()
            self._queue.close(discard=True)
            self._log_writer.close()
        if self._errors:
            raise self._errors[0]

    def status(self) -> Status:
        """Say whether another part may come, and if not, why."""
        armed = all(camera.armed for camera in self._cameras)
        return Status(self._health().obstacle, self._parts.exposed, armed)

    def trigger(self, trigger: Trigger) -> None:
        """Take a trigger from the PLC."""
        if self._log_writer.is_full:
            return  # ready fell long ago; with no result, the PLC diverts the part
        self._note(trigger)
        inspector = self._parts.trigger(trigger, time.monotonic())
        if self._queue.finished:
            self._parts.abandon(_STOPPED, time.monotonic())
        elif inspector:
            until = None if inspector.is_filmed else trigger.at + self._deadline_s
            for channel in self._channels:
                if channel.camera and channel.takes(trigger.view):
                    channel.camera.expose(Exposure(trigger.part_id, trigger.view, until))

    def end_film(self, part_id: str) -> None:
        """Take the PLC's word that a weld has passed."""
        for camera in self._cameras:
            camera.finish(part_id)

    def choose(self, recipe: int) -> None:
        """Give this recipe to the parts that begin from now on."""
        self._parts.chosen = recipe

    def report(self, gap: Gap) -> None:
        """Record a loss."""
        self._parts.gap(gap, time.monotonic())
        self._note(Intake(0, gap, gap, self._parts.paired))

    def _health(self) -> Health:
        return self._readiness.health(self._parts.chosen, stopping=self._stopping.is_set())

    def _note(self, event: LineEvent) -> None:
        for observer in self._observers:
            observer.note(event)

    async def _observe(self, observer: Observer) -> None:
        loop = asyncio.get_running_loop()

        def log(entries: Sequence[Entry]) -> bool:
            return asyncio.run_coroutine_threadsafe(self._log_writer.commit(entries), loop).result()

        await on_thread("witness", partial(observer.work, log))

    def _start(self, work: Awaitable[None]) -> asyncio.Task[None]:
        async def guarded() -> None:
            with self._stopping_on_error():
                await work

        return self._tasks.create_task(guarded())

    @contextlib.contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        """Let a failure stop the line in order, so that open parts get a verdict."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - `run` raises it
            self._errors.append(error)
            self.stop()

    async def _warm_up(self) -> bool:
        """Say whether the engine became ready before a stop."""
        if shape := self._plan.warm_up_shape:

            def warm_up() -> None:
                for detector, own in {
                    (one.detector, one.shape or shape) for one in self._inspectors
                }:
                    detector.warm_up(own)

            warming = self._start(on_thread("inference", warm_up))
            while not warming.done() and not self._stopping.is_set():
                await asyncio.wait([warming], timeout=_TICK_S)
            await _briefly(warming)
        self._inference.moved_at = time.monotonic()
        return not self._stopping.is_set()

    async def _acquire(self, inferring: asyncio.Task[None]) -> None:
        loop = asyncio.get_running_loop()

        def pump(number: int) -> None:
            for raw, item in self._channels[number].stream(self._stop_source):
                if not self._live:
                    self._queue.wait_for_room()
                    while not all(one.has_room for one in self._observers):
                        if self._stop_source.wait(_TICK_S):
                            return
                asyncio.run_coroutine_threadsafe(self._admit(number, raw, item), loop).result()

        numbers = range(len(self._channels))
        pumps = [self._start(on_thread("source", partial(pump, one))) for one in numbers]
        await asyncio.gather(*pumps)
        self._queue.close()
        await asyncio.wait([inferring])
        self.stop()

    async def _admit(self, source: int, raw: Raw, item: Arrival) -> None:
        await self._log_writer.wait_for_room()
        now = time.monotonic()
        match item:
            case Duplicate(frame_id):
                detail = f'frame {frame_id.sequence} of part "{frame_id.part_id}" came twice'
                self._emit(Event(EventKind.FRAME_DROPPED, None, detail))
            case Departure(part_id):
                self._parts.depart(part_id, now)
            case Gap():
                self._parts.gap(item, now)
            case Radiograph() if self._queue.fill >= 1:
                message = "the frame was dropped: frames come faster than they can be inspected"
                self._parts.gap(Gap(item.id, Reason(Cause.OVERLOAD, message)), now)
            case PartialAverage():
                self._parts.frame(item, now)
            case Radiograph():
                if ticket := self._parts.frame(item, now):
                    self._queue.put(WaitingFrame(ticket, item))
        paired = None if isinstance(item, Duplicate | Departure) else self._parts.paired
        self._note(Intake(source, raw, item, paired))

    async def _infer(self) -> None:
        def take(results: Results) -> None:
            for ticket, result in results:
                with self._stopping_on_error():
                    self._note(Inspected(ticket.part.verdict_id, result))
                    self._parts.inspected(ticket, result, time.monotonic())

        loop = asyncio.get_running_loop()

        def deliver(results: Results) -> None:
            # An engine that hung may wake after the line has stopped and faulted its parts.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(take, results)

        await on_thread("inference", partial(self._inference.run, self._queue, deliver))

    def _emit(self, entry: Verdict | Event) -> None:
        if isinstance(entry, Event):
            logger.warning("%s", entry.detail)
            self._log_writer.add(entry)
            return
        if entry.part_id and not entry.section:
            self.end_film(entry.part_id)
        task = self._start(self._dispatch(self._approvals.enforce(entry)))
        self._dispatches.add(task)
        task.add_done_callback(self._dispatches.discard)

    async def _dispatch(self, verdict: Verdict) -> None:
        self._note(verdict := await self._dispatcher.dispatch(verdict))
        self._on_verdict(verdict)

    async def _watch(self) -> None:
        """Enforce the deadlines."""
        while self._live:
            await asyncio.sleep(_TICK_S)
            self._parts.expire(time.monotonic())

    async def _tell_health(self) -> None:
        """Keep the witnesses informed, and say when readiness changes."""
        said: Cause | None = Cause.STOPPED
        while True:
            self._note(health := self._health())
            obstacle, why = health.obstacle, health.why
            if self._live and obstacle is not said:
                said = obstacle
                logger.info(f"not ready: {why or obstacle.name.lower()}" if obstacle else "ready")
            await asyncio.sleep(_HEALTH_S)

    async def _wind_down(self, *workers: asyncio.Task[None]) -> None:
        """Stop in the order in which work flows. No step waits for ever."""
        asked_at = time.monotonic()

        async def open_parts() -> None:
            while self._live and self._parts.oldest_opened_at <= asked_at:  # noqa: ASYNC110
                await asyncio.sleep(_TICK_S)

        await _briefly(open_parts())
        self._stop_source.set()
        await asyncio.wait(workers, timeout=_STOP_STEP_S)
        self._queue.close(discard=True)
        self._parts.abandon(_STOPPED, time.monotonic())
        # A process that ends with a thread inside the engine aborts.
        await asyncio.wait(workers, timeout=_STOP_STEP_S)
        while self._dispatches:
            await asyncio.wait(self._dispatches)

    async def _finish_notes(self, noting: Sequence[asyncio.Task[None]]) -> None:
        for observer in self._observers:
            observer.close()
        if noting:
            await asyncio.wait(noting, timeout=_NOTES_S)
        await _briefly(self._log_writer.flushed.wait())


async def _briefly(step: Awaitable[object]) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(step, _STOP_STEP_S)

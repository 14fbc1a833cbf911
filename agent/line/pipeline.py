"""A frame's way through the line: acquire, admit, infer, judge and dispatch, in that order."""

import asyncio
import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from agent.inspection.conditioning import Radiograph
from agent.line.approvals import Approvals
from agent.line.batching import FrameQueue
from agent.line.channels import Arrival, Channel, Raw, takes_view
from agent.line.dispatch import Dispatcher
from agent.line.inference import Inference, Results
from agent.line.log_writer import LogWriter, NoLog
from agent.line.observers import Inspected, Intake, LineEvent, Observer
from agent.line.pairing import ByFeed, ByTrigger
from agent.line.part_tracker import PartTracker, Ticket, TrackerEvent
from agent.line.programs import ProgramTable
from agent.line.readiness import Readiness
from agent.line.tasks import Tasks
from agent.line.threads import on_thread
from agent.ports import Plc, VerdictLog
from agent.values.events import Event, EventKind, Opening
from agent.values.frames import Departure, Duplicate, Exposure, Gap, Pairing, Trigger
from agent.values.health import Status
from agent.values.verdicts import Cause, Mode, Reason, Verdict
from detector.arrays import Shape

logger = logging.getLogger(__name__)

TICK_S = 0.01
_STOPPED = Reason(Cause.STOPPED, "the agent was stopped before the part was inspected")
_OVERLOAD = Reason(
    Cause.OVERLOAD, "the frame was dropped: frames come faster than they can be inspected"
)


@dataclass(frozen=True)
class PipelineLimits:
    """The time and the room that the line has."""

    deadline_s: float
    queue_bytes: int
    warm_up_shape: Shape | None = None


_FOR_FILES = PipelineLimits(math.inf, 16 * 2**20)


class Pipeline:
    """Gives each part one verdict. `lifecycle` runs it, once. To a PLC link it is the `Line`."""

    def __init__(
        self,
        channels: Sequence[Channel],
        programs: ProgramTable,
        on_verdict: Callable[[Verdict], None],
        limits: PipelineLimits = _FOR_FILES,
        log: VerdictLog | None = None,
        plc: Plc | None = None,
        approvals: Approvals | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.channels, self.programs, self.limits, self.plc = channels, programs, limits, plc
        self.approvals, self.observers = approvals or Approvals(), observers
        self._log, self._on_verdict = log or NoLog(), on_verdict
        self._has_outputs = bool(log or plc)
        self.live = any(channel.source.live for channel in channels)
        deadline_s = limits.deadline_s if self.live else math.inf
        self.tracker = PartTracker(programs, ByTrigger() if plc else ByFeed(), deadline_s)
        self.queue, self.inference = FrameQueue(limits.queue_bytes), Inference()
        self.log_writer, is_shadow = LogWriter(self._log), self.approvals.mode is Mode.SHADOW
        self._dispatcher = Dispatcher(self.log_writer, None if is_shadow else plc)
        self.tasks, self.dispatches = Tasks(), set[asyncio.Task[None]]()
        self.readiness, self.stop_sources = Readiness(self, deadline_s), threading.Event()
        self._cameras = [channel.camera for channel in channels if channel.camera]

    def stop(self) -> None:
        """Drop the ready signal, finish the open parts, and end."""
        self.tasks.stopping.set()

    def status(self) -> Status:
        armed = all(camera.armed for camera in self._cameras)
        return Status(self.readiness.health().obstacle, self.tracker.exposed, armed)

    def trigger(self, trigger: Trigger) -> None:
        if self.log_writer.is_full:
            return  # ready fell long ago; with no result, the PLC diverts the part
        self.notify(trigger)
        self._act_on(self.tracker.trigger(trigger, time.monotonic()))
        if self.queue.finished:
            self.abandon()

    def end_film(self, part_id: str) -> None:
        for camera in self._cameras:
            camera.finish(part_id)

    def choose(self, recipe: int) -> None:
        self.programs.chosen = recipe

    def report(self, gap: Gap) -> None:
        self._admit(0, gap, gap)

    async def acquire(self) -> None:
        """Read each source on a thread of its own, until all have ended."""
        loop = asyncio.get_running_loop()

        async def admit(source: int, raw: Raw, item: Arrival) -> None:
            await self.log_writer.wait_for_room()
            self._admit(source, raw, item)

        def pump(source: int) -> None:
            for raw, item in self.channels[source].stream(self.stop_sources):
                if not self.live:
                    self.queue.wait_for_room()
                    while not all(one.has_room for one in self.observers):
                        if self.stop_sources.wait(TICK_S):
                            return
                asyncio.run_coroutine_threadsafe(admit(source, raw, item), loop).result()

        pumps = [on_thread("source", partial(pump, n)) for n in range(len(self.channels))]
        await asyncio.gather(*map(self.tasks.start, pumps))
        self.queue.close()

    def _admit(self, source: int, raw: Raw, item: Arrival) -> None:
        """Pair what has come with its part, and queue a frame that is wanted."""
        now, events = time.monotonic(), list[TrackerEvent]()
        match item:
            case Duplicate(frame_id):
                detail = f'frame {frame_id.sequence} of part "{frame_id.part_id}" came twice'
                events = [Event(EventKind.FRAME_DROPPED, None, detail)]
            case Departure(part_id):
                events = self.tracker.depart(part_id, now)
            case Gap():
                events = self.tracker.gap(item, now)
            case Radiograph() if self.live and self.queue.fill >= 1:
                events = self.tracker.gap(Gap(item.id, _OVERLOAD), now)
            case _:
                events = self.tracker.frame(item, now)
        self._act_on(events)
        pairing = next((one for one in events if isinstance(one, Pairing)), None)
        self.notify(Intake(source, raw, item, pairing))

    async def infer(self) -> None:
        """Inspect the queued frames on a thread, and give the results to their parts."""
        loop = asyncio.get_running_loop()

        def judge(results: Results) -> None:
            for ticket, result in results:
                with self.tasks.stopping_on_error():
                    self.notify(Inspected(ticket.part.verdict_id, result))
                    self._act_on(self.tracker.inspected(ticket, result, time.monotonic()))

        def deliver(results: Results) -> None:
            # An engine that hung may wake after the line has stopped and faulted its parts.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(judge, results)

        await on_thread("inference", partial(self.inference.run, self.queue, deliver))
        self.stop()

    async def watch_deadlines(self) -> None:
        """Fault the parts that are late."""
        while self.live:
            await asyncio.sleep(TICK_S)
            self._act_on(self.tracker.expire(time.monotonic()))

    def abandon(self) -> None:
        """Fault the parts that are still open at a stop."""
        self._act_on(self.tracker.abandon(_STOPPED, time.monotonic()))

    def _act_on(self, events: Sequence[TrackerEvent]) -> None:
        for event in events:
            match event:
                case Opening():
                    self._log.expect(event)
                case Exposure():
                    for channel in self.channels:
                        if channel.camera and takes_view(channel.views, event.view):
                            channel.camera.expose(event)
                case Ticket():
                    self.queue.add(event)
                case Event():
                    logger.warning("%s", event.detail)
                    self.log_writer.add(event)
                case Verdict():
                    if event.part_id and not event.section:
                        self.end_film(event.part_id)
                    task = self.tasks.start(self._dispatch(self.approvals.enforce(event)))
                    self.dispatches.add(task)
                    task.add_done_callback(self.dispatches.discard)

    async def _dispatch(self, verdict: Verdict) -> None:
        if self._has_outputs:
            verdict = await self._dispatcher.dispatch(verdict)
        self.notify(verdict)
        self._on_verdict(verdict)

    def notify(self, event: LineEvent) -> None:
        """Tell the observers."""
        for observer in self.observers:
            observer.note(event)

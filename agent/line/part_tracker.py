"""Which frame serves which part, and when each part's one verdict falls. Time is an argument."""

import math
from collections import OrderedDict
from dataclasses import dataclass

from agent.inspection.conditioning import PartialAverage, Radiograph
from agent.inspection.view_inspector import ViewInspector
from agent.line.pairing import ByFeed, ByTrigger
from agent.line.part_inspection import PartInspection, named
from agent.line.programs import ProgramTable
from agent.values.events import Event, EventKind, Opening
from agent.values.frames import Exposure, FrameId, Gap, Pairing, Trigger
from agent.values.verdicts import Cause, FrameResult, Reason, Verdict

REUSE_AFTER_S = 10.0
"""A PLC may use a part id again after this long. Sooner, old frames could serve the new part."""

_REMEMBERED = 10_000


@dataclass(frozen=True)
class Ticket:
    """Takes a frame through inference, and brings its result back to the right inspection."""

    part: PartInspection
    view: str
    frame: Radiograph

    @property
    def inspector(self) -> ViewInspector:
        """What inspects the frame."""
        return self.part.program.inspectors[self.view]

    def fits(self, other: Ticket) -> bool:
        """Whether two frames can share a batch, whatever their sources."""
        same_methods = self.inspector.methods == other.inspector.methods
        return same_methods and self.frame.pixels.shape == other.frame.pixels.shape


type TrackerEvent = Opening | Exposure | Pairing | Ticket | Verdict | Event


class PartTracker:
    """The state of every part in the cell. Each call returns what follows from it, in order."""

    def __init__(
        self, programs: ProgramTable, pairing: ByFeed | ByTrigger, deadline_s: float
    ) -> None:
        self._programs, self._pairing, self._deadline_s = programs, pairing, deadline_s
        self._open: dict[PartInspection, None] = {}
        self._latest: OrderedDict[str, PartInspection] = OrderedDict()
        self._last_loss, self._events = (-math.inf, ""), list[TrackerEvent]()
        self.exposed = 0
        """Sequence number of the latest trigger whose frame has arrived."""

    @property
    def oldest_opened_at(self) -> float:
        """When the oldest open part began, or infinity if there is none."""
        return min((part.opened_at for part in self._open), default=math.inf)

    def trigger(self, trigger: Trigger, now: float) -> list[TrackerEvent]:
        """Take the PLC's word that a view is being taken. If it is wanted, an exposure follows."""
        part = self._latest.get(trigger.part_id)
        if part is None or self._starts_anew(part, trigger, now):
            part = self._reopen(part, trigger, now)
        # A frame may have opened the part before a slow link brought its trigger.
        part.deadline = min(part.deadline, until := trigger.at + self._deadline_s)
        part.trigger(trigger)
        if part.is_open:
            self._events.append(Opening(part.verdict_id, part.id, part.first_trigger))
        else:
            part.closed_at = now
            if trigger.aborts:
                detail = f'the PLC aborted "{part.id}"'
                self._events.append(Event(EventKind.ABORTED, part.verdict_id, detail))
        if (frames := part.views.get(trigger.view)) and frames.has_arrived:
            self.exposed = trigger.sequence
        self._review(part, now)
        if frames and part.is_open:
            self._events.append(Exposure(part.id, trigger.view, None if frames.is_film else until))
        return self._flush()

    def frame(self, frame: Radiograph | PartialAverage, now: float) -> list[TrackerEvent]:
        """Pair a frame with its part. It is to be inspected only if a ticket follows."""
        if frame.backlog and not self._pairing.takes_backlog(self._latest.get(frame.id.part_id)):
            detail = f'frame {frame.id.sequence} of "{frame.id.part_id}" waited for the connection'
            self._events.append(Event(EventKind.FRAME_DROPPED, None, detail))
        elif isinstance(frame, PartialAverage):
            self._part_for(frame.id, now, now)
        elif part := self._arrive(frame.id, frame.received_at, now):
            self._events.append(Ticket(part, part.view_of(frame.id), frame))
        return self._flush()

    def gap(self, gap: Gap, now: float) -> list[TrackerEvent]:
        """Fault what was lost. A loss that names no part gets a verdict of its own."""
        if gap.id is None:
            self._last_loss = now, gap.reason.message
            self._events.append(Verdict(None, (gap.reason,), deadline=now))
        elif part := self._arrive(gap.id, now, now):
            self._add(part, gap.id.result(part.view_of(gap.id), gap.reason), now, now)
        return self._flush()

    def inspected(self, ticket: Ticket, result: FrameResult, now: float) -> list[TrackerEvent]:
        """Take the result for a ticket. After the verdict it changes nothing."""
        if ticket.part.is_open:
            self._add(ticket.part, result, ticket.frame.received_at, now)
        return self._flush()

    def depart(self, part_id: str, now: float) -> list[TrackerEvent]:
        """Fault a part that has left without all its frames."""
        if (part := self._latest.get(part_id)) and part.is_open and (views := part.awaited):
            self._close(part, now, Reason(Cause.FRAME_LOST, f"no frame came for {named(views)}"))
        return self._flush()

    def expire(self, now: float) -> list[TrackerEvent]:
        """Fault the parts whose deadline has passed."""
        for part in [part for part in self._open if now >= part.deadline]:
            self._review(part, now)
        return self._flush()

    def abandon(self, reason: Reason, now: float) -> list[TrackerEvent]:
        """Fault every open part."""
        for part in list(self._open):
            self._close(part, now, reason)
        return self._flush()

    def _flush(self) -> list[TrackerEvent]:
        events, self._events = self._events, []
        return events

    def _starts_anew(self, part: PartInspection, trigger: Trigger, now: float) -> bool:
        """Tell a new part with a known id from a further view of the same one."""
        if not part.triggers or trigger.aborts:
            return _is_past(part, now)
        return part.ended or trigger.view in part.triggers

    def _reopen(self, old: PartInspection | None, trigger: Trigger, now: float) -> PartInspection:
        twice = f"the PLC used this part id twice within {REUSE_AFTER_S:g} s"
        repeated = Reason(Cause.UNPAIRED, f"{twice}, so its frames are unsure")
        if old and old.is_open:
            self._close(old, now, repeated)
        part = self._begin(trigger.part_id, trigger.recipe, trigger.at)
        if old and now - old.closed_at < REUSE_AFTER_S:
            part.faults.append(repeated)
        return part

    def _begin(self, part_id: str, recipe: int | str | None, at: float) -> PartInspection:
        key = self._programs.chosen if recipe is None else recipe
        part = PartInspection(part_id, self._programs.find(key), at, at + self._deadline_s)
        if key is None:
            message = "the cell has several recipes, and nothing names this part's"
            part.faults.append(Reason(Cause.WRONG_RECIPE, message))
        self._latest[part_id], self._open[part] = part, None
        self._latest.move_to_end(part_id)
        self._events.append(Opening(part.verdict_id, part_id, None))
        if len(self._latest) > _REMEMBERED + len(self._open):
            self._latest.popitem(last=False)
        return part

    def _part_for(self, frame_id: FrameId, at: float, now: float) -> PartInspection:
        part = self._latest.get(frame_id.part_id)
        if part is None or _is_past(part, now) or self._pairing.is_surplus(part, frame_id):
            part = self._begin(frame_id.part_id, frame_id.recipe, at)
        if part.is_open:
            view = part.view_of(frame_id)
            self._events.append(Pairing(part.verdict_id, part.program.number, view))
        return part

    def _arrive(self, frame_id: FrameId, at: float, now: float) -> PartInspection | None:
        """Admit a frame or its loss, and give the part if that still needs a result for it."""
        part = self._part_for(frame_id, at, now)
        view, part.arrived_at = part.view_of(frame_id), at
        part.admit(frame_id)
        if not part.is_open:
            part.faults.clear()
            if frame_id.last or not frame_id.index:  # so that a film does not flood the log
                detail = f"frame {frame_id.sequence} ({named([view])}) came after the verdict"
                self._events.append(Event(EventKind.FRAME_DROPPED, part.verdict_id, detail))
            return None
        if view in part.views and part.views[view].has_arrived:
            self.exposed = part.triggers.get(view, self.exposed)
        self._review(part, now)
        return part if part.is_open and not part.faults else None

    def _add(self, part: PartInspection, result: FrameResult, at: float, now: float) -> None:
        counts = now < part.deadline and result.view not in self._pairing.unproved(part)
        if counts and part.views[result.view].is_film:
            # A film has no fixed length, so each frame that is dealt with in time renews it.
            part.deadline = max(part.deadline, at + self._deadline_s)
        self._events += part.add(result, now, None if counts else self._lateness(part))
        self._review(part, now)

    def _review(self, part: PartInspection, now: float) -> None:
        if part.is_open and now >= part.deadline:
            self._close(part, now, self._lateness(part))
        elif part.is_open and self._pairing.may_close(part) and (part.faults or part.is_inspected):
            self._close(part, now)

    def _lateness(self, part: PartInspection) -> Reason:
        within = f"within {self._deadline_s * 1000:g} ms"
        if views := self._pairing.unproved(part):
            return Reason(Cause.UNPAIRED, f"the PLC did not trigger {named(views)} {within}")
        if views := part.awaited:
            lost_at, loss = self._last_loss
            clue = f"; meanwhile {loss}" if lost_at >= part.opened_at else ""
            return Reason(Cause.FRAME_LOST, f"no frame came for {named(views)} {within}{clue}")
        return Reason(Cause.DEADLINE_MISSED, f"the part was not inspected {within}")

    def _close(self, part: PartInspection, now: float, *faults: Reason) -> None:
        del self._open[part]
        part.faults += faults
        self._events += part.close(now)


def _is_past(part: PartInspection, now: float) -> bool:
    """Whether a part left so long ago that its id can only mean a new inspection."""
    left_at = max(part.closed_at, part.deadline) if part.awaited else part.closed_at
    return now - left_at >= REUSE_AFTER_S

"""Which frame serves which part, and when each part's one verdict falls. Time is an argument."""

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agent.inspection.conditioning import PartialAverage, Radiograph
from agent.inspection.view_frames import ViewFrames
from agent.inspection.view_inspector import ViewInspector
from agent.line.observers import Pairing
from agent.line.part_inspection import PartInspection, named
from agent.line.programs import InspectionProgram
from agent.values.events import Event, EventKind, Opening
from agent.values.frames import FrameId, Gap, Trigger
from agent.values.verdicts import Cause, FrameResult, Reason, Verdict

REUSE_AFTER_S = 10.0
"""A PLC may use a part id again after this long. Sooner, old frames could serve the new part."""

_REMEMBERED = 10_000


@dataclass(frozen=True)
class Ticket:
    """Goes with a frame through inference, and brings its result back to the right inspection."""

    part: PartInspection
    view: str
    received_at: float

    @property
    def inspector(self) -> ViewInspector:
        """What inspects the frame."""
        return self.part.program.inspectors[self.view]

    @property
    def take(self) -> ViewFrames:
        """What collects its result."""
        return self.part.views[self.view]


class PartTracker:
    """The state of every part in the cell.

    With `triggered`, a part is accepted only if the PLC triggered each of its views. Without it the
    feed names the parts, and a view that comes again after a complete set begins a new inspection.
    """

    def __init__(
        self,
        programs: Sequence[InspectionProgram],
        *,
        deadline_s: float,
        triggered: bool,
        emit: Callable[[Verdict | Event], None],
        on_open: Callable[[Opening], None] = lambda _: None,
    ) -> None:
        self._programs, self._deadline_s, self._triggered = programs, deadline_s, triggered
        self._emit, self._on_open = emit, on_open
        self._open: dict[PartInspection, None] = {}
        self._latest: OrderedDict[str, PartInspection] = OrderedDict()
        self._last_loss = (-math.inf, "")
        self.paired: Pairing | None = None
        """The inspection that the latest frame or gap went to, if one was open for it."""
        self.exposed = 0
        """Sequence number of the latest trigger whose frame has arrived."""
        self.chosen: int | None = programs[0].number if len(programs) == 1 else None
        """The recipe of a part that begins with a frame which names none."""

    @property
    def oldest_opened_at(self) -> float:
        """When the oldest open part began, or infinity if there is none."""
        return min((part.opened_at for part in self._open), default=math.inf)

    def trigger(self, trigger: Trigger, now: float) -> ViewInspector | None:
        """Take the PLC's word that a view is being taken. Give its surveyor, if it is wanted."""
        part = self._latest.get(trigger.part_id)
        if part is None or self._starts_anew(part, trigger, now):
            part = self._reopen(part, trigger, now)
        # A frame may have opened the part before a slow link brought its trigger.
        part.deadline = min(part.deadline, trigger.at + self._deadline_s)
        if part.closed_at is not None:
            part.closed_at = now
            if trigger.aborts:
                detail = f'the PLC aborted "{part.id}"'
                self._emit(Event(EventKind.ABORTED, part.verdict_id, detail))
        part.triggers.setdefault(trigger.view, trigger.sequence)
        if part in self._open:
            self._on_open(Opening(part.verdict_id, part.id, next(iter(part.triggers.values()))))
        part.ended = trigger.last or not part.untriggered
        if trigger.view in part.views and part.views[trigger.view].has_arrived:
            self.exposed = trigger.sequence
        if trigger.refusal:
            part.faults.append(trigger.refusal)
        elif trigger.recipe not in (None, part.program.number):
            part.refuse_recipe("the PLC", trigger.recipe or 0)
        elif part.ended and (skipped := part.untriggered):
            part.faults.append(Reason(Cause.UNPAIRED, f"the PLC skipped {named(skipped)}"))
        elif part.ended and not trigger.last:
            message = "the PLC announces a further view, but the recipe has no more"
            part.faults.append(Reason(Cause.UNPAIRED, message))
        self._review(part, now)
        return part.program.inspectors.get(trigger.view) if part in self._open else None

    def frame(self, frame: Radiograph | PartialAverage, now: float) -> Ticket | None:
        """Pair a frame with its part. It is to be inspected only if a ticket comes back."""
        frame_id, part, self.paired = frame.id, self._latest.get(frame.id.part_id), None
        if frame.backlog and self._triggered and not (part in self._open and part.triggers):
            detail = f'frame {frame_id.sequence} of "{frame_id.part_id}" waited for the connection'
            self._emit(Event(EventKind.FRAME_DROPPED, None, detail))
        elif isinstance(frame, PartialAverage):
            self._part_for(frame_id, now, now)
        else:
            return self._arrive(frame_id, frame.received_at, now)
        return None

    def gap(self, gap: Gap, now: float) -> None:
        """Fault what was lost. A loss that names no part gets a verdict of its own."""
        self.paired = None
        if gap.id is None:
            self._last_loss = now, gap.reason.message
            self._emit(Verdict(None, (gap.reason,), deadline=now))
        elif ticket := self._arrive(gap.id, now, now):
            self.inspected(ticket, gap.id.result(ticket.view, gap.reason), now)

    def inspected(self, ticket: Ticket, result: FrameResult, now: float) -> None:
        """Take the result for a ticket. After the verdict it changes nothing."""
        if (part := ticket.part) not in self._open:
            return
        sound = now < part.deadline and (not self._triggered or ticket.view in part.triggers)
        if sound and ticket.take.is_film:
            # A film has no fixed length, so each frame that is dealt with in time renews it.
            part.deadline = max(part.deadline, ticket.received_at + self._deadline_s)
        try:
            for verdict in part.add(result, now, None if sound else self._lateness(part)):
                self._emit(verdict)
        except Exception as error:  # the film may go on, with a stretch that was never judged
            part.faults.append(Reason(Cause.INFERENCE_FAILED, f"an error in judging: {error!r}"))
            raise
        self._review(part, now)

    def depart(self, part_id: str, now: float) -> None:
        """Fault a part that has left without all its frames."""
        if (part := self._latest.get(part_id)) in self._open and part.awaited:
            part.faults.append(Reason(Cause.FRAME_LOST, f"no frame came for {named(part.awaited)}"))
            self._close(part, now)

    def expire(self, now: float) -> None:
        """Fault the parts whose deadline has passed."""
        for part in [part for part in self._open if now >= part.deadline]:
            self._review(part, now)

    def abandon(self, reason: Reason, now: float) -> None:
        """Fault every open part."""
        for part in list(self._open):
            part.faults.append(reason)
            self._close(part, now)

    def _starts_anew(self, part: PartInspection, trigger: Trigger, now: float) -> bool:
        """Tell a new part with a known id from a further view of the same one."""
        if not part.triggers or trigger.aborts:
            return self._is_past(part, now)
        return part.ended or trigger.view in part.triggers

    def _is_past(self, part: PartInspection, now: float) -> bool:
        """Whether a part left so long ago that its id can only mean a new inspection."""
        if part.closed_at is None:
            return False
        left_at = max(part.closed_at, part.deadline) if part.awaited else part.closed_at
        return now - left_at >= REUSE_AFTER_S

    def _reopen(
        self, earlier: PartInspection | None, trigger: Trigger, now: float
    ) -> PartInspection:
        repeated = Reason(
            Cause.UNPAIRED,
            f"the PLC used this part id twice within {REUSE_AFTER_S:g} s, so its frames are unsure",
        )
        if earlier in self._open:
            earlier.faults.append(repeated)
            self._close(earlier, now)
        part = self._begin(trigger.part_id, trigger.recipe, trigger.at)
        if earlier and earlier.closed_at is not None and now - earlier.closed_at < REUSE_AFTER_S:
            part.faults.append(repeated)
        return part

    def _begin(self, part_id: str, recipe: int | str | None, at: float) -> PartInspection:
        """A part whose recipe is unknown borrows the first one, in order to fault under it."""
        key = self.chosen if recipe is None else recipe
        known = (one for one in self._programs if key is not None and one.is_called(key))
        part = PartInspection(part_id, next(known, self._programs[0]), at, at + self._deadline_s)
        if key is None:
            message = "the cell has several recipes, and nothing names this part's"
            part.faults.append(Reason(Cause.WRONG_RECIPE, message))
        self._latest[part_id], self._open[part] = part, None
        self._latest.move_to_end(part_id)
        self._on_open(Opening(part.verdict_id, part_id, None))
        if len(self._latest) > _REMEMBERED + len(self._open):
            self._latest.popitem(last=False)
        return part

    def _part_for(self, frame_id: FrameId, at: float, now: float) -> PartInspection:
        part = self._latest.get(frame_id.part_id)
        if part is None or self._is_past(part, now) or self._has_had(part, frame_id):
            part = self._begin(frame_id.part_id, frame_id.recipe, at)
        if part in self._open:
            self.paired = Pairing(part.verdict_id, part.program.number, part.view_of(frame_id))
        return part

    def _arrive(self, frame_id: FrameId, at: float, now: float) -> Ticket | None:
        part = self._part_for(frame_id, at, now)
        view, part.arrived_at = part.view_of(frame_id), at
        part.admit(frame_id)
        if part not in self._open:
            part.faults.clear()
            if frame_id.last or not frame_id.index:  # so that a film does not flood the log
                detail = f"frame {frame_id.sequence} ({named([view])}) came after the verdict"
                self._emit(Event(EventKind.FRAME_DROPPED, part.verdict_id, detail))
            return None
        if view in part.views and part.views[view].has_arrived:
            self.exposed = part.triggers.get(view, self.exposed)
        self._review(part, now)
        return Ticket(part, view, at) if part in self._open and not part.faults else None

    def _has_had(self, part: PartInspection, frame_id: FrameId) -> bool:
        """Whether, with no PLC, a frame is more than this inspection can use."""
        if self._triggered:
            return False
        take = part.views.get(part.view_of(frame_id))
        return not part.awaited or (part not in self._open and (not take or take.has(frame_id)))

    def _review(self, part: PartInspection, now: float) -> None:
        if part not in self._open:
            return
        if now >= part.deadline:
            part.faults.append(self._lateness(part))
        elif self._triggered and not (part.ended or (part.faults and part.triggers)):
            return  # the PLC could not yet be told which trigger the verdict answers
        elif not (part.faults or part.is_inspected):
            return
        self._close(part, now)

    def _lateness(self, part: PartInspection) -> Reason:
        within = f"within {self._deadline_s * 1000:g} ms"
        if self._triggered and (views := part.untriggered):
            return Reason(Cause.UNPAIRED, f"the PLC did not trigger {named(views)} {within}")
        if views := part.awaited:
            lost_at, loss = self._last_loss
            clue = f"; meanwhile {loss}" if lost_at >= part.opened_at else ""
            return Reason(Cause.FRAME_LOST, f"no frame came for {named(views)} {within}{clue}")
        return Reason(Cause.DEADLINE_MISSED, f"the part was not inspected {within}")

    def _close(self, part: PartInspection, now: float) -> None:
        del self._open[part]
        for verdict in part.close(now):
            self._emit(verdict)

"""Which frame serves which part, and when each part's one verdict falls. Time is an argument."""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agent.conditioning import Begun, Radiograph
from agent.frames import Address, Gap, Trigger
from agent.verdicts import Cause, Entry, Event, EventKind, FrameResult, Reason, Verdict, worst_first
from detector.indications import Indications

REUSE_AFTER_S = 10.0
"""A PLC may use a part id again after this long. Sooner, old frames could serve the new part."""

_REMEMBERED = 10_000


@dataclass(eq=False)
class _View:
    arrived: set[int] = field(default_factory=set)
    count: int | None = None
    """How many frames it has, once the last has come."""
    results: dict[int, FrameResult] = field(default_factory=dict)

    @property
    def has_arrived(self) -> bool:
        return len(self.arrived) == self.count


@dataclass(eq=False)
class _Part:
    id: str
    opened_at: float
    deadline: float
    triggers: dict[str, int] = field(default_factory=dict)
    ended: bool = False
    views: defaultdict[str, _View] = field(default_factory=lambda: defaultdict(_View))
    arrived_at: float | None = None
    faults: list[Reason] = field(default_factory=list)
    closed_at: float | None = None
    """When its verdict fell, or when the PLC last spoke of it after that."""
    verdict_id: str | None = None


@dataclass(frozen=True)
class Ticket:
    """Goes with a frame through inference, and brings its result back to the right inspection."""

    part: _Part
    view: str


class Parts:
    """The state of every part in the cell.

    With `triggered`, a part is accepted only if the PLC triggered each of its views. Without it the
    feed names the parts, and a view that comes again after a complete set begins a new inspection.
    """

    def __init__(
        self,
        views: Sequence[str],
        *,
        deadline_s: float,
        triggered: bool,
        judge: Callable[[Indications], list[Reason]],
        emit: Callable[[Entry], None],
    ) -> None:
        self._views, self._deadline_s, self._triggered = tuple(views), deadline_s, triggered
        self._judge, self._emit = judge, emit
        self._open: dict[_Part, None] = {}
        self._latest: OrderedDict[str, _Part] = OrderedDict()
        self._last_loss = (-math.inf, "")
        self.exposed = 0
        """Sequence number of the latest trigger whose frame has arrived."""

    @property
    def oldest_opened_at(self) -> float:
        """When the oldest open part began, or infinity if there is none."""
        return min((part.opened_at for part in self._open), default=math.inf)

    def trigger(self, trigger: Trigger, now: float) -> None:
        """Take the PLC's word that a view is being taken."""
        part = self._latest.get(trigger.part_id)
        if part is None or self._starts_anew(part, trigger, now):
            part = self._reopen(part, trigger, now)
        # A frame may have opened the part before a slow link brought its trigger.
        part.deadline = min(part.deadline, trigger.at + self._deadline_s)
        if part.closed_at is not None:
            part.closed_at = now
            if trigger.aborts:
                self._emit(
                    Event(EventKind.ABORTED, part.verdict_id, f'the PLC aborted "{part.id}"')
                )
        part.triggers.setdefault(trigger.view, trigger.sequence)
        part.ended = trigger.last or part.triggers.keys() >= set(self._views)
        if part.views[trigger.view].has_arrived:
            self.exposed = trigger.sequence
        if trigger.refusal:
            part.faults.append(trigger.refusal)
        elif part.ended and (skipped := [v for v in self._views if v not in part.triggers]):
            part.faults.append(Reason(Cause.UNPAIRED, f"the PLC skipped {_named(skipped)}"))
        self._review(part, now)

    def frame(self, frame: Radiograph | Begun, now: float) -> Ticket | None:
        """Pair a frame with its part. It is to be inspected only if a ticket comes back."""
        address, part = frame.address, self._latest.get(frame.address.part_id)
        if frame.backlog and self._triggered and not (part in self._open and part.triggers):
            detail = (
                f'frame {address.sequence} of "{address.part_id}" is from before the connection'
            )
            self._emit(Event(EventKind.FRAME_DROPPED, None, detail))
        elif isinstance(frame, Begun):
            self._part_for(address, now, now)
        else:
            return self._arrive(address, frame.received_at, now)
        return None

    def gap(self, gap: Gap, now: float) -> None:
        """Fault what was lost. A loss that names no part gets a verdict of its own."""
        if gap.address is None:
            self._last_loss = now, gap.reason.message
            self._emit(Verdict(None, (gap.reason,), deadline=now))
        elif ticket := self._arrive(gap.address, now, now):
            self.inspected(ticket, gap.address.result(ticket.view, gap.reason), now)

    def inspected(self, ticket: Ticket, result: FrameResult, now: float) -> None:
        """Take the result for a ticket. After the verdict it changes nothing."""
        if ticket.part in self._open:
            ticket.part.views[ticket.view].results[result.index] = result
            self._review(ticket.part, now)

    def expire(self, now: float) -> None:
        """Fault the parts whose deadline has passed."""
        for part in [part for part in self._open if now >= part.deadline]:
            self._review(part, now)

    def abandon(self, reason: Reason, now: float) -> None:
        """Fault every open part."""
        for part in list(self._open):
            part.faults.append(reason)
            self._close(part, now)

    def _starts_anew(self, part: _Part, trigger: Trigger, now: float) -> bool:
        """Tell a new part with a known id from a further view of the same one."""
        if not part.triggers or trigger.aborts:
            return self._is_past(part, now)
        return part.ended or trigger.view in part.triggers

    def _is_past(self, part: _Part, now: float) -> bool:
        """Whether a part left so long ago that its id can only mean a new inspection."""
        if part.closed_at is None:
            return False
        complete = not self._awaited(part)
        return now - max(part.closed_at, -math.inf if complete else part.deadline) >= REUSE_AFTER_S

    def _reopen(self, earlier: _Part | None, trigger: Trigger, now: float) -> _Part:
        repeated = Reason(
            Cause.UNPAIRED,
            f"the PLC used this part id twice within {REUSE_AFTER_S:g} s, so its frames are unsure",
        )
        if earlier in self._open:
            earlier.faults.append(repeated)
            self._close(earlier, now)
        part = self._begin(trigger.part_id, trigger.at)
        if earlier and earlier.closed_at is not None and now - earlier.closed_at < REUSE_AFTER_S:
            part.faults.append(repeated)
        return part

    def _begin(self, part_id: str, at: float) -> _Part:
        part = self._latest[part_id] = _Part(part_id, at, at + self._deadline_s)
        self._latest.move_to_end(part_id)
        self._open[part] = None
        if len(self._latest) > _REMEMBERED + len(self._open):
            self._latest.popitem(last=False)
        return part

    def _view_of(self, address: Address) -> str:
        return address.view or (self._views[0] if len(self._views) == 1 else "")

    def _part_for(self, address: Address, at: float, now: float) -> _Part:
        part = self._latest.get(address.part_id)
        if part is None or self._is_past(part, now) or self._has_had(part, address):
            return self._begin(address.part_id, at)
        return part

    def _arrive(self, address: Address, at: float, now: float) -> Ticket | None:
        part, name = self._part_for(address, at, now), self._view_of(address)
        view, part.arrived_at = part.views[name], at
        surplus = address.index in view.arrived or address.index >= (view.count or math.inf)
        surplus |= address.last and address.index < max(view.arrived, default=0)
        view.arrived.add(address.index)
        view.count = address.index + 1 if address.last else view.count
        if part not in self._open:
            detail = f"frame {address.sequence} ({_named([name])}) came after the verdict"
            self._emit(Event(EventKind.FRAME_DROPPED, part.verdict_id, detail))
            return None
        if name not in self._views:
            problem = f"frame {address.sequence} names {_named([name]) if name else 'no view'}"
            part.faults.append(Reason(Cause.UNPAIRED, f"{problem}, not {_named(self._views)}"))
        elif surplus:
            part.faults.append(Reason(Cause.UNPAIRED, f"two frames claim to be {_named([name])}"))
        if view.has_arrived:
            self.exposed = part.triggers.get(name, self.exposed)
        self._review(part, now)
        return Ticket(part, name) if part in self._open and not part.faults else None

    def _awaited(self, part: _Part) -> list[str]:
        return [name for name in self._views if not part.views[name].has_arrived]

    def _has_had(self, part: _Part, address: Address) -> bool:
        """Whether, with no PLC, a frame is more than this inspection can use."""
        if self._triggered:
            return False
        repeated = address.index in part.views[self._view_of(address)].arrived
        return not self._awaited(part) or (part not in self._open and repeated)

    def _review(self, part: _Part, now: float) -> None:
        if part not in self._open:
            return
        if now >= part.deadline:
            part.faults.append(self._lateness(part))
        elif self._triggered and not (part.ended or (part.faults and part.triggers)):
            return  # the PLC could not yet be told which trigger the verdict answers
        elif not part.faults and any(
            len(part.views[name].results) != part.views[name].count for name in self._views
        ):
            return
        self._close(part, now)

    def _lateness(self, part: _Part) -> Reason:
        within = f"within {self._deadline_s * 1000:g} ms"
        if self._triggered and (views := [v for v in self._views if v not in part.triggers]):
            return Reason(Cause.UNPAIRED, f"the PLC did not trigger {_named(views)} {within}")
        if views := self._awaited(part):
            lost_at, loss = self._last_loss
            clue = f"; meanwhile {loss}" if lost_at >= part.opened_at else ""
            return Reason(Cause.FRAME_LOST, f"no frame came for {_named(views)} {within}{clue}")
        return Reason(Cause.DEADLINE_MISSED, f"the part was not inspected {within}")

    def _close(self, part: _Part, now: float) -> None:
        results = [part.views[name].results for name in self._views]
        frames = tuple(some[index] for some in results for index in sorted(some))
        faults = [reason for frame in frames for reason in frame.reasons] + part.faults
        breaches = self._judge(Indications.join([frame.indications for frame in frames]))
        verdict = Verdict(
            part.id,
            worst_first(faults + breaches),
            part.deadline,
            frames,
            trigger=next(iter(part.triggers.values()), None),
            latency_ms=None if part.arrived_at is None else 1000 * (now - part.arrived_at),
        )
        del self._open[part]
        part.closed_at, part.verdict_id = now, verdict.id
        for some in results:
            some.clear()
        self._emit(verdict)


def _named(views: Sequence[str]) -> str:
    return "view " + ", ".join(f'"{view}"' for view in views)

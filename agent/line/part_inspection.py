"""One inspection of one part: what has come for it, and the verdicts that follow from that."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from agent.inspection.view_frames import ViewResult
from agent.line.programs import InspectionProgram
from agent.values.frames import FrameId, Trigger
from agent.values.verdicts import Cause, FrameResult, Outcome, Reason, Verdict, new_id, worst_first

logger = logging.getLogger(__name__)

_SECTIONS_TOLD = 20


class PartInspection:
    """It knows no clock, and no other part."""

    def __init__(
        self, part_id: str, program: InspectionProgram, opened_at: float, deadline: float
    ) -> None:
        self.id, self.program = part_id, program
        self.opened_at, self.deadline = opened_at, deadline
        self.views = {view: one.new_frames() for view, one in program.inspectors.items()}
        self.triggers: dict[str, int] = {}
        self.ended = False
        """The PLC will trigger no further view."""
        self.arrived_at: float | None = None
        self.faults: list[Reason] = []
        self.closed_at = math.inf
        """When its verdict fell, or when the PLC last spoke of it after that."""
        self.verdict_id = new_id()
        self._of_sections: tuple[Reason, ...] = ()

    @property
    def is_open(self) -> bool:
        """Whether its verdict is still to come."""
        return self.closed_at == math.inf

    @property
    def first_trigger(self) -> int | None:
        """The sequence number that its verdict answers."""
        return next(iter(self.triggers.values()), None)

    @property
    def awaited(self) -> list[str]:
        """The views that still lack a frame."""
        return [view for view, frames in self.views.items() if not frames.has_arrived]

    @property
    def untriggered(self) -> list[str]:
        """The views that the PLC has not named."""
        return [view for view in self.views if view not in self.triggers]

    @property
    def is_inspected(self) -> bool:
        """Whether every frame has its result."""
        return all(frames.is_done for frames in self.views.values())

    def view_of(self, frame_id: FrameId) -> str:
        """Name a frame's view, which it need not do itself if there is only one."""
        return frame_id.view or (next(iter(self.views)) if len(self.views) == 1 else "")

    def trigger(self, trigger: Trigger) -> None:
        """Note a trigger, and fault the part if it does not fit the recipe."""
        self.triggers.setdefault(trigger.view, trigger.sequence)
        self.ended = trigger.last or not self.untriggered
        if trigger.refusal:
            self.faults.append(trigger.refusal)
        elif trigger.recipe not in (None, self.program.number):
            self._refuse_recipe("the PLC", trigger.recipe or 0)
        elif self.ended and (skipped := self.untriggered):
            self.faults.append(Reason(Cause.UNPAIRED, f"the PLC skipped {named(skipped)}"))
        elif self.ended and not trigger.last:
            message = "the PLC announces a further view, but the recipe has no more"
            self.faults.append(Reason(Cause.UNPAIRED, message))

    def admit(self, frame_id: FrameId) -> None:
        """Note a frame, and fault the part if it has no place."""
        view, number = self.view_of(frame_id), frame_id.sequence
        if frame_id.recipe is not None and not self.program.is_called(frame_id.recipe):
            self._refuse_recipe(f"frame {number}", frame_id.recipe)
        elif view not in self.views:
            problem = f"frame {number} names {named([view]) if view else 'no view'}"
            self.faults.append(Reason(Cause.UNPAIRED, f"{problem}, not {named(list(self.views))}"))
        elif not self.views[view].admit(frame_id):
            self.faults.append(Reason(Cause.UNPAIRED, f"two frames claim to be {named([view])}"))

    def _refuse_recipe(self, who: str, recipe: int | str) -> None:
        own = f'{self.program.number} "{self.program.name}"'
        message = f"{who} asks for recipe {recipe!r}, but the part has recipe {own}"
        self.faults.append(Reason(Cause.WRONG_RECIPE, message))

    def add(self, result: FrameResult, now: float, doubt: Reason | None) -> Iterator[Verdict]:
        """Take a frame's result, and judge any section that it completes. `doubt` faults it."""
        with self._faulting():
            for some in self.views[result.view].add(result):
                yield self._of_section(replace(some, reasons=(doubt,)) if doubt else some, now)

    def close(self, now: float) -> Iterator[Verdict]:
        """Give the verdicts of the last sections, if it has any, and then its own."""
        self.closed_at, whole = now, []
        with self._faulting():
            for some in (some for frames in self.views.values() for some in frames.finish()):
                if some.section:
                    yield self._of_section(some, now)
                else:
                    whole.append(some)
        yield self._verdict(whole, self._of_sections, now)

    @contextmanager
    def _faulting(self) -> Iterator[None]:
        """Turn an error into a fault of this part, which still gets its verdict."""
        try:
            yield
        except OverflowError as error:
            self.faults.append(Reason(Cause.OVERLOAD, str(error)))
        except Exception as error:
            logger.exception("part %a could not be judged", self.id)
            self.faults.append(Reason(Cause.INFERENCE_FAILED, f"an error in judging: {error!r}"))

    def _of_section(self, some: ViewResult, now: float) -> Verdict:
        assert some.section
        own_id = f"{self.verdict_id}-{some.section.number}"
        verdict = replace(self._verdict([some], (), now), section=some.section, id=own_id)
        if verdict.outcome is not Outcome.ACCEPT:
            worst, (number, start, end, unit) = verdict.reasons[0], vars(some.section).values()
            message = f"section {number}, {start:.0f} to {end:.0f} {unit}: {worst.message}"
            told = Reason(worst.cause, message, worst.outcome)
            self._of_sections = worst_first([*self._of_sections, told])[:_SECTIONS_TOLD]
        return verdict

    def _verdict(
        self, views: Sequence[ViewResult], earlier: Sequence[Reason], now: float
    ) -> Verdict:
        scenes = tuple(scene for some in views for scene in some.scenes)
        unfit = [reason for some in views for reason in some.reasons]
        broken = list[Reason]()
        with self._faulting():
            broken = self.program.judge(scenes)
        # Among reasons of one weight, a rule's tells the most, and then a frame's own.
        reasons = [*earlier, *broken, *unfit, *self.faults]
        return Verdict(
            self.id,
            worst_first(reasons),
            self.deadline,
            tuple(frame for some in views for frame in some.frames),
            scenes,
            fingerprint=self.program.fingerprint,
            trigger=self.first_trigger,
            latency_ms=None if self.arrived_at is None else 1000 * (now - self.arrived_at),
            id=self.verdict_id,
        )


def named(views: Sequence[str]) -> str:
    """Put views into a sentence."""
    return "view " + ", ".join(f'"{view}"' for view in views)

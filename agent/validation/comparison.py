"""A recorded run's verdicts beside those of its replay."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from agent.values.verdicts import (
    Cause,
    Outcome,
    Reason,
    Section,
    Verdict,
    inspection_of,
    label_of,
    outcome_of,
)
from detector.indications import Indications
from detector.outlines import Outline

# Pixels cannot bring these back: they are of time, storage, pairing, or the moment's hardware.
_CARRIED = {
    *(Cause.FRAME_LOST, Cause.FRAME_FROZEN, Cause.SOURCE_DOWN, Cause.DEADLINE_MISSED),
    *(Cause.OVERLOAD, Cause.INFERENCE_FAILED, Cause.LOG_DOWN, Cause.STOPPED),
    *(Cause.UNPAIRED, Cause.TRIGGER_MISSED, Cause.WRONG_RECIPE, Cause.ABORTED),
}
_OF_THE_MODE = {Cause.ASSISTED, Cause.NOT_APPROVED, Cause.CHECK_DUE, Cause.CHECK_FAILED}


@dataclass(frozen=True)
class Mark:
    """An indication, in plain values."""

    view: str
    page: int | None
    name: str
    score: float
    outline: list[list[float]]


@dataclass(frozen=True)
class RecordedVerdict:
    """A verdict as a recording holds it."""

    id: str
    part_id: str | None
    reasons: tuple[Reason, ...]
    section: Section | None
    marks: tuple[Mark, ...]
    frames: int
    """The frames and gaps that its part had had by then, recorded or not."""
    trigger: int | None
    latency_ms: float | None

    @classmethod
    def of(cls, verdict: Verdict, frames: int) -> Self:
        """Take what a replay needs."""
        marks = tuple(
            Mark(one.scene.view, one.scene.page, one.name, one.score, one.outline.corners())
            for one in verdict.indications
        )
        told = verdict.id, verdict.part_id, verdict.reasons, verdict.section
        return cls(*told, marks, frames, verdict.trigger, verdict.latency_ms)

    @property
    def inspection(self) -> str:
        """The id of the part's own verdict."""
        return inspection_of(self.id)

    @property
    def label(self) -> str | None:
        """The part's id, with a section's number."""
        return label_of(self.part_id, self.section)

    @property
    def findings(self) -> tuple[Reason, ...]:
        """Its reasons, less those that only the cell's mode gave."""
        return tuple(one for one in self.reasons if one.cause not in _OF_THE_MODE)

    @property
    def outcome(self) -> Outcome:
        """What the inspection itself came to."""
        return outcome_of(self.findings)

    @property
    def carried(self) -> Reason | None:
        """The fault that a replay cannot judge anew, if it has one."""
        lasting = (one for one in self.reasons if one.cause in _CARRIED or not self.frames)
        return next(lasting, None)

    def upon(self, replayed: Verdict) -> Verdict:
        """Put its reasons and indications in the place of a replay's, to be drawn alike."""
        scenes = []
        for scene in replayed.scenes:
            own = [one for one in self.marks if (one.view, one.page) == (scene.view, scene.page)]
            outlines = [Outline(np.array(one.outline, np.float32)) for one in own]
            found = Indications.of_outlines([m.name for m in own], [m.score for m in own], outlines)
            scenes.append(replace(scene, indications=found, zones=None, focus=None))
        return replace(replayed, reasons=self.findings, scenes=tuple(scenes))


class Pairs:
    """Joins the two verdicts on each part, from two threads, and keeps only what waits."""

    def __init__(self, on_pair: Callable[[RecordedVerdict, Verdict], None]) -> None:
        """A replay calls each part by the id of its recorded inspection."""
        self._on_pair, self._lock = on_pair, threading.Lock()
        self._recorded: dict[str | None, RecordedVerdict] = {}
        self._replayed: dict[str | None, Verdict] = {}
        self._set_apart = set[str | None]()
        self.carried: list[RecordedVerdict] = []
        self.incomplete: list[RecordedVerdict] = []
        """Those whose frames are not all in the recording."""

    def recorded(self, verdict: RecordedVerdict, *, is_whole: bool) -> None:
        """Take the verdict that the line gave."""
        with self._lock:
            key = label_of(verdict.inspection, verdict.section)
            if is_whole and not verdict.carried:
                self._recorded[key] = verdict
            elif not verdict.section:
                (self.carried if verdict.carried else self.incomplete).append(verdict)
            if key not in self._recorded:
                self._set_apart.add(key)
            self._join(key)

    def replayed(self, verdict: Verdict) -> None:
        """Take the verdict of the replay."""
        with self._lock:
            self._replayed.setdefault(verdict.label, verdict)
            self._join(verdict.label)

    @property
    def unfinished(self) -> int:
        """How many parts have frames in the recording, and no verdict."""
        return sum(not verdict.section for verdict in self._replayed.values())

    def _join(self, key: str | None) -> None:
        if key in self._set_apart:
            self._replayed.pop(key, None)
        elif key in self._recorded and key in self._replayed:
            self._on_pair(self._recorded.pop(key), self._replayed.pop(key))

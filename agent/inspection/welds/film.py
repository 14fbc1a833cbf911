"""The frames of one filmed view, and the stretches of weld that they complete. Pure."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from agent.inspection.view_frames import ViewResult
from agent.inspection.welds.odometer import Odometer
from agent.inspection.welds.plan import FilmPlan
from agent.inspection.welds.tracking import Track, Tracker
from agent.values.frames import FrameId
from agent.values.scenes import Scene, WeldPosition
from agent.values.verdicts import Cause, FrameResult, Outcome, Reason, Section
from detector.indications import Indications
from detector.outlines import Outline

MOST_FRAMES, MOST_FLAWS, LONGEST_PX = 100_000, 10_000, 1_000_000
"""Of a weld, or of a section of one."""

_LENGTH_TOLERANCE = 0.01
_MOST_GAPS_TOLD = 5
_END = math.inf, math.inf
_MOST_SECTIONS_A_FRAME = 1000
_POLARITY = "the film shows a flaw of the opposite polarity; check the polarity setting"


class Film:
    """A `ViewFrames` in which a lost frame matters only if no other shows its stretch."""

    is_film = True

    def __init__(self, plan: FilmPlan) -> None:
        self._plan, self.odometer = plan, Odometer(plan)
        self._tracker = Tracker()
        self._frames: list[FrameResult] = []
        self._covered: list[list[float]] = []
        self._latest, self._pending, self.has_arrived = -1, 0, False
        self._low = self._high = self._behind = 0.0
        self._sections = 0
        # Only a set speed places later frames without the first, so otherwise no section is sure.
        self._start = -math.inf, -math.inf if plan.px_a_frame else math.inf
        self._faults: dict[Reason, tuple[float, float]] = {}
        """With the stretch that each one spoils."""

    def has(self, frame_id: FrameId) -> bool:
        return frame_id.index <= self._latest

    def admit(self, frame_id: FrameId) -> bool:
        fits = not (self.has(frame_id) or self.has_arrived)
        if fits and self._latest < 0 < frame_id.index:
            lost = _uncovered("the weld's start is not known: its first frame was lost")
            self._faults[lost] = self._start
        self._latest, self._pending = max(self._latest, frame_id.index), self._pending + 1
        self.has_arrived |= frame_id.last
        return fits

    @property
    def is_done(self) -> bool:
        return self.has_arrived and not self._pending

    def add(self, result: FrameResult) -> Iterator[ViewResult]:
        self._pending -= 1
        self._frames.append(replace(result, scene=None))
        for reason in result.reasons:
            if not result.index and reason.outcome is Outcome.FAULT:
                self._faults[reason] = self._start
            elif self.has_arrived and result.index == self._latest:
                self._faults[reason] = _END
            elif reason.cause is Cause.WRONG_POLARITY:  # only some of the frames show it
                told = replace(reason, message=_POLARITY)
                self._faults[told] = (
                    self._faults.get(told, (self._behind,))[0],
                    2 * self._high - self._behind,
                )
        if result.position and result.scene and result.shape:
            most_px = min(LONGEST_PX, _MOST_SECTIONS_A_FRAME * (self._plan.section_px or math.inf))
            if abs(leap_px := result.position.start_px - self._behind) > most_px:
                raise OverflowError(f"the weld leaps by {self._told(leap_px)}; check the encoder")
            self._cover(result.position)
            self._tracker.add(result.scene, result.shape, result.position)
        span_px = self._high - max(self._low, self._sections * (self._plan.section_px or 0))
        if (
            len(self._frames) > MOST_FRAMES
            or len(self._tracker) > MOST_FLAWS
            or span_px > LONGEST_PX
        ):
            raise OverflowError(
                f"the film is over the limit of {MOST_FRAMES} frames, {MOST_FLAWS} indications or "
                f"{LONGEST_PX} px; check the travel, or judge the weld in shorter sections"
            )
        while (length := self._plan.section_px) and (
            self._behind >= (self._sections + 1) * length + self._plan.reach_px
        ):
            yield self._section(final=False)

    def finish(self) -> Iterator[ViewResult]:
        if self._plan.weld_px and self._high - self._low < self._plan.weld_px * (
            1 - _LENGTH_TOLERANCE
        ):
            seen, due = self._told(self._high - self._low), self._told(self._plan.weld_px)
            self._faults[_uncovered(f"only {seen} of the weld's {due} were filmed")] = _END
        if not (length := self._plan.section_px):
            yield self._stretch(self._low, self._high, self._low, None)
            return
        while (self._sections + 1) * length < self._high - 1:
            yield self._section(final=False)
        yield self._section(final=True)

    def _cover(self, position: WeldPosition) -> None:
        start, end = position.start_px, position.end_px
        if position.lost and len(self._faults) < _MOST_GAPS_TOLD:
            message = f"the images do not show how the weld moved after {self._told(self._high)}"
            self._faults[_uncovered(message)] = self._high, start
        if not self._covered and start > 1:
            self._covered.append([0, 0])
        self._low, self._high, self._behind = min(self._low, start), max(self._high, end), start
        start, end = start + position.margin_px, end - position.margin_px
        meeting = [one for one in self._covered if one[0] <= end and start <= one[1]]
        joined = [
            min([start, *(one[0] for one in meeting)]),
            max([end, *(one[1] for one in meeting)]),
        ]
        self._covered = sorted([*(one for one in self._covered if one not in meeting), joined])

    def _section(self, *, final: bool) -> ViewResult:
        length, self._sections = self._plan.section_px or 0, self._sections + 1
        start, end = (self._sections - 1) * length, self._high if final else self._sections * length
        per_px, unit = self._plan.pixel.per_px, self._plan.pixel.unit
        section = Section(self._sections, start * per_px, end * per_px, unit)
        stretch = self._stretch(start if self._sections > 1 else self._low, end, start, section)
        self._tracker.forget_before(end - self._plan.reach_px - length)
        while len(self._covered) > 1 and self._covered[1][0] <= end:
            del self._covered[0]
        return stretch

    def _stretch(
        self, start: float, end: float, origin: float, section: Section | None
    ) -> ViewResult:
        frames, self._frames = sorted(self._frames, key=lambda frame: frame.index), []
        causes = [reason for frame in frames for reason in frame.reasons]
        clue = f"; meanwhile {causes[0].message}" if causes else ""
        gaps = [
            _uncovered(f"no frame covers {self._told(before[1])} to {self._told(after[0])}{clue}")
            for before, after in zip(self._covered, self._covered[1:], strict=False)
            if before[1] < end and after[0] > start
        ]
        last = math.inf if end >= self._high else end
        faults = [reason for reason, (low, _) in self._faults.items() if low <= last]
        self._faults = {reason: span for reason, span in self._faults.items() if span[1] > last}
        faults += gaps[:_MOST_GAPS_TOLD]
        return ViewResult(
            tuple(frames), (self._scene(start, end, origin, section),), tuple(faults), section
        )

    def _scene(self, start: float, end: float, origin: float, section: Section | None) -> Scene:
        def lies(track: Track, low: float, high: float) -> bool:
            return bool(track.points[:, 0].max() >= low and track.points[:, 0].min() <= high)

        reach = self._plan.reach_px if section else math.inf
        # If the weld backs up, a flaw can turn up in a section that has had its verdict.
        tracks = [
            track
            for track in self._tracker.flaws()
            if lies(track, start - reach if track.reported else -math.inf, end + reach)
        ]
        tracks.sort(key=lambda track: track.points[:, 0].min())
        last = math.inf if end >= self._high else end
        focus = np.array([lies(t, start if t.reported else -math.inf, last) for t in tracks], bool)
        for track, own in zip(tracks, focus, strict=True):
            track.reported |= bool(own)
        outlines = [Outline((track.points - (origin, 0)).astype(np.float32)) for track in tracks]
        placed = bool(tracks) and tracks[0].zones is not None
        return Scene(
            self._plan.view,
            Indications.of_outlines([t.name for t in tracks], [t.score for t in tracks], outlines),
            page=None,
            zones=np.array([track.zones for track in tracks]) if placed else None,
            rivals=[track.rivals for track in tracks],
            zone_names=self._plan.layout.zone_names,
            edges_px=np.array([track.edges_px for track in tracks]) if placed else None,
            weld_px=max(1, self._high - self._low),
            own_px=max(1, end - start),
            focus=focus if section else None,
            origin_px=origin,
            start_px=0 if section else origin,
            pixel_mm=self._plan.pixel.per_px if self._plan.pixel.unit == "mm" else None,
        )

    def _told(self, place_px: float) -> str:
        return f"{place_px * self._plan.pixel.per_px:.1f} {self._plan.pixel.unit}"


def _uncovered(message: str) -> Reason:
    return Reason(Cause.NOT_COVERED, message)

"""The frames of one view of one part, as they arrive and are inspected. Pure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from agent.values.frames import FrameId
from agent.values.scenes import Scene
from agent.values.verdicts import FrameResult, Reason, Section


@dataclass(frozen=True)
class ViewResult:
    """What some frames have shown, ready for the rules."""

    frames: tuple[FrameResult, ...]
    scenes: tuple[Scene, ...]
    reasons: tuple[Reason, ...]
    """What speaks against the frames themselves."""
    section: Section | None = None


class ViewFrames(Protocol):
    """Still frames, or a film."""

    is_film: bool

    @property
    def has_arrived(self) -> bool:
        """Whether no more frames are due."""

    @property
    def is_done(self) -> bool:
        """Whether they have all been inspected, too."""

    def has(self, frame_id: FrameId) -> bool:
        """Whether this frame's place is taken."""

    def admit(self, frame_id: FrameId) -> bool:
        """Note that a frame or its loss has come, and say whether it has a place."""

    def add(self, result: FrameResult) -> Iterator[ViewResult]:
        """Take a frame's result, and give any section that is now complete."""

    def finish(self) -> Iterator[ViewResult]:
        """Give all that is left."""


class Stills:
    """One frame or several, in any order. Each is needed."""

    is_film = False

    def __init__(self) -> None:
        self._arrived: set[int] = set()
        self._count: int | None = None
        self._results: dict[int, FrameResult] = {}

    @property
    def has_arrived(self) -> bool:
        return len(self._arrived) == self._count

    @property
    def is_done(self) -> bool:
        return len(self._results) == self._count

    def has(self, frame_id: FrameId) -> bool:
        return frame_id.index in self._arrived

    def admit(self, frame_id: FrameId) -> bool:
        fits = not self.has(frame_id) and frame_id.index < (self._count or math.inf)
        self._arrived.add(frame_id.index)
        if frame_id.last:
            self._count = frame_id.index + 1
            return fits and frame_id.index == max(self._arrived)
        return fits

    def add(self, result: FrameResult) -> Iterator[ViewResult]:
        self._results[result.index] = result
        yield from ()

    def finish(self) -> Iterator[ViewResult]:
        frames, self._results = tuple(self._results[n] for n in sorted(self._results)), {}
        scenes = tuple(frame.scene for frame in frames if frame.scene)
        yield ViewResult(frames, scenes, tuple(one for frame in frames for one in frame.reasons))

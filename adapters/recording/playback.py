"""Recordings as a source. Each frame serves the inspection that it served on the line."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from adapters.recording.messages import Message, RecordedFrame, RecordedGap
from adapters.recording.reader import Recording
from agent.inspection.conditioning import Conditioner, PartialAverage, Radiograph
from agent.validation.comparison import Pairs, RecordedVerdict
from agent.values.frames import Departure, Frame, Gap
from detector.errors import InputError

_LONGEST_PAUSE_S = 10.0


class Playback:
    """It waits for the engine, so no frame is lost and no deadline falls."""

    live = False
    connected = True

    def __init__(
        self,
        recordings: Sequence[Recording],
        conditioners: Sequence[Conditioner],
        recipes: Mapping[int, int],
        pairs: Pairs,
        *,
        paced: bool = False,
    ) -> None:
        """`recipes` gives the number to use for each recorded one."""
        self._recordings, self._conditioners, self._recipes = recordings, conditioners, recipes
        self._pairs, self._paced = pairs, paced
        self._conditioner = conditioners[0]
        self.frames = 0

    def condition(self, item: Frame | Gap) -> Radiograph | PartialAverage | Gap:
        """Treat the item that was last given as its own source's frames are treated."""
        return self._conditioner(item)

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap | Departure]:
        seen, sources = Counter[str](), range(len(self._conditioners))
        for message, frame in self._messages(stop):
            match message:
                case RecordedFrame(source, pairing, old) | RecordedGap(source, pairing, old):
                    if not (old and pairing):
                        continue
                    if pairing.recipe not in self._recipes or source not in sources:
                        raise InputError("a recorded frame does not fit the recording's set-up")
                    seen[pairing.inspection] += 1
                    self._conditioner = self._conditioners[source]
                    recipe, view = self._recipes[pairing.recipe], pairing.view
                    frame_id = replace(old, part_id=pairing.inspection, view=view, recipe=recipe)
                    if frame:
                        self.frames += 1
                        yield replace(frame, id=frame_id, received_at=time.monotonic())
                    elif isinstance(message, RecordedGap):
                        yield Gap(frame_id, message.reason)
                case RecordedVerdict():
                    self._pairs.recorded(
                        message, is_whole=seen[message.inspection] == message.frames
                    )
                    if not message.section:
                        seen.pop(message.id, None)
                        yield Departure(message.id)

    def _messages(self, stop: threading.Event) -> Iterator[tuple[Message, Frame | None]]:
        last_ns, due_at = None, time.monotonic()
        for at_ns, message, frame in (one for recording in self._recordings for one in recording):
            if self._paced:
                due_at += min(max(0, at_ns - (last_ns or at_ns)) / 1e9, _LONGEST_PAUSE_S)
                last_ns = at_ns
                stop.wait(max(0, due_at - time.monotonic()))
            if stop.is_set():
                return
            yield message, frame

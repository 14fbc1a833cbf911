"""A source with all that goes with it."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from agent.inspection.conditioning import PartialAverage, Radiograph
from agent.ports import Camera, Source
from agent.values.frames import Departure, Duplicate, Frame, Gap

Arrival = Radiograph | PartialAverage | Gap | Duplicate | Departure
Raw = Frame | Gap | Duplicate | Departure


@dataclass(frozen=True)
class Channel:
    """One panel's way into the line."""

    source: Source
    conditioner: Callable[[Frame | Gap], Radiograph | PartialAverage | Gap]
    views: tuple[str, ...] | None = None
    """The views that it takes. None is all."""
    camera: Camera | None = None
    """The same source, if a trigger must be passed on to it."""

    def takes(self, view: str) -> bool:
        """Whether a view comes this way."""
        return self.views is None or view in self.views

    def stream(self, stop: threading.Event) -> Iterator[tuple[Raw, Arrival]]:
        """Give the source's frames as they came, and ready for the network. This blocks."""
        for item in self.source.stream(stop):
            if isinstance(item, Duplicate | Departure):
                yield item, item
                continue
            if item.id and not item.id.view and self.views and len(self.views) == 1:
                item = replace(item, id=replace(item.id, view=self.views[0]))
            yield item, self.conditioner(item)

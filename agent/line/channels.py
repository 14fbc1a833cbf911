"""A source with all that goes with it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from agent.inspection.conditioning import PartialAverage, Radiograph
from agent.ports import Camera, Source
from agent.values.frames import Departure, Duplicate, Frame, Gap

type Arrival = Radiograph | PartialAverage | Gap | Duplicate | Departure
type Raw = Frame | Gap | Duplicate | Departure


def takes_view(views: Sequence[str] | None, view: str) -> bool:
    """Whether a source with these views takes a view. One that lists none takes all."""
    return views is None or view in views


@dataclass(frozen=True)
class Channel:
    """One panel's way into the line."""

    source: Source
    conditioner: Callable[[Frame | Gap], Radiograph | PartialAverage | Gap]
    views: tuple[str, ...] | None = None
    camera: Camera | None = None
    """The same source, if a trigger must be passed on to it."""
    on_radiograph: Callable[[Radiograph], None] = lambda _: None

    def stream(self, stop: threading.Event) -> Iterator[tuple[Raw, Arrival]]:
        """Give the source's frames as they came, and ready for the network. This blocks."""
        for item in self.source.stream(stop):
            if isinstance(item, Duplicate | Departure):
                yield item, item
                continue
            if item.id and not item.id.view and self.views and len(self.views) == 1:
                item = replace(item, id=replace(item.id, view=self.views[0]))
            if isinstance(arrival := self.conditioner(item), Radiograph):
                self.on_radiograph(arrival)
            yield item, arrival

    def radiographs(self) -> Iterator[Radiograph]:
        """Read the source from its start, for its pictures alone."""
        return (item for _, item in self.stream(threading.Event()) if isinstance(item, Radiograph))

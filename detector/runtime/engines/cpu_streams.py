"""Sharing the cores among windows that wait together, which wastes no time on meeting.

One stream is the caller's own, and computes only while the caller would wait. Python's work on the
results cannot be spread over cores, so a further thread in its place would hold that work up, and
then run dry.
"""

import os
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
STREAMS = min(CORES, 4)

_AHEAD = 2 * (STREAMS - 1)  # windows that keep the other streams busy while the caller computes one


class Share(Enum):
    """The cores that a graph is compiled for."""

    ALL = auto()
    OWN_STREAM = auto()
    OTHER_STREAMS = auto()

    @property
    def hints(self) -> dict[str, int]:
        """The same in OpenVINO's words."""
        streams = 1 if self is Share.OWN_STREAM else STREAMS - 1
        shared = {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": streams * (CORES // STREAMS)}
        return {} if self is Share.ALL else shared


@dataclass(eq=False)
class Task:
    """One window's way through the network."""

    window: NDArray[Any]
    place: Hashable
    request: Any = None
    """OpenVINO's, once it has begun."""
    is_queued: bool = False
    error: Exception | None = None

    @property
    def has_begun(self) -> bool:
        """Whether a stream has taken it."""
        return bool(self.request or self.error)

    def begin(self, prepare: Callable[["Task", Share], Any], share: Share) -> None:
        """Queue it for the other streams, or else compute it at once."""
        try:
            self.request = prepare(self, share)
            if share is Share.OTHER_STREAMS:
                self.request.start_async()
                self.is_queued = True
            else:
                self.request.infer(share_outputs=True)
        except Exception as error:  # noqa: BLE001 - it belongs to this task's slot
            self.error = error

    def has_ended(self, *, wait: bool = False) -> bool:
        """Ask, or wait for, the stream that has it."""
        try:
            if self.is_queued and (wait or self.request.wait_for(0)):
                self.request.wait()
                self.is_queued = False
        except RuntimeError as error:
            self.is_queued, self.error = False, error
        return not self.is_queued and self.has_begun


def work_through(
    wanted: Sequence[Task], later: Sequence[Task], prepare: Callable[[Task, Share], Any]
) -> None:
    """Finish some tasks, and leave later ones to the other streams. `prepare` makes a request."""
    tasks = [*wanted, *later]
    waiting = deque(task for task in tasks if not task.has_begun)
    while waiting and not all(task.has_ended() for task in wanted):
        queued = sum(task.is_queued and not task.has_ended() for task in tasks)
        own = queued >= _AHEAD or len(waiting) == 1
        waiting.popleft().begin(prepare, Share.OWN_STREAM if own else Share.OTHER_STREAMS)
    for task in waiting:
        task.begin(prepare, Share.OTHER_STREAMS)
    for task in wanted:
        task.has_ended(wait=True)

"""The parts that are in the cell, in a file that outlasts a kill."""

import mmap
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agent.values.events import Opening
from agent.values.verdicts import Cause, Reason, Verdict
from detector.files import written_whole

_SLOT = struct.Struct("<32sH222p")  # the inspection's id, the trigger, and the part's id
_SLOTS = 4096
_CRASHED = Reason(Cause.STOPPED, "the agent ended abruptly, before this part's verdict was logged")


class OpenParts:
    """It is mapped memory, so a note takes no system call, and needs no room on a full disk."""

    def __init__(self, memory: mmap.mmap) -> None:
        self._memory, self._taken = memory, dict[str, int]()
        self._free = list(range(len(memory) - _SLOT.size, -1, -_SLOT.size))

    def left(self) -> list[Verdict]:
        """Give a fault for each part of the run before. Some may have had their verdict."""
        return [
            Verdict(
                part_id.decode(errors="backslashreplace"),
                (_CRASHED,),
                time.monotonic(),
                trigger=trigger or None,
                id=own.decode(),
            )
            for own, trigger, part_id in _SLOT.iter_unpack(self._memory[:])
            if own.isalnum()
        ]

    def clear(self) -> None:
        """Forget the run before."""
        self._memory[:] = bytes(len(self._memory))

    def add(self, opening: Opening) -> None:
        """Note a part, or more about it. With no slot free, the log has long been down."""
        if opening.id not in self._taken and self._free:
            self._taken[opening.id] = self._free.pop()
        if (place := self._taken.get(opening.id)) is not None:
            part_id = opening.part_id.encode(errors="backslashreplace")
            slot = _SLOT.pack(opening.id.encode(), (opening.trigger or 0) % 2**16, part_id)
            self._memory[place : place + _SLOT.size] = slot

    def remove(self, ids: Iterable[str]) -> None:
        """Forget parts whose verdicts are safe."""
        for own in ids:
            if (place := self._taken.pop(own, None)) is not None:
                self._memory[place] = 0
                self._free.append(place)


@contextmanager
def open_parts_in(data_dir: Path) -> Iterator[OpenParts]:
    """Map the file. Only the one agent of a data folder may."""
    path, size = data_dir / "open-parts", _SLOTS * _SLOT.size
    if not path.exists() or path.stat().st_size != size:
        with written_whole(path) as partial:
            partial.write_bytes(bytes(size))
    with path.open("r+b") as file, closing(mmap.mmap(file.fileno(), size)) as memory:
        yield OpenParts(memory)

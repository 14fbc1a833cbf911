"""Image files as a source, one part each."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agent.frames import Address, Frame, Gap
from agent.verdicts import Cause, Reason
from detector.errors import InspectionError
from detector.images.reader import read_pages


class FileSource:
    """Reads files in order, at the pace of the engine."""

    live = False
    connected = True

    def __init__(self, paths: Sequence[Path], root: Path | None = None, prefix: str = "") -> None:
        """Name each part by its file's path, which is taken from `root` if that is given."""
        self._paths, self._root, self._prefix = paths, root, prefix

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        for sequence, path in enumerate(self._paths):
            name = (path.relative_to(self._root) if self._root else path).as_posix()
            for item in frames_in(path, Address(self._prefix + name, None, sequence, str(path))):
                if stop.is_set():
                    return
                yield item


def frames_in(path: Path, address: Address) -> Iterator[Frame | Gap]:
    """Give a file's pages as the frames of one view. One that cannot be read ends it."""
    index = 0
    try:
        for page in read_pages(path):
            own = replace(address, index=index, last=(index := index + 1) == page.count)
            yield Frame.of_page(own, page, time.monotonic())
    except InspectionError as error:
        reason = Reason(Cause.FRAME_UNREADABLE, f"{path.name}: {error}")
        yield Gap(replace(address, index=index), reason)

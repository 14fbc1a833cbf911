"""Image files as a source, one part each."""

import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent.frames import Address, Frame, Gap
from agent.verdicts import Cause, Reason
from detector.errors import InspectionError
from detector.images import read_image


class FileSource:
    """Reads files in order, at the pace of the engine."""

    live = False
    connected = True

    def __init__(self, paths: Sequence[Path], root: Path | None = None) -> None:
        """Name each part by its file's path, which is taken from `root` if that is given."""
        self._paths, self._root = paths, root

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        for sequence, path in enumerate(self._paths):
            if stop.is_set():
                return
            name = path.relative_to(self._root) if self._root else path
            address = Address(name.as_posix(), None, sequence, str(path))
            try:
                yield Frame(address, read_image(path), time.monotonic())
            except InspectionError as error:
                yield Gap(address, Reason(Cause.FRAME_UNREADABLE, f"{path.name}: {error}"))

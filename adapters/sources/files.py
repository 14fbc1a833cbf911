"""Image files as a source."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agent.values.frames import Frame, FrameId, Gap
from agent.values.verdicts import Cause, Reason
from detector.errors import InspectionError
from detector.images.ahead import read_ahead
from detector.images.folders import in_order_of_number, require_images
from detector.images.page import Page
from detector.images.reader import read_pages


class FileSource:
    """Reads files in order, at the pace of the engine."""

    live = False
    connected = True

    def __init__(self, parts: Sequence[tuple[str, Sequence[Path]]]) -> None:
        """Each part has an id, and files whose pages are its frames."""
        self._parts = parts

    def stream(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        files = read_ahead(path for _, paths in self._parts for path in paths)
        for sequence, (part_id, paths) in enumerate(self._parts):
            index = 0
            for number, path in enumerate(paths, start=1):
                first = FrameId(part_id, None, sequence, str(path), index, number == len(paths))
                for item in frames_in(path, first, next(files)):
                    if stop.is_set():
                        return
                    index += 1
                    yield item


def files_of(part: Path) -> list[Path]:
    """List a part's files. A folder holds the frames of one film."""
    return in_order_of_number(require_images(part)) if part.is_dir() else [part]


def frames_in(
    path: Path, first: FrameId, pages: Iterator[Page] | None = None
) -> Iterator[Frame | Gap]:
    """Give a file's pages as frames, from an id on. One that cannot be read ends them."""
    done = 0
    try:
        for page in pages or read_pages(path):
            last = first.last and done + 1 == page.count
            frame_id = replace(first, index=first.index + done, last=last)
            yield Frame.of_page(frame_id, page, time.monotonic())
            done += 1
    except InspectionError as error:
        reason = Reason(Cause.FRAME_UNREADABLE, f"{path.name}: {error}")
        yield Gap(replace(first, index=first.index + done), reason)

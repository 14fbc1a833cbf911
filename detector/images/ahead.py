"""Reading files in order, with several cores at work where they are slow to decode."""

import functools
import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from detector.images.page import Page
from detector.images.reader import read_pages

_READERS = min(os.cpu_count() or 1, 4)
_SLOW_S = 0.003  # under this, handing a file to another thread costs more than it gains
_SLOW_PIXEL_S = 3e-9  # under this, the engine is the slower, and reading ahead only takes memory


def read_ahead(paths: Iterable[Path]) -> Iterator[Iterator[Page]]:
    """Give what `read_pages` would for each file. Only first pages are decoded early."""
    waiting, begun, is_slow = iter(paths), deque[Future[Iterator[Page]]](), False

    def begin(path: Path) -> Iterator[Page]:
        nonlocal is_slow
        began_at, pages = time.thread_time(), read_pages(path)
        first = list(itertools.islice(pages, 1))
        pixels = sum(page.pixels.size for page in first)
        is_slow = time.thread_time() - began_at > max(_SLOW_S, _SLOW_PIXEL_S * pixels)
        return itertools.chain(first, pages)

    with ThreadPoolExecutor(_READERS, "reader") as pool:
        while True:
            room = _READERS - len(begun) if is_slow else 0
            begun.extend(pool.submit(begin, path) for path in itertools.islice(waiting, room))
            if begun:
                yield _later(begun.popleft().result)
            elif path := next(waiting, None):
                yield _later(functools.partial(begin, path))
            else:
                return


def _later(begin: Callable[[], Iterator[Page]]) -> Iterator[Page]:
    """Raise a file's error where its pages are read, and not where the files are listed."""
    yield from begin()

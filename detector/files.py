"""Writing files so that neither a kill, a power loss nor a full disk leaves half of one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from detector.errors import InputError


def check_writable(path: Path) -> None:
    """Fail before long work, and not after it. What a user has is never overwritten."""
    if path.exists():
        raise InputError(f"{path}: exists already; remove it, or choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Give a hidden file to write, which takes the place of `path` once it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (partial := path.with_name(f".{path.name}.partial")).unlink(missing_ok=True)
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

"""Copying a data folder, which may be in use."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from adapters.store.database import copy_log, default_path
from detector.errors import InputError
from detector.files import written_whole

_UNCHANGING = "evidence/**/*.tif", "reports/*"
_CHANGING = "accounts.json", "unwritten-*.json"
_REMOVED = (
    "SELECT path FROM evidence JOIN events USING (inspection_id) WHERE kind = 'evidence_removed'"
)


def copy_data(source: Path, target: Path) -> int:
    """Make or bring up to date a copy of the log and its files. Give the number of new files."""
    if not (log := default_path(source)).is_file():
        raise InputError(f"{log}: no such log")
    if target.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{target}: lies in {source}; choose another disk")
    if default_path(target).exists() and not _continues(log, default_path(target)):
        raise InputError(f"{target}: holds records that {source} lacks; choose a new folder")
    target.mkdir(parents=True, exist_ok=True)
    # Meanwhile the line removes old pictures and adds new ones, so look before and after.
    count = _copy_files(source, target, removed := _removed(log))
    for path in (path for pattern in _CHANGING for path in source.glob(pattern)):
        _copy_file(path, target / path.name)
    copy_log(log, default_path(target))
    return count + _copy_files(source, target, removed)


def _continues(log: Path, copy: Path) -> bool:
    try:
        with closing(sqlite3.connect(copy)) as old, closing(sqlite3.connect(log)) as new:
            head = old.execute("SELECT number, digest FROM chain ORDER BY number DESC").fetchone()
            return not head or bool(
                new.execute("SELECT 1 FROM chain WHERE number = ? AND digest = ?", head).fetchone()
            )
    except sqlite3.Error as error:
        raise InputError(f"{copy} cannot be compared with {log}: {error}") from error


def _removed(log: Path) -> set[str]:
    """A backup also holds pictures that have since made room, and those must not come back."""
    try:
        with closing(sqlite3.connect(log)) as connection:
            return {name for (name,) in connection.execute(_REMOVED)}
    except sqlite3.Error as error:
        raise InputError(f"{log}: cannot be read: {error}") from error


def _copy_files(source: Path, target: Path, removed: set[str]) -> int:
    count = 0
    for path in (path for pattern in _UNCHANGING for path in source.glob(pattern)):
        if (name := path.relative_to(source)).as_posix() in removed:
            continue
        copy = target / name
        try:
            if not (copy.exists() and copy.stat().st_size == path.stat().st_size):
                _copy_file(path, copy)
                count += 1
        except FileNotFoundError:
            if path.exists():  # or else it has just made room, and the log says so
                raise
    return count


def _copy_file(path: Path, copy: Path) -> None:
    with written_whole(copy) as partial:
        shutil.copy(path, partial)

"""Looking up, exporting and verifying a cell's log."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from adapters.reports.sheet import write_sheet
from adapters.reports.verdicts import file_name
from adapters.store import queries
from adapters.store.audit import Audit
from adapters.store.database import describe, read_log
from adapters.store.evidence_store import pixels_of, read_evidence
from adapters.store.queries import Search, dossier
from adapters.store.rows import Row
from adapters.store.schema import verdicts
from adapters.store.training_set import training_files
from detector.errors import InputError
from detector.files import check_writable, written_whole


@contextmanager
def open_records(data_dir: Path) -> Iterator[Records]:
    """Read one snapshot of a log."""
    try:
        with read_log(data_dir) as engine, engine.connect() as connection:
            yield Records(connection, data_dir)
    except SQLAlchemyError as error:
        raise InputError(f"{data_dir}: the log cannot be read: {describe(error)}") from error


class Records:
    """It only reads the log."""

    def __init__(self, connection: Connection, data_dir: Path) -> None:
        self._connection, self._data_dir = connection, data_dir

    def inspections_of(self, serial: str) -> list[Row]:
        """Give all that is known of a part."""
        found = [dossier(self._connection, row) for row in Search(serial).rows(self._connection)]
        if not found:
            raise InputError(f"{self._data_dir}: has no part {serial!r}")
        return found

    def since_check(self, *, failed: bool) -> tuple[Row | None, Row | None, Iterator[Row]]:
        """Give the last good check, any failed one, and the parts since or between them."""
        failure = queries.last_failed_check(self._connection)
        if failed and not failure:
            raise InputError(f"{self._data_dir}: no check has failed")
        check = queries.last_good_check(self._connection, end := failure if failed else None)
        first, last = (one["row"] if one else None for one in (check, end))
        return check, failure, Search(after_row=first, before_row=last).rows(self._connection)

    def write_csv(self, search: Search, path: Path) -> int:
        """Export verdicts, and count them."""
        check_writable(path)
        columns = *verdicts.c.keys(), *queries.REVIEW_COLUMNS
        with written_whole(path) as partial:
            return write_sheet(partial, columns, search.reviewed_rows(self._connection))

    def write_diconde(self, search: Search, folder: Path) -> tuple[int, int]:
        """Export the evidence, unless it was altered. Count it, and the verdicts that have none."""
        from adapters.reports.diconde import write_diconde

        folder.mkdir(parents=True, exist_ok=True)
        written = bare = 0
        for found in (dossier(self._connection, row) for row in search.rows(self._connection)):
            kept = queries.kept_pictures(found)
            written, bare = written + len(kept), bare + (not kept)
            for number, row in enumerate(kept, start=1):
                content = read_evidence(self._data_dir, row)
                path = folder / f"{file_name(found['part_id'], found['id'])}-{number}.dcm"
                if not path.exists():
                    with written_whole(path) as partial:
                        write_diconde(partial, found, number, pixels_of(content))
        return written, bare

    def write_training(self, search: Search, folder: Path) -> int:
        """Export the pictures that people have marked, and count them."""
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty; choose a new folder")
        count = 0
        for name, content in training_files(self._connection, self._data_dir, search):
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            count += path.suffix == ".tif"
        return count

    def verify(self, noted_head: str | None) -> dict[str, Any]:
        """Check the log and the evidence against the chain."""
        audit = Audit(self._connection, self._data_dir)
        problems = list(audit.problems(noted_head))
        counts = {"links": audit.links, "files": audit.files, "head": audit.head}
        return {"ok": not problems, **counts, "problems": problems}

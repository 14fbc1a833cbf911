"""A cell's log, as `records` prints and exports it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from adapters.reports.sheet import write_sheet
from adapters.store.audit import Audit
from adapters.store.database import describe, read_log
from adapters.store.evidence_store import pixels_of, read_evidence
from adapters.store.queries import (
    REVIEW_COLUMNS,
    Search,
    dossier,
    kept_pictures,
    last_failed_check,
    last_good_check,
)
from adapters.store.rows import Row
from adapters.store.schema import verdicts
from adapters.store.training_set import training_files
from detector.errors import InputError
from detector.files import check_writable, written_whole
from flawgate.cli.printing import file_name, printable


@contextmanager
def open_records(data_dir: Path) -> Iterator[Records]:
    """Read one snapshot of a log."""
    try:
        with read_log(data_dir) as engine, engine.connect() as connection:
            yield Records(connection, data_dir)
    except SQLAlchemyError as error:
        raise InputError(f"{data_dir}: the log cannot be read: {describe(error)}") from error


class Records:
    """It only reads."""

    def __init__(self, connection: Connection, data_dir: Path) -> None:
        self._connection, self._data_dir = connection, data_dir

    def show(self, serial: str, *, as_json: bool) -> None:
        """Print all that is known of a part."""
        found = [dossier(self._connection, row) for row in Search(serial).rows(self._connection)]
        if not found:
            raise InputError(f"{self._data_dir}: has no part {serial!r}")
        lines = (printable(line) for one in found for line in self._details(one))
        print(_json({"part_id": serial, "inspections": found}) if as_json else "\n".join(lines))

    def list_since_check(self, *, failed: bool, as_json: bool) -> None:
        """Print the parts since the last good check, or those that a failed one puts in doubt."""
        failure = last_failed_check(self._connection)
        if failed and not failure:
            raise InputError(f"{self._data_dir}: no check has failed")
        end = failure if failed else None
        check = last_good_check(self._connection, end)
        first, last = (one["row"] if one else None for one in (check, end))
        rows = Search(after_row=first, before_row=last).rows(self._connection)
        if as_json:
            print(_json({"check": check, "failed_check": failure, "parts": list(rows)}))
            return
        if failure:
            more = (
                "These parts came before it." if failed else "Add --failed for the parts in doubt."
            )
            print(f"A check failed at {_local(failure['decided_at'])}. {more}")
        if check:
            print(
                printable(
                    f"{check['part_id']} was rejected at {_local(check['decided_at'])}. Since:"
                )
            )
        else:
            print("No known-bad part of an approval has been rejected, so these are all the parts:")
        for row in rows:
            print(printable(_line(row)))

    def write_csv(self, search: Search, path: Path) -> None:
        """Export verdicts."""
        check_writable(path)
        columns = *verdicts.c.keys(), *REVIEW_COLUMNS
        with written_whole(path) as partial:
            count = write_sheet(partial, columns, search.reviewed_rows(self._connection))
        print(f"Wrote {count} verdicts to {path}.")

    def write_diconde(self, search: Search, folder: Path) -> None:
        """Export the evidence that is still there, and refuse any that is not as it was kept."""
        from adapters.reports.diconde import write_diconde

        folder.mkdir(parents=True, exist_ok=True)
        written = bare = 0
        for found in (dossier(self._connection, row) for row in search.rows(self._connection)):
            kept = kept_pictures(found)
            written, bare = written + len(kept), bare + (not kept)
            for number, row in enumerate(kept, start=1):
                content = read_evidence(self._data_dir, row)
                path = folder / f"{file_name(found['part_id'], found['id'])}-{number}.dcm"
                if not path.exists():
                    with written_whole(path) as partial:
                        write_diconde(partial, found, number, pixels_of(content))
        print(f"{folder} has {written} pictures. {bare} verdicts have no evidence.")

    def write_training(self, search: Search, folder: Path) -> None:
        """Export what people have marked."""
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty; choose a new folder")
        count = 0
        for name, content in training_files(self._connection, self._data_dir, search):
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            count += path.suffix == ".tif"
        print(f"Wrote {count} marked pictures to {folder}.")

    def verify(self, noted_head: str | None, *, as_json: bool) -> bool:
        """Print each problem, and say whether there was none."""
        audit = Audit(self._connection, self._data_dir)
        problems = list(audit.problems(noted_head))
        told = {"ok": not problems, "links": audit.links, "files": audit.files, "head": audit.head}
        last = f"{len(problems)} problems in {audit.links} links and {audit.files} files."
        lines = *problems, last, *[f"Keep this head elsewhere: {audit.head}"] * (not problems)
        print(_json(told | {"problems": problems}) if as_json else "\n".join(map(printable, lines)))
        return not problems

    def _details(self, found: Row) -> Iterator[str]:
        yield _line(found)
        yield "  cell {cell}, {mode} mode, fingerprint {fingerprint:.12}".format_map(found)
        yield from (f"  {row['outcome']}: {row['message']}" for row in found["reasons"][1:])
        for row in found["indications"]:
            per_px, unit = (row["pixel_mm"], "mm") if row["pixel_mm"] else (1, "px")
            size = f", {row['length_px'] * per_px:.3g} {unit} long" if row["length_px"] else ""
            yield "  no. {number}: {class} in {view}, score {score:.2f}".format_map(row) + size
        for row in found["events"]:
            yield f"  {row['kind']} at {_local(row['at'])}  {row['detail'] or ''}".rstrip()
        for row in found["decisions"]:
            said = "{author} decided {disposition}".format_map(row)
            yield f"  {said} at {_local(row['at'])}  {row['comment']}".rstrip()
        yield from (f"  {self._data_dir / row['path']}" for row in kept_pictures(found))


def _line(row: Row) -> str:
    part, reason = row["part_id"] or "(unknown part)", row["reason"] or ""
    return f"{_local(row['decided_at'])}  {row['verdict']:6}  {part}  {reason}".rstrip()


def _local(at: datetime) -> str:
    return at.astimezone().isoformat(" ", "seconds")


def _json(value: Any) -> str:
    return json.dumps(value, default=datetime.isoformat)

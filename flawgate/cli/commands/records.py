"""`flawgate records`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from detector.errors import InputError
from flawgate.cli import options

records = Typer(
    help="Look up, export, verify and back up a cell's log.\n\nExample: flawgate records show A17",
    no_args_is_help=True,
)

_DATA = Path("data")
_FORMATS = [
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%dT%H:%M:%S",
    "%Y-%m-%dT%H:%M:%S%z",
]
_Time = Annotated[
    datetime | None,
    Option(formats=_FORMATS, metavar="TIME", help="Such as 2027-01-02T06:00, local."),
]


@records.command()
def show(
    serial: Annotated[str, Argument(help="The part's id.")],
    data_dir: options.DataDir = _DATA,
    as_json: options.Json = False,
) -> None:
    """Print every inspection of one part, with its indications and evidence.

    Example: flawgate records show A17 --data-dir my-cell/data
    """
    from flawgate.app.records import open_records
    from flawgate.cli import printing, records_text

    with open_records(data_dir) as records:
        found = records.inspections_of(serial)
    lines = (line for one in found for line in records_text.details(one, data_dir))
    printing.show({"part_id": serial, "inspections": found}, lines, as_json)


@records.command()
def since_check(
    failed: Annotated[
        bool, Option("--failed", help="List those that the latest failed check puts in doubt.")
    ] = False,
    data_dir: options.DataDir = _DATA,
    as_json: options.Json = False,
) -> None:
    """List the parts since the known-bad part was last rejected.

    Example: flawgate records since-check --data-dir my-cell/data
    """
    from flawgate.app.records import open_records
    from flawgate.cli import printing, records_text

    with open_records(data_dir) as records:
        check, failure, parts = records.since_check(failed=failed)
        told = {"check": check, "failed_check": failure, "parts": list(parts)} if as_json else None
        printing.show(told, records_text.since_check(check, failure, parts, failed=failed), as_json)


@records.command()
def export(
    csv: Annotated[Path | None, Option(help="Write the verdicts to this new file.")] = None,
    diconde: Annotated[Path | None, Option(help="Write the evidence into this folder.")] = None,
    training: Annotated[
        Path | None, Option(help="Write what reviewers marked into this new folder, as COCO.")
    ] = None,
    part: Annotated[str | None, Option(help="Only this part.")] = None,
    since: _Time = None,
    until: _Time = None,
    data_dir: options.DataDir = _DATA,
) -> None:
    """Export verdicts as CSV, their pictures as DICONDE, or reviewed ones as a training set.

    Example: flawgate records export --csv january.csv --since 2027-01-01 --data-dir my-cell/data
    """
    from adapters.store.queries import Search
    from flawgate.app.records import open_records

    if not (csv or diconde or training):
        raise InputError("give --csv, --diconde or --training")
    search = Search(part, since and since.astimezone(), until and until.astimezone())
    with open_records(data_dir) as records:
        if csv:
            print(f"Wrote {records.write_csv(search, csv)} verdicts to {csv}.")
        if diconde:
            written, bare = records.write_diconde(search, diconde)
            print(f"{diconde} has {written} pictures. {bare} verdicts have no evidence.")
        if training:
            count = records.write_training(search, training)
            print(f"Wrote {count} marked pictures to {training}.")


@records.command()
def verify(
    data_dir: options.DataDir = _DATA,
    head: Annotated[
        str | None, Option(help="A digest that an earlier run printed, which must still be there.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check the log and the evidence against the hash chain. Exits with 1 if they differ.

    Example: flawgate records verify --data-dir my-cell/data
    """
    from flawgate.app.records import open_records
    from flawgate.cli import printing

    if head is not None and len(head) < 16:
        raise InputError("--head: give at least 16 of the digest's characters")
    with open_records(data_dir) as records:
        told = records.verify(head)
    last = f"{len(told['problems'])} problems in {told['links']} links and {told['files']} files."
    keep = [f"Keep this head elsewhere: {told['head']}"] * told["ok"]
    printing.show(told, [*told["problems"], last, *keep], as_json)
    raise Exit(not told["ok"])


@records.command()
def backup(
    folder: Annotated[Path, Argument(help="A new folder, or an earlier backup of this cell.")],
    data_dir: options.DataDir = _DATA,
) -> None:
    """Copy the log, its evidence and reports, and the accounts. The line may run meanwhile.

    Example: flawgate records backup backups/cell-7 --data-dir my-cell/data
    """
    from adapters.store.backup import copy_data

    print(f"{folder} has the log, and {copy_data(data_dir, folder)} new files.")


@records.command()
def restore(
    folder: Annotated[Path, Argument(help="A backup.")], data_dir: options.DataDir = _DATA
) -> None:
    """Put a backup into a data folder that has no log, and verify it.

    Example: flawgate records restore backups/cell-7 --data-dir my-cell/data
    """
    from adapters.store.backup import copy_data
    from adapters.store.database import default_path, sole_use_of

    if any(data_dir.glob(f"{default_path(data_dir).name}*")):
        raise InputError(f"{data_dir}: has a log; move that folder aside first")
    with sole_use_of(data_dir):
        copy_data(folder, data_dir)
    verify(data_dir)

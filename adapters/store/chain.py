"""The hash chain: each link seals one entry's rows, and the link before it."""

import hashlib
import json
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Select, Table, bindparam, select

from adapters.store.rows import Row, Rows
from adapters.store.schema import DETAILS, ENTRIES, chain, metadata

_BATCH = 500
_HEAD = select(chain.c.number, chain.c.digest).order_by(chain.c.number.desc()).limit(1)
_SEALED = select(chain.c.entry_id).where(chain.c.entry_id.in_(bindparam("ids", expanding=True)))
_PLAIN: dict[type, Callable[[Any], Any]] = {
    int: operator.index,
    float: lambda value: float(value) + 0.0,  # SQLite keeps no negative zero
    datetime: lambda value: value.astimezone(UTC).isoformat(timespec="microseconds"),
}
_AS_STORED = {
    table.name: {c.name: _PLAIN.get(c.type.python_type, c.type.python_type) for c in table.c}
    for table in metadata.sorted_tables
}


def digest_of(previous: str, entry: Rows) -> str:
    """Hash an entry. Empty values are left out, so a column that is added changes no digest."""
    plain = {
        table: [
            {key: _AS_STORED[table][key](v) for key, v in row.items() if v is not None and v == v}
            for row in rows
        ]
        for table, rows in entry.items()
    }
    text = json.dumps(plain, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256((previous + text).encode()).hexdigest()


def entries_in(rows: Rows) -> dict[tuple[str, str], Rows]:
    """Group rows by their entry's table and id, in an order that the foreign keys allow."""
    entries = dict[tuple[str, str], Rows]()
    for table in ENTRIES:
        for row in rows.get(table.name, ()):
            entries.setdefault((table.name, row["id"]), {table.name: [row]})  # as the insert does
    for table in DETAILS:
        for row in sorted(rows.get(table.name, ()), key=lambda row: row["number"]):
            if entry := entries.get(("inspections", row["inspection_id"])):
                entry.setdefault(table.name, []).append(row)
    return entries


def links_for(connection: Connection, rows: Rows) -> list[Row]:
    """Make the next links, for those of the entries that have none."""
    entries, links = entries_in(rows), []
    sealed = set(connection.scalars(_SEALED, {"ids": [entry_id for _, entry_id in entries]}))
    number, digest = head(connection)
    for (kind, entry_id), entry in entries.items():
        if entry_id not in sealed:
            number, digest = number + 1, digest_of(digest, entry)
            links.append({"digest": digest, "number": number, "kind": kind, "entry_id": entry_id})
    return links


def head(connection: Connection) -> tuple[int, str]:
    """Give the last link's number and digest."""
    number, digest = connection.execute(_HEAD).first() or (0, "")
    return number, digest


def batches_after(connection: Connection, number: int) -> Iterator[Rows]:
    """Read on from a link, with the rows that the links seal."""
    later = select(chain).order_by(chain.c.number).limit(_BATCH)
    while links := _rows(connection, later.where(chain.c.number > number)):
        ids = defaultdict[str, list[str]](list)
        for link in links:
            ids[link["kind"]].append(link["entry_id"])
        yield rows_by_id(connection, ids) | {"chain": links}
        number = links[-1]["number"]


def rows_by_id(connection: Connection, ids: dict[str, list[str]]) -> Rows:
    """Read whole entries, given their ids by table."""

    def among(table: Table, key: str, wanted: Sequence[str] | None) -> list[Row]:
        return _rows(connection, select(table).where(table.c[key].in_(wanted))) if wanted else []

    rows = {table.name: among(table, "id", ids.get(table.name)) for table in ENTRIES}
    return rows | {t.name: among(t, "inspection_id", ids.get("inspections")) for t in DETAILS}


def _rows(connection: Connection, query: Select[Any]) -> list[Row]:
    keys = (result := connection.execute(query)).keys()
    return [dict(zip(keys, row, strict=True)) for row in result]

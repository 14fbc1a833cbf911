"""Asking the log about parts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, select

from adapters.store import schema
from adapters.store.approval_store import CHECK_FAILED, checks
from adapters.store.rows import Row
from adapters.store.schema import approvals, inspections, verdicts
from agent.values.events import EventKind
from agent.values.verdicts import Outcome

REVIEW_COLUMNS = "disposition", "author"

_JSON = "outline", "zones", "indications", "region", "marks"
_ROW, _NO_END = schema.row_order(inspections), 2**63 - 1


@dataclass(frozen=True)
class Search:
    """Each condition that is given must hold."""

    part_id: str | None = None
    """A weld's id finds its sections too."""
    since: datetime | None = None
    until: datetime | None = None
    after_row: int | None = None
    before_row: int | None = None
    """These two bound it by the log's own order, which no stepped clock upsets."""

    def query(self) -> Select[Any]:
        """Select from the view `verdicts`, in no order."""
        query, own = select(verdicts), verdicts.c
        if (part := self.part_id) is not None:
            sections = select(inspections.c.id).where(
                inspections.c.part_id.between(f"{part}#0", f"{part}#:"),
                inspections.c.section_end.is_not(None),
            )
            whole = select(inspections.c.id).where(inspections.c.part_id == part)
            query = query.where(own.id.in_(whole.union_all(sections)))
        if self.since:
            query = query.where(own.decided_at >= self.since)
        if self.until:
            query = query.where(own.decided_at < self.until)
        if self.after_row or self.before_row:
            bounds = (self.after_row or 0) + 1, (self.before_row or _NO_END) - 1
            query = query.where(own.id.in_(select(inspections.c.id).where(_ROW.between(*bounds))))
        return query

    def rows(self, connection: Connection) -> Iterator[Row]:
        """Give the verdicts, oldest first."""
        return _in_order(connection, self.query())

    def reviewed_rows(self, connection: Connection) -> Iterator[Row]:
        """Give them with the latest decision that a person has made on each."""
        own, order = schema.decisions.c, schema.row_order(schema.decisions).desc()
        latest = select().where(own.inspection_id == verdicts.c.id).order_by(order).limit(1)
        words = (latest.add_columns(own[name]).label(name) for name in REVIEW_COLUMNS)
        return _in_order(connection, self.query().add_columns(*words))


def dossier(connection: Connection, verdict: Row) -> Row:
    """Add all that the log holds on one row of `verdicts`."""
    found = dict(verdict)
    for table in (*schema.DETAILS, schema.events, schema.evidence, schema.decisions):
        own = select(*(c for c in table.c if c.name != "inspection_id"))
        order = table.c.number if "number" in table.c else schema.row_order(table)
        rows = connection.execute(own.where(table.c.inspection_id == verdict["id"]).order_by(order))
        found[table.name] = [
            {key: json.loads(v) if v and key in _JSON else v for key, v in row.items()}
            for row in rows.mappings()
        ]
    return found


def kept_pictures(found: Row) -> list[Row]:
    """Give the evidence of a dossier that has not made room for newer."""
    removed = any(event["kind"] == EventKind.EVIDENCE_REMOVED for event in found["events"])
    return [] if removed else found["evidence"]


def last_good_check(connection: Connection, failure: Row | None) -> Row | None:
    """Find the latest rejection of an approval's known-bad part, or the last before a failure.

    A check vouches only for its own set-up, so that one is of the set-up that failed.
    """
    masters = select(approvals.c.known_bad).where(
        approvals.c.fingerprint == inspections.c.fingerprint
    )
    own = inspections.c
    rejections = checks().where(own.part_id.in_(masters), own.decision == Outcome.REJECT)
    if failure:
        rejections = rejections.where(
            own.fingerprint == failure["fingerprint"], failure["row"] > _ROW
        )
    return _first(connection, rejections)


def last_failed_check(connection: Connection) -> Row | None:
    """Find the latest time that such a part was not rejected."""
    masters = inspections.c.part_id.in_(select(approvals.c.known_bad))
    return _first(connection, checks().where(masters, CHECK_FAILED))


def _in_order(connection: Connection, query: Select[Any]) -> Iterator[Row]:
    return map(dict, connection.execute(query.order_by(verdicts.c.decided_at)).mappings())


def _first(connection: Connection, query: Select[Any]) -> Row | None:
    row = connection.execute(query.limit(1)).mappings().first()
    return dict(row) if row else None

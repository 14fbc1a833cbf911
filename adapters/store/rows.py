"""Verdicts and events as rows of the schema."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from agent.fingerprint import Fingerprint
from agent.verdicts import Entry, Event, Mode, Verdict

Row = dict[str, Any]
Rows = dict[str, list[Row]]
"""Rows by the name of their table."""


def rows_of(entries: Sequence[Entry], cell: str, mode: Mode, fingerprint: Fingerprint) -> Rows:
    """Flatten entries, which were made under one set-up."""
    digest = fingerprint.digest
    rows: Rows = defaultdict(list, fingerprints=[{"id": digest, "setup": fingerprint.json}])
    for entry in entries:
        if isinstance(entry, Event):
            rows["events"].append(_event(entry))
            continue
        setup = {"cell": cell, "mode": mode, "fingerprint": digest}
        rows["inspections"].append(_inspection(entry) | setup)
        for table, details in _DETAILS.items():
            for number, row in enumerate(details(entry), start=1):
                rows[table].append(row | {"inspection_id": entry.id, "number": number})
    return {table: [_storable(row) for row in some] for table, some in rows.items()}


def _storable(row: Row) -> Row:
    """Escape the two things that a database refuses in text, since one bad row blocks them all."""
    return {
        key: value.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
        if isinstance(value, str)
        else value
        for key, value in row.items()
    }


def _event(event: Event) -> Row:
    return {
        "id": event.id,
        "at": event.at,
        "inspection_id": event.verdict_id,
        "kind": event.kind,
        "detail": event.detail,
    }


def _inspection(verdict: Verdict) -> Row:
    return {
        "id": verdict.id,
        "decided_at": verdict.decided_at,
        "part_id": verdict.part_id,
        "decision": verdict.outcome,
        "plc_trigger": verdict.trigger,
        "latency_ms": verdict.latency_ms,
    }


def _frames(verdict: Verdict) -> Iterator[Row]:
    for frame in verdict.frames:
        height, width = frame.shape or (None, None)
        yield {
            "view": frame.view,
            "page": frame.index,
            "sequence": frame.sequence,
            "origin": frame.origin,
            "stamp": frame.stamp,
            "width": width,
            "height": height,
            "queue_ms": frame.queue_ms,
            "inference_ms": frame.inference_ms,
        }


def _indications(verdict: Verdict) -> Iterator[Row]:
    for view in verdict.frames:
        for name, score, (x1, y1, x2, y2), outline in view.indications:
            box = {"x1": x1, "y1": y1, "x2": x2, "y2": y2}
            shape = {**outline.measures(), "outline": json.dumps(outline.corners())}
            yield (
                {"view": view.view, "page": view.index, "class": name, "score": score} | box | shape
            )


def _reasons(verdict: Verdict) -> Iterator[Row]:
    for reason in verdict.reasons:
        yield {
            "outcome": reason.outcome,
            "cause": reason.cause.name.lower(),
            "message": reason.message,
            "rule": reason.rule,
            "measured": reason.measured,
            "allowed": reason.limit,
        }


_DETAILS = {"frames": _frames, "indications": _indications, "reasons": _reasons}

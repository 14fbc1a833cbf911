"""Verdicts and events as rows of the schema."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from agent.values.events import Approval, Decision, Entry, Event, Evidence
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import Mode, Verdict

Row = dict[str, Any]
Rows = dict[str, list[Row]]
"""Rows by the name of their table."""


def rows_of(entries: Sequence[Entry], cell: str, mode: Mode, fingerprint: Fingerprint) -> Rows:
    """Flatten entries. A verdict that no recipe had a say in gets the `fingerprint` given."""
    rows: Rows = defaultdict(list)
    used = dict[Fingerprint, None]()
    for entry in entries:
        match entry:
            case Event():
                rows["events"].append(_event(entry))
            case Evidence():
                rows["evidence"].append(vars(entry))
            case Decision():
                rows["decisions"].append(vars(entry))
            case Approval():
                used[entry.fingerprint] = None
                setup = {"cell": cell, "fingerprint": entry.fingerprint.digest}
                rows["approvals"].append(vars(entry) | setup)
            case Verdict():
                used[own := entry.fingerprint or fingerprint] = None
                setup = {"cell": cell, "mode": mode, "fingerprint": own.digest}
                rows["inspections"].append(_inspection(entry) | setup)
                for table, details in _DETAILS.items():
                    for number, row in enumerate(details(entry), start=1):
                        rows[table].append({"inspection_id": entry.id, "number": number} | row)
    if used:
        rows["fingerprints"] = [{"id": one.digest, "setup": one.json} for one in used]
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
        "part_id": verdict.label,
        "decision": verdict.outcome,
        "plc_trigger": verdict.trigger,
        "latency_ms": verdict.latency_ms,
        "section_start": verdict.section and verdict.section.start,
        "section_end": verdict.section and verdict.section.end,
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
    for number, name, score, xyxy, outline, scene, zones in verdict.indications:
        yield {
            "number": number,
            "view": scene.view,
            "page": scene.page,
            "class": name,
            "score": score,
            **dict(zip(("x1", "y1", "x2", "y2"), xyxy, strict=True)),
            **outline.measures(),
            "outline": json.dumps(outline.corners()),
            "position_px": scene.position_px(xyxy),
            **dict(zip(("part_x", "part_y"), scene.place_on_part(xyxy), strict=True)),
            "pixel_mm": scene.pixel_mm,
            "zones": json.dumps(zones, ensure_ascii=False),
        }


def _reasons(verdict: Verdict) -> Iterator[Row]:
    for reason in verdict.reasons:
        breach = reason.breach
        yield {
            "outcome": reason.outcome,
            "cause": reason.cause.name.lower(),
            "message": reason.message,
            "rule": breach and breach.rule,
            "clause": breach and breach.clause,
            "measured": breach and breach.measured,
            "allowed": breach and breach.limit,
            "unit": breach and breach.unit,
            "indications": breach and json.dumps(breach.indications),
            "region": breach and breach.region and json.dumps(breach.region),
        }


_DETAILS = {"frames": _frames, "indications": _indications, "reasons": _reasons}

"""The log's rows, as `records` prints them."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from adapters.store.queries import kept_pictures
from adapters.store.rows import Row


def details(found: Row, data_dir: Path) -> Iterator[str]:
    """Describe one inspection."""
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
    yield from (f"  {data_dir / row['path']}" for row in kept_pictures(found))


def since_check(
    check: Row | None, failure: Row | None, parts: Iterable[Row], *, failed: bool
) -> Iterator[str]:
    """List some parts under the checks that enclose them."""
    if failure:
        more = "These parts came before it." if failed else "Add --failed for the parts in doubt."
        yield f"A check failed at {_local(failure['decided_at'])}. {more}"
    if check:
        yield f"{check['part_id']} was rejected at {_local(check['decided_at'])}. Since:"
    else:
        yield "No known-bad part of an approval has been rejected, so these are all the parts:"
    yield from map(_line, parts)


def _line(row: Row) -> str:
    part, reason = row["part_id"] or "(unknown part)", row["reason"] or ""
    return f"{_local(row['decided_at'])}  {row['verdict']:6}  {part}  {reason}".rstrip()


def _local(at: datetime) -> str:
    return at.astimezone().isoformat(" ", "seconds")

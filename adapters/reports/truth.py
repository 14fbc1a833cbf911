"""The two tables that a qualification can start from."""

from pathlib import Path

import numpy as np

from adapters.reports.table import Table
from agent.validation.pod import Pod
from agent.validation.trials import Truth
from detector.choices import SizeAxis

_PART = "part", "part_id", "serial", "file", "image"
_DISPOSITION = "disposition", "truth"  # not "verdict", which is our own word in an export
_SIZES = {"size_mm": "mm", "size_px": "px", "size": ""}
_IS_BAD = {"accept": False, "reject": True, "good": False, "bad": True, "ok": False, "nok": True}
_IS_BAD |= dict.fromkeys(("accepted", "pass", "passed", "sound"), False)
_IS_BAD |= dict.fromkeys(("rejected", "fail", "failed", "flawed", "scrap"), True)
_IS_HIT = {"1": True, "0": False, "hit": True, "miss": False, "yes": True, "no": False}
_IS_HIT |= {"true": True, "false": False}
_IS_HIT |= {f"{n}{mark}{'0' * z}": bool(n) for n in (0, 1) for mark in ".," for z in (1, 2, 3)}


def read_truth(path: Path) -> dict[str, Truth]:
    """Read the true disposition of each part, by its id."""
    table = Table(path, [_PART, _DISPOSITION], [["specimen"], *([name] for name in _SIZES)])
    column = next((name for name in _SIZES if name in table.columns), "size")
    truths, bad_specimens = dict[str, Truth](), dict[str, bool]()
    for row in table.rows:
        if not (part := row.text("part")):
            raise row.error("names no part")
        is_sized = row.text(column).strip("0.,-")
        bad, size = row.word("disposition", _IS_BAD), row.size(column) if is_sized else None
        truth = Truth(bad, row.text("specimen") or None, size, _SIZES[column])
        if truths.setdefault(part, truth) != truth:
            raise row.error(f"an earlier line says otherwise of {part!r}")
        if truth.specimen and bad_specimens.setdefault(truth.specimen, bad) != bad:
            raise row.error(f"an earlier line says otherwise of the specimen {truth.specimen!r}")
    return truths


def read_hit_miss(path: Path, size: str, hit: str, axis: SizeAxis) -> Pod:
    """Read one flaw a line, from the columns so named."""
    rows = Table(path, [[size], [hit]]).rows
    flaws = [(row.size(size), row.word(hit, _IS_HIT)) for row in rows]
    sizes, hits = zip(*flaws, strict=True)
    return Pod(np.array(sizes), np.array(hits), axis)

"""Verdicts as text and as JSON."""

import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.progress import Progress

from agent.values.verdicts import Listed, Outcome, Verdict


def as_line(verdict: Verdict) -> str:
    """Describe a verdict on one line."""
    reasons = "; ".join(reason.message for reason in verdict.reasons)
    line = f"{verdict.outcome:<6}  {verdict.label or '(unknown part)'}  {reasons}".rstrip()
    return printable(line)


def printable(line: str) -> str:
    """Escape whatever in a user's text could act on the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def file_name(label: str | None, verdict_id: str) -> str:
    """Name a file after an inspection. A part's id may hold anything, and come again."""
    plain = re.sub(r"[^\w.-]|^[.-]", "_", label or "")[:50]
    return f"{plain}-{verdict_id[24:]}"


def as_json(verdict: Verdict) -> dict[str, Any]:
    """Give a verdict's word, reasons and indications."""
    section = {"section": vars(verdict.section)} if verdict.section else {}
    return section | {
        "verdict": verdict.outcome,
        "reasons": [reason.message for reason in verdict.reasons],
        "breaches": [{"verdict": r.outcome} | vars(r.breach) for r in verdict.reasons if r.breach],
        "indications": list(map(_indication, verdict.indications)),
    }


def _indication(listed: Listed) -> dict[str, Any]:
    number, name, score, xyxy, outline, scene, zones = listed
    box = [round(side, 1) for side in xyxy]
    found = {"number": number, "class": name, "score": round(score, 4), "box": box}
    measures = outline.measures()
    if (position_px := scene.position_px(xyxy)) is not None:
        measures["position_px"] = round(position_px, 1)
    if pixel_mm := scene.pixel_mm:
        lengths = {key: value for key, value in measures.items() if key.endswith("_px")}
        measures |= {f"{key[:-2]}mm": round(px * pixel_mm, 3) for key, px in lengths.items()}
        measures["area_mm2"] = round(outline.area_px2 * pixel_mm**2, 4)
    return found | measures | {"page": scene.page, "zones": zones, "outline": outline.corners()}


def as_tally(outcomes: Counter[Outcome]) -> str:
    """Count the verdicts in a sentence."""
    counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in Outcome)
    return f"{outcomes.total()} {'part' if outcomes.total() == 1 else 'parts'}: {counts}"


def as_table(title: str, rows: Sequence[tuple[str, Mapping[str, object]]]) -> str:
    """Lay out named rows under the keys of the first."""
    lines = [[title, *rows[0][1]], *([f"  {name}", *map(str, row.values())] for name, row in rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others, strict=True)])
        for name, *cells in lines
    )


def progress_bar(*, beside_output: bool = False) -> Progress:
    """Make a bar on standard error. Lines that a command prints to the terminal need none."""
    hidden = not sys.stderr.isatty() or (beside_output and sys.stdout.isatty())
    return Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, disable=hidden
    )

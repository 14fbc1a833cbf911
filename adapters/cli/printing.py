"""Verdicts as text and as JSON."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.progress import Progress

from agent.verdicts import Outcome, Verdict
from detector.indications import Indication


def as_line(verdict: Verdict) -> str:
    """Describe a verdict on one line. Nothing in a part's id can act on the terminal."""
    reasons = "; ".join(reason.message for reason in verdict.reasons)
    line = f"{verdict.outcome:<6}  {verdict.part_id or '(unknown part)'}  {reasons}".rstrip()
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def as_json(verdict: Verdict, pixel_mm: float | None = None) -> dict[str, Any]:
    """Give a verdict's word, reasons and indications."""
    return {
        "verdict": verdict.outcome,
        "reasons": [reason.message for reason in verdict.reasons],
        "indications": [
            _indication(one, pixel_mm) | {"page": frame.index}
            for frame in verdict.frames
            for one in frame.indications
        ],
    }


def _indication(indication: Indication, pixel_mm: float | None) -> dict[str, Any]:
    name, score, xyxy, outline = indication
    found = {"class": name, "score": round(score, 4), "box": [round(side, 1) for side in xyxy]}
    measures = outline.measures()
    if pixel_mm:
        measures["length_mm"] = round(outline.length_px * pixel_mm, 3)
        measures["width_mm"] = round(outline.width_px * pixel_mm, 3)
        measures["area_mm2"] = round(outline.area_px2 * pixel_mm**2, 4)
    return found | measures | {"outline": outline.corners()}


def as_tally(outcomes: Counter[Outcome]) -> str:
    """Count the verdicts in a sentence."""
    counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in Outcome)
    return f"{outcomes.total()} {'part' if outcomes.total() == 1 else 'parts'}: {counts}"


def as_table(title: str, rows: Sequence[tuple[str, Mapping[str, object]]]) -> str:
    """Lay out named rows under the keys of the first."""
    lines = [[title, *rows[0][1]], *([f"  {name}", *map(str, row.values())] for name, row in rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in lines
    )


def progress_bar(*, beside_output: bool = False) -> Progress:
    """Make a bar on standard error. Lines that a command prints to the terminal need none."""
    hidden = not sys.stderr.isatty() or (beside_output and sys.stdout.isatty())
    return Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, disable=hidden
    )

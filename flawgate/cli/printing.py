"""Verdicts, tables and progress for the terminal."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from agent.values.verdicts import Outcome, Verdict

_HARMLESS = "\xa0\u202f\u200c\u200d"  # no-break spaces, and the joiners that some scripts need


def as_line(verdict: Verdict) -> str:
    """Describe a verdict on one line."""
    reasons = "; ".join(reason.message for reason in verdict.reasons)
    line = f"{verdict.outcome:<6}  {verdict.label or '(unknown part)'}  {reasons}".rstrip()
    return printable(line)


def printable(line: str) -> str:
    """Escape whatever in a user's text could act on the terminal."""
    return "".join(c if c.isprintable() or c in _HARMLESS else ascii(c)[1:-1] for c in line)


def show(figures: object, lines: Iterable[str], as_json: bool) -> None:
    """Print a command's result: as JSON, or as lines for people."""
    if as_json:
        print(json.dumps(figures, default=datetime.isoformat))
    else:
        sys.stdout.writelines(f"{printable(line)}\n" for line in lines)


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


@contextmanager
def progress(title: str, *, beside_output: bool = False) -> Iterator[Callable[[int | None], None]]:
    """Show a bar on standard error, which each call moves one step towards the total that it gives.

    Lines that a command prints to the terminal need no bar.
    """
    if not sys.stderr.isatty() or (beside_output and sys.stdout.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns, console = [*Progress.get_default_columns(), MofNCompleteColumn()], Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda total: bar.update(task, total=total, advance=1)


def tracked[T](items: Iterable[T], total: int, title: str) -> Iterator[T]:
    """Show a bar while some items are worked through."""
    with progress(title) as advance:
        for item in items:
            yield item
            advance(total)

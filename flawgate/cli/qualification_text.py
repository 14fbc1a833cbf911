"""What `qualify` prints and writes. Each function gives the exit status."""

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.validation.pod import Pod
from detector.choices import SizeAxis
from flawgate.cli.printing import printable

if TYPE_CHECKING:
    from agent.validation.qualification import Limits
    from flawgate.app.validation.qualify import Qualifying


def tell_pod(pod: Pod, data: str, out: Path | None, *, as_json: bool) -> int:
    """Tell the curve of a bare table."""
    if out:
        from adapters.reports.qualification import render_pod

        _write(out, render_pod(pod, data))
    print(json.dumps(pod.figures()) if as_json else _curve("POD", pod.figures()))
    return bool(pod.shortfall)


def tell_all(
    work: Qualifying,
    limits: Limits,
    axis: SizeAxis,
    data: str,
    out: Path | None,
    *,
    as_json: bool,
) -> int:
    """Tell a set-up's qualification, and write its report."""
    from adapters.reports.qualification import render
    from agent.validation.qualification import Qualification

    fingerprint = work.fingerprint
    assert fingerprint
    qualification = Qualification(work.trials, limits, axis, work.virtual, work.objections)
    out = out or Path(f"qualification-{datetime.now().astimezone():%Y%m%d-%H%M%S}.html")
    _write(out, render(qualification, fingerprint, data, work.notes))
    figures = qualification.figures()
    lines = [_rate(key, figures[key]) for key in ("escapes", "false_rejects", "faults")]
    lines.append(_curve("POD", figures["pod"]))
    lines += [_curve("Virtual pores", figures["virtual_pod"])] if work.virtual else []
    word = "not demonstrated" if qualification.shortfalls else "demonstrated"
    lines += [*work.notes, f"Fingerprint {fingerprint.digest[:12]} is {word}. See {out}."]
    lines += [f"  {one}" for one in qualification.shortfalls]
    more = {"fingerprint": fingerprint.digest, "report": str(out), "notes": work.notes}
    print(json.dumps(figures | more) if as_json else "\n".join(map(printable, lines)))
    return bool(qualification.shortfalls)


def _write(path: Path, page: str) -> None:
    with path.open("x", encoding="utf-8", errors="backslashreplace") as file:
        file.write(page)


def _rate(key: str, told: dict[str, Any]) -> str:
    low, high = told["interval"]
    name = key.replace("_", " ").capitalize()
    limit = f"; the limit is {told['limit']:.1%}" if "limit" in told else ""
    counted = f"{name}: {told['count']} of {told['parts']}"
    return f"{counted}, in a 95% interval of {low:.1%} to {high:.1%}{limit}"


def _curve(name: str, told: dict[str, Any]) -> str:
    keys = filter(told.get, ("a50", "a90", "a90_95"))
    sizes = [f"{key.replace('_', '/')} {told[key]:.5g} {told['unit']}".strip() for key in keys]
    lack = [f"not demonstrated: {told['shortfall']}"] if told["shortfall"] else []
    return (
        f"{name} of {told['flaws']} flaws, on a {told['size_axis']} axis: {', '.join(sizes + lack)}"
    )

"""A qualification as one HTML file that needs nothing else, and reading its conclusion back."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from adapters.reports import plots
from agent.validation.pod import Pod
from agent.validation.qualification import Qualification
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import Outcome
from detector.errors import InputError
from detector.evaluation.pages import fill

_PAGE = Path(__file__).with_name("qualification.html")
_FIGURES = re.compile(rb'<script type="application/json" id="figures">(.*?)</script>', re.DOTALL)


class Conclusion(BaseModel, strict=True):
    """What an approval rests on."""

    setup: str
    demonstrated: bool


def render(
    qualification: Qualification, fingerprint: Fingerprint, data: str, notes: Sequence[str]
) -> str:
    """Lay a set-up's qualification out."""
    figures, trials = qualification.figures(), qualification.trials
    setup = json.loads(fingerprint.json)
    return _page(
        [
            ("Probability of detection", qualification.pod),
            ("Virtual pores", qualification.virtual_pod),
        ],
        title=f"Qualification of {setup['recipe']['name']}",
        data=data,
        notes=notes,
        figures=figures | {"setup": fingerprint.json},
        fingerprint=fingerprint.digest,
        setup=setup,
        trade_off=plots.trade_off(figures["trade_off"]),
        sizing=figures["sizing"] and plots.sizing(qualification.targets),
        wrong={
            "Escapes": [t for t in trials if t.bad and t.outcome is Outcome.ACCEPT],
            "False rejects": [t for t in trials if not t.bad and t.outcome in ("review", "reject")],
            "Faults": [t for t in trials if t.outcome is Outcome.FAULT],
        },
    )


def render_pod(pod: Pod, data: str) -> str:
    """Lay out the curve of a bare table, which belongs to no set-up."""
    figures = {"demonstrated": not pod.shortfall, "shortfalls": [pod.shortfall]}
    return _page([("Curve", pod)], title="Probability of detection", data=data, figures=figures)


def write_report(path: Path, page: str) -> None:
    """Save a page as a new file."""
    with path.open("x", encoding="utf-8", errors="backslashreplace") as file:
        file.write(page)


def read_conclusion(path: Path, content: bytes) -> Conclusion:
    """Find it in a report's content."""
    try:
        return Conclusion.model_validate_json(b"".join(_FIGURES.findall(content)[:1]))
    except ValidationError as error:
        problem = "is not a report of flawgate qualify on recordings or images"
        raise InputError(f"{path}: {problem}") from error


def _page(pods: Sequence[tuple[str, Pod | None]], **values: Any) -> str:
    curves = [(t, p.figures(), len(p.sizes) and plots.pod_curve(p)) for t, p in pods if p]
    return fill(_PAGE, curves=curves, made_at=datetime.now().astimezone(), **values)

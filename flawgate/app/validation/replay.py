"""Replaying recordings, and what that came to."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent.validation.comparison import RecordedVerdict
from agent.values.verdicts import Verdict
from detector.choices import Device
from detector.errors import InputError
from flawgate.app.assembly.cell import Changes
from flawgate.app.validation.flips import Flip, draw_flips
from flawgate.app.validation.recorded_runs import recorded_runs


@dataclass
class ReplayReport:
    """It remembers only the parts that it must name."""

    parts: int = 0
    frames: int = 0
    unfinished: int = 0
    seconds: float = 0
    flips: list[Flip] = field(default_factory=list)
    carried: list[RecordedVerdict] = field(default_factory=list)
    incomplete: list[RecordedVerdict] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        """Give all of it."""
        carried = ((one.label, reason) for one in self.carried if (reason := one.carried))
        return {
            "parts": self.parts,
            "flipped": [flip.as_json() for flip in self.flips],
            "carried": [
                {"part_id": label, "cause": why.cause.name.lower(), "reason": why.message}
                for label, why in carried
            ],
            "incomplete": [one.label for one in self.incomplete],
            "unfinished": self.unfinished,
            "cut": self.cut,
            "changes": self.changes,
            "frames": self.frames,
            "seconds": round(self.seconds, 3),
        }


def replay(
    paths: Sequence[Path],
    changes: Changes,
    device: Device,
    pictures: Path,
    on_part: Callable[[int | None], None] = lambda _: None,
    *,
    paced: bool = False,
) -> ReplayReport:
    """Judge recorded parts again, and draw each flip into `pictures`."""
    if pictures.is_file():
        raise InputError(f"--pictures: {pictures} is a file; name a folder")
    report = ReplayReport()

    def compare(before: RecordedVerdict, after: Verdict) -> None:
        if not before.section:
            report.parts += 1
            on_part(None)
        if before.outcome is not after.outcome:
            report.flips.append(Flip(before, after))

    for run in recorded_runs(paths, changes, device):
        began_at, drawn = time.perf_counter(), len(report.flips)
        pairs, frames = run.judge(compare, paced=paced)
        report.seconds += time.perf_counter() - began_at
        if flips := report.flips[drawn:]:
            draw_flips(run, flips, pictures)
        report.parts += len(pairs.carried)
        report.frames += frames
        report.unfinished += pairs.unfinished
        report.carried += pairs.carried
        report.incomplete += pairs.incomplete
        report.changes = list(dict.fromkeys([*report.changes, *run.changes()]))
        report.cut += [str(one.path) for one in run.recordings if one.is_cut]
    if not report.parts:
        raise InputError(f"{paths[0]}: holds no whole part")
    return report

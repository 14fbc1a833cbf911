"""The verdicts that a replay turns, in words and in pictures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from adapters.reports import overlays
from adapters.reports.verdicts import file_name
from agent.inspection.conditioning import Radiograph
from agent.validation.comparison import RecordedVerdict
from agent.values.verdicts import Verdict
from detector.overlay import Picture, with_caption
from flawgate.app.validation.recorded_runs import RecordedRun

_GREY = (70, 70, 70)


@dataclass(eq=False)
class Flip:
    """Two verdicts on one inspection."""

    before: RecordedVerdict
    after: Verdict
    pictures: list[Path] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        """Give both, with their reasons."""
        return {
            "part_id": self.before.label,
            "inspection_id": self.before.id,
            "before": self.before.outcome,
            "after": self.after.outcome,
            "reasons_before": [one.message for one in self.before.findings],
            "reasons_after": [one.message for one in self.after.reasons],
            "pictures": list(map(str, self.pictures)),
        }


def draw_flips(run: RecordedRun, flips: Sequence[Flip], folder: Path) -> None:
    """Read the recordings again, and draw each flip as soon as its frames have come."""
    wanted = defaultdict[tuple[Any, ...], list[Flip]](list)
    held, counts = defaultdict[Flip, list[Radiograph]](list), Counter[Flip]()
    for flip in flips:
        for result in (result for result in flip.after.frames if result.shape):
            wanted[flip.after.part_id, result.view, result.index].append(flip)
            counts[flip] += 1
    for frame in run.radiographs():
        frame_id = frame.id
        for flip in wanted.pop((frame_id.part_id, frame_id.view, frame_id.index), ()):
            held[flip].append(frame)
            if len(held[flip]) == counts[flip]:
                _write(run, flip, held.pop(flip), folder)
        if not wanted:
            return


def _write(run: RecordedRun, flip: Flip, frames: Sequence[Radiograph], folder: Path) -> None:
    [program] = (one for one in run.programs if one.fingerprint == flip.after.fingerprint)
    layouts = {view: one.plan.layout for view, one in program.inspectors.items()}
    name = file_name(flip.before.label, flip.before.id)

    def pictures(verdict: Verdict, title: str) -> Iterator[Picture]:
        for _, picture in overlays.pictures(verdict, lambda: frames, flip.after.frames, layouts):
            yield with_caption(picture, [title], _GREY)

    both = (
        pictures(flip.before.upon(flip.after), "as recorded"),
        pictures(flip.after, "as replayed"),
    )
    for count, pair in enumerate(zip(*both, strict=True), start=1):
        height = max(map(len, pair))
        even = [np.pad(one, ((0, height - len(one)), (0, 4), (0, 0))) for one in pair]
        folder.mkdir(parents=True, exist_ok=True)
        flip.pictures.append(path := folder / f"{name}-{count}.png")
        joined = np.concatenate(even, int(even[0].shape[1] < 2 * height))
        cv2.imencode(".png", joined)[1].tofile(path)

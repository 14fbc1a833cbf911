"""Judging files at a desk: the line's pipeline, with a printout in place of the log and the PLC."""

import asyncio
import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from adapters.cli import printing
from adapters.cli.stopping import run_until_signal
from adapters.sources.files import FileSource
from agent.channels import Channel
from agent.conditioning import Conditioner, Radiograph
from agent.inference import Inference
from agent.pipeline import Pipeline, Plan
from agent.verdicts import Entry, Outcome, Verdict
from detector.errors import InputError
from detector.images.folders import OVERLAY_SUFFIX
from detector.overlay import overlay_png

_READ_AHEAD_BYTES = 16 * 2**20
_EXIT_STATUS = {Outcome.ACCEPT: 0, Outcome.REVIEW: 1, Outcome.REJECT: 1, Outcome.FAULT: 2}
_CAPTION_BGR = {
    Outcome.ACCEPT: (60, 130, 30),
    Outcome.REVIEW: (0, 120, 190),
    Outcome.REJECT: (40, 40, 190),
    Outcome.FAULT: (130, 50, 110),
}


class _NoLog:
    """A `VerdictLog` that keeps nothing: a trial at a desk is no production record."""

    def append(self, entries: Sequence[Entry]) -> None:
        pass

    set_aside = append


class Desk:
    """Prints each file's verdict in the order of the files, and draws the overlays."""

    def __init__(self, files: Sequence[Path], overlays: Path | None, *, as_json: bool) -> None:
        self._files, self._overlays, self._as_json = files, overlays, as_json
        self._pixel_mm: float | None = None
        self._early: dict[int, Verdict] = {}
        self._printed: list[Verdict] = []
        self._bar = printing.progress_bar(beside_output=True)
        self._task = self._bar.add_task("inspecting", total=len(files))

    def judge(self, inference: Inference, conditioner: Callable[[], Conditioner]) -> int:
        """Judge every file, and return the exit status."""
        self._pixel_mm = inference.detector.pixel_mm
        plan, source = Plan(queue_bytes=_READ_AHEAD_BYTES), FileSource(self._files)
        with self._bar:
            pipeline = Pipeline(
                plan, [Channel(source, conditioner())], inference, _NoLog(), on_verdict=self._take
            )
            asyncio.run(run_until_signal(pipeline))
            if left := len(self._files) - len(self._printed):
                raise InputError(f"stopped with {left} of {len(self._files)} files not judged")
            if self._overlays:
                self._draw_all(self._overlays, conditioner)
        outcomes = Counter(verdict.outcome for verdict in self._printed)
        print(printing.as_tally(outcomes), file=sys.stderr)
        return max(_EXIT_STATUS[outcome] for outcome in outcomes)

    def _take(self, verdict: Verdict) -> None:
        self._early.update({view.sequence: verdict for view in verdict.frames})
        while due := self._early.pop(len(self._printed), None):
            if self._as_json:
                print(
                    json.dumps(
                        {"file": due.frames[0].origin} | printing.as_json(due, self._pixel_mm)
                    )
                )
            else:
                print(printing.as_line(due))
            self._printed.append(due)
            self._bar.advance(self._task)

    def _draw_all(self, folder: Path, conditioner: Callable[[], Conditioner]) -> None:
        files = [Path(os.path.abspath(file)) for file in self._files]  # noqa: PTH100 - keeps links
        # Files of one name from different folders keep the folders that tell them apart.
        root = os.path.commonpath([file.parent for file in files])

        def draw(file: Path, verdict: Verdict) -> None:
            words = [verdict.outcome.upper(), *(reason.message for reason in verdict.reasons)]
            results = {result.index: result for result in verdict.frames}
            for frame in Channel(FileSource([file]), conditioner()).stream(threading.Event()):
                if isinstance(frame, Radiograph) and (result := results.get(frame.address.index)):
                    page = f".{result.index + 1}" if len(results) > 1 else ""
                    path = folder / f"{file.relative_to(root)}{page}{OVERLAY_SUFFIX}"
                    path.parent.mkdir(parents=True, exist_ok=True)
                    shown = ~frame.pixels if frame.inverted else frame.pixels
                    caption = "  ".join(words), _CAPTION_BGR[verdict.outcome]
                    path.write_bytes(overlay_png(shown, result.indications, *caption))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            drawn = pool.map(draw, files, self._printed)
            list(self._bar.track(drawn, len(files), description="drawing"))

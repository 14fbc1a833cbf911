"""Judging files at a desk: the line's pipeline, with a printout in place of the log and the PLC."""

import json
import os
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2

from adapters.reports import overlays
from adapters.sources.files import FileSource
from agent.inspection.conditioning import Conditioner, Radiograph
from agent.line.channels import Channel
from agent.line.programs import InspectionProgram
from agent.rules.layout import Layout
from agent.values.verdicts import Outcome, Verdict
from detector.errors import InputError
from detector.images.folders import OVERLAY_SUFFIX, expand, in_order_of_number, require_images
from detector.overlay import Picture
from flawgate.app.assembly.offline import judge_all
from flawgate.cli import printing

_EXIT_STATUS = {Outcome.ACCEPT: 0, Outcome.REVIEW: 1, Outcome.REJECT: 1, Outcome.FAULT: 2}


class Desk:
    """Prints each part's verdict in the order of the files, and draws the overlays."""

    def __init__(
        self, paths: Sequence[Path], conditioner: Callable[[], Conditioner], *, films: bool
    ) -> None:
        """Each image is a part. With `films`, each path is one, even if it is a folder."""
        self._names = list(paths) if films else expand(paths)
        self._files = [
            in_order_of_number(require_images(name)) if name.is_dir() else [name]
            for name in self._names
        ]
        self._conditioner = conditioner
        self._verdicts = defaultdict[int, list[Verdict]](list)
        self._printed = 0
        self._bar = printing.progress_bar(beside_output=True)
        self._task = self._bar.add_task("inspecting", total=len(self._names))

    def judge(self, program: InspectionProgram, *, as_json: bool) -> int:
        """Judge every part, and return the exit status."""
        channel = self._channel(range(len(self._names)))
        with self._bar:
            judge_all(channel, [program], lambda verdict: self._take(verdict, as_json))
        if left := len(self._names) - self._printed:
            raise InputError(f"stopped with {left} of {len(self._names)} files not judged")
        outcomes = Counter(some[-1].outcome for some in self._verdicts.values())
        print(printing.as_tally(outcomes), file=sys.stderr)
        return max(_EXIT_STATUS[outcome] for outcome in outcomes)

    def draw(self, folder: Path, layout: Layout) -> None:
        """Write the pictures of all that was judged."""
        names = [Path(os.path.abspath(name)) for name in self._names]  # noqa: PTH100 - keeps links
        # Files of one name from different folders keep the folders that tell them apart.
        root = os.path.commonpath([name.parent for name in names])

        def write(number: int) -> None:
            for suffix, picture in self._pictures(number, layout):
                path = folder / f"{names[number].relative_to(root)}{suffix}{OVERLAY_SUFFIX}"
                path.parent.mkdir(parents=True, exist_ok=True)
                cv2.imencode(".png", picture)[1].tofile(path)

        with self._bar, ThreadPoolExecutor(os.cpu_count()) as pool:
            list(
                self._bar.track(
                    pool.map(write, range(len(names))), len(names), description="drawing"
                )
            )

    def _channel(self, numbers: Sequence[int]) -> Channel:
        """Parts go by number, since a path may be given twice."""
        source = FileSource([(str(number), self._files[number]) for number in numbers])
        return Channel(source, self._conditioner())

    def _take(self, verdict: Verdict, as_json: bool) -> None:
        number = int(verdict.part_id or 0)
        self._verdicts[number].append(replace(verdict, part_id=str(self._names[number])))
        while (due := self._verdicts.get(self._printed)) and not due[-1].section:
            for one in due:
                told = {"file": one.part_id} | printing.as_json(one) if as_json else None
                print(json.dumps(told) if told else printing.as_line(one))
            self._printed += 1
            self._bar.advance(self._task)

    def _pictures(self, number: int, layout: Layout) -> Iterator[tuple[str, Picture]]:
        def frames() -> Iterator[Radiograph]:
            items = self._channel([number]).stream(threading.Event())
            return (item for _, item in items if isinstance(item, Radiograph))

        results = [frame for verdict in self._verdicts[number] for frame in verdict.frames]
        for verdict in self._verdicts[number]:
            layouts = {scene.view: layout for scene in verdict.scenes}
            for scene, picture in overlays.pictures(verdict, frames, results, layouts):
                if scene.page is None:
                    yield f".{verdict.section.number}" if verdict.section else "", picture
                else:
                    yield f".{scene.page}" * (len(results) > 1), picture

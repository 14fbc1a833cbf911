"""Judging image files, one part each, and drawing what was found."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2

from adapters.reports import overlays
from adapters.sources.files import FileSource, files_of
from agent.line.channels import Channel
from agent.values.verdicts import Verdict
from detector.images.folders import OVERLAY_SUFFIX, expand
from detector.overlay import Picture
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.offline import judge_all
from flawgate.app.assembly.programs import Engines


class FileInspection:
    """Each image is a part. If the view is filmed, each path is one, even if it is a folder."""

    def __init__(
        self, paths: Sequence[Path], cell: LoadedCell, engines: Engines, view: str | None = None
    ) -> None:
        [recipe] = cell.recipes
        settings = recipe.judge.settings[view := recipe.choose_view(view)]
        self.names = list(paths) if settings.view.travel else expand(paths)
        self._files = list(map(files_of, self.names))
        self._programs, self._source = engines.open_programs(cell, view), cell.sources_of(view)[0]
        self._layouts, self.done = {view: settings.layout}, 0
        self._verdicts = defaultdict[int, list[Verdict]](list)

    def verdicts(self) -> Iterator[Verdict]:
        """Judge every part, in the order of the files. A film's sections come before it."""
        for verdict in judge_all(self._channel(range(len(self.names))), self._programs):
            number = int(verdict.part_id or 0)
            self._verdicts[number].append(replace(verdict, part_id=str(self.names[number])))
            while (due := self._verdicts.get(self.done)) and not due[-1].section:
                yield from due
                self.done += 1

    def pictures(self, number: int) -> Iterator[tuple[str, Picture]]:
        """Draw a part that was judged. Each picture has an ending that tells it from the others."""
        results = [frame for verdict in self._verdicts[number] for frame in verdict.frames]
        frames = self._channel([number]).radiographs
        for verdict in self._verdicts[number]:
            for scene, picture in overlays.pictures(verdict, frames, results, self._layouts):
                if scene.page is None:
                    yield f".{verdict.section.number}" if verdict.section else "", picture
                else:
                    yield f".{scene.page}" * (len(results) > 1), picture

    def write_overlays(self, folder: Path) -> Iterator[None]:
        """Write the pictures of all parts, and yield after each part."""
        names = [Path(os.path.abspath(name)) for name in self.names]  # noqa: PTH100 - keeps links
        # Files of one name from different folders keep the folders that tell them apart.
        root = os.path.commonpath([name.parent for name in names])

        def write(number: int) -> None:
            for suffix, picture in self.pictures(number):
                path = folder / f"{names[number].relative_to(root)}{suffix}{OVERLAY_SUFFIX}"
                path.parent.mkdir(parents=True, exist_ok=True)
                cv2.imencode(".png", picture)[1].tofile(path)

        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            yield from pool.map(write, range(len(names)))

    def _channel(self, numbers: Iterable[int]) -> Channel:
        """Parts go by number, since a path may be given twice."""
        source = FileSource([(str(number), self._files[number]) for number in numbers])
        return Channel(source, self._source.conditioner())

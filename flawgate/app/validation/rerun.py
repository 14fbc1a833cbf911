"""Running recordings through the pipeline again."""

import itertools
import json
import logging
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.recording.playback import Playback
from adapters.recording.reader import NothingRecordedError, Recording, find_recordings
from adapters.recording.setup import Setup
from agent.inspection.conditioning import PartialAverage, Radiograph
from agent.line.channels import Channel
from agent.validation.comparison import Pairs, RecordedVerdict
from agent.values.fingerprint import Fingerprint
from agent.values.frames import Frame, Gap
from agent.values.verdicts import Verdict
from detector.choices import Device
from detector.errors import InputError
from flawgate.app.assembly.offline import Changes, OfflineCell, judge_all

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rerun:
    """Recordings in a row that have one set-up."""

    recordings: Sequence[Recording]
    recorded: Setup
    cell: OfflineCell

    def changes(self) -> list[str]:
        """Name what differs from the line's fingerprints."""
        return [
            change
            for one in self.recorded.recipes
            for change in self.cell.programs[one.number].fingerprint.changes_from(
                Fingerprint(one.fingerprint or "{}")
            )
        ]

    def run(
        self,
        on_pair: Callable[[RecordedVerdict, Verdict], None],
        on_frame: Callable[[Radiograph], None] = lambda _: None,
        *,
        paced: bool = False,
    ) -> tuple[Pairs, int]:
        """Judge every frame anew. Give what was not paired, and the number of frames."""
        playback = self._playback(pairs := Pairs(on_pair), paced=paced)
        programs = list(self.cell.programs.values())

        def condition(item: Frame | Gap) -> Radiograph | PartialAverage | Gap:
            if isinstance(frame := playback.condition(item), Radiograph):
                on_frame(frame)
            return frame

        judge_all(Channel(playback, condition), programs, pairs.replayed)
        if not playback.finished:
            raise InputError("stopped before the end of the recording")
        for one in (one for one in self.recordings if one.is_cut):
            logger.warning(
                "%s is cut, and its last %d bytes are no use", one.path, one.unread_bytes
            )
        return pairs, playback.frames

    def radiographs(self) -> Iterator[Radiograph]:
        """Give the pictures once more. Each one's part id is that of its recorded inspection."""
        playback = self._playback(Pairs(lambda *_: None), paced=False)
        items = Channel(playback, playback.condition).stream(threading.Event())
        return (item for _, item in items if isinstance(item, Radiograph))

    def _playback(self, pairs: Pairs, *, paced: bool) -> Playback:
        recipes = {number: one.number for number, one in self.cell.programs.items()}
        return Playback(self.recordings, self.cell.conditioners(), recipes, pairs, paced=paced)


def reruns(
    paths: Sequence[Path], changes: Changes, device: Device, min_score: float = 1
) -> Iterator[Rerun]:
    """Open every recording, and then each set-up in its turn."""
    with tempfile.TemporaryDirectory() as folder:
        unpacked = list(_unpacked(find_recordings(paths), Path(folder)))
        for setup, run in itertools.groupby(unpacked, lambda pair: pair[0]):
            try:
                cell = OfflineCell(changes.to(setup), device, min_score)
            except InputError as error:
                told, count = re.subn(rf"{re.escape(folder)}.[^/\\]*.", "the recorded ", str(error))
                mend = "; give a --recipe that fits" * bool(count and changes.model)
                raise InputError(told + mend) from error
            for one in setup.recipes:
                old, new = (
                    json.loads(one.fingerprint or "{}").get("order"),
                    cell.criteria[one.number],
                )
                if old and sorted(old) != sorted(new.models):
                    problem = (
                        f"has the views {', '.join(new.models)}, but {', '.join(old)} are recorded"
                    )
                    raise InputError(f"{new.source}: {problem}")
            yield Rerun([one for _, one in run], setup, cell)


def _unpacked(paths: Sequence[Path], folder: Path) -> Iterator[tuple[Setup, Recording]]:
    """A power loss just after a file was begun must not block those beside it."""
    for path in paths:
        try:
            yield (recording := Recording(path)).unpack(folder), recording
        except NothingRecordedError as error:
            if len(paths) == 1:
                raise
            logger.warning("%s, and is passed over", error)

"""Running recordings through the pipeline again."""

import itertools
import json
import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.recording.playback import Playback
from adapters.recording.reader import NothingRecordedError, Recording, find_recordings
from adapters.recording.setup import Setup
from agent.inspection.conditioning import Radiograph
from agent.line.channels import Channel
from agent.line.programs import ProgramTable
from agent.validation.comparison import Pairs, RecordedVerdict
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import Verdict
from detector.choices import Device
from detector.errors import InputError
from flawgate.app.assembly.cell import Changes, LoadedCell
from flawgate.app.assembly.offline import judge_all
from flawgate.app.assembly.programs import Engines

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordedRun:
    """Recordings in a row that have one set-up, with the cell that is to judge them again."""

    recordings: Sequence[Recording]
    recorded: Setup
    cell: LoadedCell
    programs: ProgramTable

    def changes(self) -> Iterator[str]:
        """Name what differs from the line's fingerprints."""
        for old, new in zip(self.recorded.recipes, self.programs, strict=True):
            yield from new.fingerprint.changes_from(Fingerprint(old.fingerprint or "{}"))

    def judge(
        self,
        on_pair: Callable[[RecordedVerdict, Verdict], None],
        on_frame: Callable[[Radiograph], None] = lambda _: None,
        *,
        paced: bool = False,
    ) -> tuple[Pairs, int]:
        """Judge every frame anew. Give what was not paired, and the number of frames."""
        playback = self._playback(pairs := Pairs(on_pair), paced=paced)
        channel = Channel(playback, playback.condition, on_radiograph=on_frame)
        for verdict in judge_all(channel, self.programs):
            pairs.replayed(verdict)
        for one in (one for one in self.recordings if one.is_cut):
            logger.warning(
                "%s is cut, and its last %d bytes are no use", one.path, one.unread_bytes
            )
        return pairs, playback.frames

    def radiographs(self) -> Iterator[Radiograph]:
        """Give the pictures once more. Each one's part id is that of its recorded inspection."""
        playback = self._playback(Pairs(lambda *_: None), paced=False)
        return Channel(playback, playback.condition).radiographs()

    def _playback(self, pairs: Pairs, *, paced: bool) -> Playback:
        recipes = zip(self.recorded.recipes, self.programs, strict=True)
        numbers = {old.number: new.number for old, new in recipes}
        conditioners = [source.conditioner() for source in self.cell.sources]
        return Playback(self.recordings, conditioners, numbers, pairs, paced=paced)


def recorded_runs(
    paths: Sequence[Path], changes: Changes, device: Device, min_score: float = 1
) -> Iterator[RecordedRun]:
    """Open every recording, and then each set-up in its turn."""
    with tempfile.TemporaryDirectory() as folder:
        unpacked = list(_unpacked(find_recordings(paths), Path(folder)))
        for setup, run in itertools.groupby(unpacked, lambda pair: pair[0]):
            try:
                cell = LoadedCell(setup, changes)
                programs = Engines(device, min_score).open_programs(cell)
            except InputError as error:
                told, count = re.subn(rf"{re.escape(folder)}.[^/\\]*.", "the recorded ", str(error))
                mend = "; give a --recipe that fits" * bool(count and changes.model)
                raise InputError(told + mend) from error
            for old, new in zip(setup.recipes, cell.recipes, strict=True):
                views = json.loads(old.fingerprint or "{}").get("order")
                if views and sorted(views) != sorted(new.models):
                    has, had = ", ".join(new.models), ", ".join(views)
                    raise InputError(f"{new.source}: has the views {has}, but {had} are recorded")
            yield RecordedRun([one for _, one in run], setup, cell, programs)


def _unpacked(paths: Sequence[Path], folder: Path) -> Iterator[tuple[Setup, Recording]]:
    """A power loss just after a file was begun must not block those beside it."""
    for path in paths:
        try:
            yield (recording := Recording(path)).unpack(folder), recording
        except NothingRecordedError as error:
            if len(paths) == 1:
                raise
            logger.warning("%s, and is passed over", error)

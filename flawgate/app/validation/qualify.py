"""Judging parts whose truth is known, from recordings or from images."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from adapters.recording.setup import Setup
from adapters.sources.files import FileSource
from agent.inspection.conditioning import PartialAverage, Radiograph
from agent.line.channels import Channel
from agent.validation.comparison import RecordedVerdict
from agent.validation.trials import Target, Trial, Truth
from agent.validation.virtual import VirtualPores
from agent.values.fingerprint import Fingerprint, tell
from agent.values.frames import Frame, Gap
from agent.values.verdicts import Outcome, Verdict
from detector.choices import Device
from detector.data.dataset import read_labels
from detector.errors import InputError
from detector.images.folders import require_images
from detector.indications import SCORE_FLOOR
from flawgate.app.assembly.offline import Changes, OfflineCell, judge_all, plain_setup
from flawgate.app.run_line import load_cell, setup_of
from flawgate.app.validation.provenance import Provenance
from flawgate.app.validation.rerun import Rerun, reruns
from flawgate.cli.printing import progress_bar


class Qualifying:
    """Gathers the trials of one fingerprint."""

    def __init__(
        self,
        truths: Mapping[str, Truth] | None,
        device: Device,
        recipe_number: int | None,
        pores: VirtualPores | None,
    ) -> None:
        self._truths, self._device, self._number, self._pores = truths, device, recipe_number, pores
        self.trials: list[Trial] = []
        self.fingerprint: Fingerprint | None = None
        self.virtual: list[Target] = []
        self._unknown, self._met, self._provenance = list[str](), set[str](), Provenance()
        self._unjudged = list[str]()

    @property
    def notes(self) -> list[str]:
        """What was left out."""
        unmet = [name for name in self._truths or () if name not in self._met]
        some = (
            ("inspections have no line in the table", self._unknown),
            ("lines of the table have no inspection", unmet),
        )
        notes = [f"{len(names)} {what}, such as {names[0]!r}." for what, names in some if names]
        if self._pores and not self.virtual:
            notes.append("No virtual pore was tried: that takes a good, accepted, still picture.")
        return notes

    @property
    def objections(self) -> list[str]:
        """Why the data proves nothing."""
        unmet = [
            name for name, t in (self._truths or {}).items() if t.bad and name not in self._met
        ]
        some = ("have no inspection", unmet), ("lack some of their frames", self._unjudged)
        return self._provenance.objections + [
            f"{len(names)} bad parts of the table {what}, such as {names[0]!r}, so an escape "
            "could be hidden; add their data, or mend their lines."
            for what, names in some
            if names
        ]

    def add(
        self,
        paths: Sequence[Path],
        cell: Path | None,
        changes: Changes,
        *,
        unlabelled_are_sound: bool,
    ) -> None:
        """Take recordings, or one folder of images."""
        for path in (path for path in paths if not path.exists()):
            raise InputError(f"{path}: no such file or folder")
        if len(paths) == 1 and paths[0].is_dir() and not any(paths[0].glob("*.[mM][cC][aA][pP]")):
            setup = plain_setup()
            if cell:
                settings, inlets, recipes = load_cell(cell)
                setup = setup_of(settings, cell.parent, inlets, recipes)
            self._add_images(paths[0], changes.to(setup), unlabelled_are_sound=unlabelled_are_sound)
        elif cell or not self._truths:
            raise InputError("recordings need a table as --truth, and bring their own --cell")
        else:
            for rerun in reruns(paths, changes, self._device, SCORE_FLOOR):
                self._add_rerun(rerun)
        if not self.trials:
            raise InputError(f"no part is left to count. {' '.join(self.notes)}")

    def _add_rerun(self, rerun: Rerun) -> None:
        number = self._choose(rerun.cell)
        judge, verdicts = rerun.cell.criteria[number].judge, defaultdict[str, list[Verdict]](list)
        good = set[str]()
        self._provenance.judged_by(rerun.cell.criteria[number].models.values())

        def take(recorded: RecordedVerdict, verdict: Verdict) -> None:
            if verdict.fingerprint == self.fingerprint:
                verdicts[recorded.inspection].append(verdict)
            else:
                self._met.add(recorded.part_id or "")
            own = None if recorded.section else verdicts.pop(recorded.id, None)
            if own and (truth := self._truth_of(name := recorded.part_id or "")):
                truth = self._provenance.with_specimen(truth, name, recorded.id)
                self.trials.append(Trial.of(name, truth, own, judge))
                if not truth.bad and verdict.outcome is Outcome.ACCEPT:
                    good.add(recorded.id)

        pairs, _ = rerun.run(take, self._provenance.see)
        for recorded in (*pairs.carried, *pairs.incomplete):
            if recorded.part_id and (truth := self._truth_of(name := recorded.part_id)):
                why = (
                    recorded.carried.message
                    if recorded.carried
                    else "its frames are not all recorded"
                )
                self.trials.append(Trial(name, name, truth.bad, Outcome.FAULT, why))
                self._unjudged += [name] * (truth.bad and not recorded.carried)
        frames = (frame for frame in rerun.radiographs() if frame.id.part_id in good)
        self._implant(rerun.cell, number, frames)

    def _add_images(self, folder: Path, setup: Setup, *, unlabelled_are_sound: bool) -> None:
        """Judge each as one part. Its labels are its truth, unless there is a table."""
        cell = OfflineCell(setup, self._device, SCORE_FLOOR)
        criteria, program = cell.criteria[number := self._choose(cell)], cell.programs[number]
        (view, inspector), *others = program.inspectors.items()
        if others or inspector.is_filmed:
            raise InputError(f"{criteria.source}: has several views or a film; give recordings")
        paths = {path.relative_to(folder).as_posix(): path for path in require_images(folder)}
        bare_is_fine = unlabelled_are_sound or self._truths is not None
        labels = read_labels(folder, list(paths.values()), unlabelled_are_sound=bare_is_fine)
        self._provenance.judged_by(criteria.models.values())
        conditioner, bar = cell.conditioner_for(view), progress_bar()
        verdicts: dict[str | None, Verdict] = {}

        def condition(item: Frame | Gap) -> Radiograph | PartialAverage | Gap:
            if isinstance(frame := conditioner(item), Radiograph):
                self._provenance.see(frame)
            return frame

        def take(verdict: Verdict) -> None:
            verdicts[verdict.part_id] = verdict
            bar.advance(task)

        with bar:
            task = bar.add_task("inspecting", total=len(paths))
            judge_all(Channel(_source(paths), condition), [program], take)
        if len(verdicts) < len(paths):
            raise InputError("stopped before the last image")
        for name, path in paths.items():
            verdict, boxes = verdicts[name], labels[path]
            if truth := self._truth_of_image(name) if self._truths else Truth(bool(boxes)):
                shape = verdict.frames[0].shape if verdict.frames else None
                flaws = [box.as_flaw(shape) for box in boxes] if shape else []
                truth = self._provenance.with_specimen(truth, name, name)
                self.trials.append(Trial.of(name, truth, [verdict], criteria.judge, flaws))
        good = {
            t.name: paths[t.name] for t in self.trials if not t.bad and t.outcome is Outcome.ACCEPT
        }
        again = Channel(_source(good), cell.conditioner_for(view)).stream(threading.Event())
        self._implant(cell, number, (item for _, item in again if isinstance(item, Radiograph)))

    def _choose(self, cell: OfflineCell) -> int:
        numbers = list(cell.programs)
        if (number := self._number or (numbers[0] if len(numbers) == 1 else 0)) not in numbers:
            known = ", ".join(map(str, numbers))
            raise InputError(f"a report is of one recipe; give --recipe-number as one of {known}")
        new = cell.programs[number].fingerprint
        self.fingerprint = self.fingerprint or new
        if changes := new.changes_from(self.fingerprint):
            raise InputError(
                f"a report is of one set-up, but between the recordings {tell(changes)}"
            )
        return number

    def _truth_of(self, *names: str) -> Truth | None:
        if (name := next((one for one in names if one in (self._truths or ())), None)) is None:
            self._unknown.append(names[0])
            return None
        self._met.add(name)
        return (self._truths or {})[name]

    def _truth_of_image(self, name: str) -> Truth | None:
        path = PurePosixPath(name)
        return self._truth_of(name, name.replace("/", "\\"), path.name, path.stem)

    def _implant(self, cell: OfflineCell, number: int, frames: Iterable[Radiograph]) -> None:
        if self._pores and not self.virtual:
            self.virtual = self._pores.try_on(
                frames, cell.programs[number], cell.criteria[number].judge
            )


def _source(paths: Mapping[str, Path]) -> FileSource:
    return FileSource([(name, [path]) for name, path in paths.items()])

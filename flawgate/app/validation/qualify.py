"""Judging parts whose truth is known, from recordings or from images."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from adapters.reports.qualification import render, write_report
from adapters.sources.files import FileSource
from agent.inspection.conditioning import Radiograph
from agent.line.channels import Channel
from agent.line.programs import InspectionProgram, ProgramTable
from agent.validation.comparison import RecordedVerdict
from agent.validation.qualification import Limits, Qualification
from agent.validation.trials import Target, Trial, Truth
from agent.validation.virtual import VirtualPores
from agent.values.fingerprint import Fingerprint, tell
from agent.values.verdicts import Outcome, Verdict
from detector.choices import Device, SizeAxis
from detector.data.dataset import read_labels
from detector.errors import InputError
from detector.images.folders import require_images
from detector.indications import SCORE_FLOOR
from flawgate.app.assembly.cell import Changes, LoadedCell
from flawgate.app.assembly.from_settings import load_cell
from flawgate.app.assembly.offline import judge_all
from flawgate.app.assembly.programs import Engines
from flawgate.app.assembly.recipes import LoadedRecipe
from flawgate.app.validation.provenance import Provenance
from flawgate.app.validation.recorded_runs import RecordedRun, recorded_runs


class Qualifying:
    """Gathers the trials of one fingerprint."""

    def __init__(
        self,
        truths: Mapping[str, Truth] | None,
        device: Device,
        recipe_number: int | None,
        pores: VirtualPores | None,
        on_part: Callable[[int | None], None],
    ) -> None:
        self._truths, self._device, self._number, self._pores = truths, device, recipe_number, pores
        self.trials: list[Trial] = []
        self.fingerprint: Fingerprint | None = None
        self.virtual: list[Target] = []
        self._unknown, self._met, self._provenance = list[str](), set[str](), Provenance()
        self._unjudged, self._on_part = list[str](), on_part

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
            setup = (load_cell(cell)[1] if cell else LoadedCell.of_options()).setup
            self._add_images(paths[0], LoadedCell(setup, changes), unlabelled_are_sound)
        elif cell or not self._truths:
            raise InputError("recordings need a table as --truth, and bring their own --cell")
        else:
            for run in recorded_runs(paths, changes, self._device, SCORE_FLOOR):
                self._add_run(run)
        if not self.trials:
            raise InputError(f"no part is left to count. {' '.join(self.notes)}")

    def conclude(self, limits: Limits, axis: SizeAxis, data: str, out: Path) -> Qualification:
        """Work the figures out, and write the report."""
        assert self.fingerprint
        qualification = Qualification(self.trials, limits, axis, self.virtual, self.objections)
        write_report(out, render(qualification, self.fingerprint, data, self.notes))
        return qualification

    def _add_run(self, run: RecordedRun) -> None:
        recipe, program = self._choose(run.cell, run.programs)
        verdicts, good = defaultdict[str, list[Verdict]](list), set[str]()

        def take(recorded: RecordedVerdict, verdict: Verdict) -> None:
            if verdict.fingerprint == self.fingerprint:
                verdicts[recorded.inspection].append(verdict)
            else:
                self._met.add(recorded.part_id or "")
            own = None if recorded.section else verdicts.pop(recorded.id, None)
            if own and (truth := self._truth_of(name := recorded.part_id or "")):
                truth = self._provenance.with_specimen(truth, name, recorded.id)
                self.trials.append(Trial.of(name, truth, own, recipe.judge))
                if not truth.bad and verdict.outcome is Outcome.ACCEPT:
                    good.add(recorded.id)

        pairs, _ = run.judge(take, self._provenance.see)
        for left in (*pairs.carried, *pairs.incomplete):
            if left.part_id and (truth := self._truth_of(name := left.part_id)):
                why = left.carried.message if left.carried else "its frames are not all recorded"
                self.trials.append(Trial(name, name, truth.bad, Outcome.FAULT, why))
                self._unjudged += [name] * (truth.bad and not left.carried)
        self._implant(program, (one for one in run.radiographs() if one.id.part_id in good))

    def _add_images(self, folder: Path, cell: LoadedCell, unlabelled_are_sound: bool) -> None:
        """Judge each as one part. Its labels are its truth, unless there is a table."""
        recipe, program = self._choose(cell, Engines(self._device, SCORE_FLOOR).open_programs(cell))
        (view, inspector), *others = program.inspectors.items()
        if others or inspector.plan.film:
            raise InputError(f"{recipe.source}: has several views or a film; give recordings")
        paths = {path.relative_to(folder).as_posix(): path for path in require_images(folder)}
        bare_is_fine = unlabelled_are_sound or self._truths is not None
        labels = read_labels(folder, list(paths.values()), unlabelled_are_sound=bare_is_fine)

        def channel(names: Iterable[str]) -> Channel:
            source = FileSource([(name, [paths[name]]) for name in names])
            return Channel(source, cell.sources_of(view)[0].conditioner())

        verdicts, seen = {}, replace(channel(paths), on_radiograph=self._provenance.see)
        for verdict in judge_all(seen, ProgramTable([program])):
            verdicts[verdict.part_id] = verdict
            self._on_part(len(paths))
        for name, path in paths.items():
            verdict, boxes = verdicts[name], labels[path]
            if truth := self._truth_of_image(name) if self._truths else Truth(bool(boxes)):
                shape = verdict.frames[0].shape if verdict.frames else None
                flaws = [box.as_flaw(shape) for box in boxes] if shape else []
                truth = self._provenance.with_specimen(truth, name, name)
                self.trials.append(Trial.of(name, truth, [verdict], recipe.judge, flaws))
        good = (one.name for one in self.trials if not one.bad and one.outcome is Outcome.ACCEPT)
        self._implant(program, channel(good).radiographs())

    def _choose(
        self, cell: LoadedCell, programs: ProgramTable
    ) -> tuple[LoadedRecipe, InspectionProgram]:
        recipes = {one.number: one for one in cell.recipes}
        if (number := self._number or programs.chosen or 0) not in recipes:
            known = ", ".join(map(str, recipes))
            raise InputError(f"a report is of one recipe; give --recipe-number as one of {known}")
        program = programs.find(number)
        self.fingerprint = self.fingerprint or program.fingerprint
        if changes := tell(program.fingerprint.changes_from(self.fingerprint)):
            raise InputError(f"a report is of one set-up, but between the recordings {changes}")
        self._provenance.judged_by(recipes[number].models.values())
        return recipes[number], program

    def _truth_of(self, *names: str) -> Truth | None:
        if (name := next((one for one in names if one in (self._truths or ())), None)) is None:
            self._unknown.append(names[0])
            return None
        self._met.add(name)
        return (self._truths or {})[name]

    def _truth_of_image(self, name: str) -> Truth | None:
        path = PurePosixPath(name)
        return self._truth_of(name, name.replace("/", "\\"), path.name, path.stem)

    def _implant(self, program: InspectionProgram, frames: Iterable[Radiograph]) -> None:
        if self._pores and not self.virtual:
            self.virtual = self._pores.try_on(frames, program)

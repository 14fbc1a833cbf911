"""From settings to a pipeline with its adapters."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from adapters.plc.handshake import Handshake
from adapters.plc.trace import Trace
from adapters.recording.recorder import Recorder, RecordingSettings
from adapters.recording.setup import RecipeSetup, Setup
from adapters.sources.settings import FolderSettings, GenICamSettings, ZeroMqSettings
from adapters.system.systemd import SystemdNotifier
from agent.line.approvals import Approvals
from agent.line.observers import Observer
from agent.line.pipeline import Pipeline, PipelineLimits
from agent.line.programs import InspectionProgram
from agent.ports import Plc
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import Cause, Mode, Verdict
from detector.errors import InputError
from detector.models.model import Model, locate_model
from detector.runtime.self_test import self_test
from flawgate.app.assembly.links import open_link
from flawgate.app.assembly.programs import ProgramBuilder
from flawgate.app.assembly.recipes import LoadedRecipe, load_recipe
from flawgate.app.assembly.sources import SourceConfig
from flawgate.app.assembly.storage import open_storage
from flawgate.app.settings import CellSettings, load_settings
from flawgate.app.station import open_station


@contextmanager
def open_cell(
    settings: CellSettings,
    folder: Path,
    on_verdict: Callable[[Verdict], None],
    trace: Trace | None = None,
    record: Path | None = None,
    *,
    simulated: bool = False,
    demo_password: str | None = None,
) -> Iterator[Pipeline]:
    """Build a cell whose relative paths start at `folder`. A `simulated` one needs no approval."""
    inlets = load_inlets(settings, folder)
    recipes = load_recipes(settings, folder, inlets)
    programs = open_programs(settings, inlets, recipes)
    prove_models(recipes, programs)
    plan = PipelineLimits(
        settings.deadline_ms / 1000, settings.queue_mb * 2**20, settings.frame_shape
    )
    plc, fingerprints = (
        _plc(settings, folder, programs, trace),
        [p.fingerprint for p in programs],
    )
    with ExitStack() as stack:
        storage = open_storage(settings, folder, fingerprints[0])
        log, collector, approval_store, others = stack.enter_context(storage)
        films = any(inspector.is_filmed for inspector in programs[0].inspectors.values())
        channels = [one.open(approval_store.judged, plc=bool(plc), films=films) for one in inlets]
        approvals = Approvals(
            settings.mode,
            None if simulated else approval_store,
            fingerprints,
            settings.shift_starts,
        )
        # Files would all be marked as judged. A live cell can wait for its approval.
        refusal = None if channels[0].source.live else approvals.refusal(fingerprints[0])
        if refusal and refusal.cause is Cause.NOT_APPROVED:
            raise InputError(f"mode: {refusal.message}")
        observers: list[Observer] = [collector, *SystemdNotifier.if_any()]
        setup = setup_of(settings, folder, inlets, recipes, fingerprints)
        if settings.web.enabled:
            opening = open_station(settings, folder, recipes, setup, others, demo_password)
            observers.append(stack.enter_context(opening))
        if record or settings.recording:
            rotation = settings.recording or RecordingSettings()
            rotation = rotation.model_copy(update={"folder": folder / rotation.folder})
            observers.append(Recorder(setup, rotation, record))
        yield Pipeline(plan, channels, programs, log, plc, on_verdict, approvals, observers)


def open_programs(
    settings: CellSettings, inlets: Sequence[SourceConfig], recipes: Sequence[LoadedRecipe]
) -> list[InspectionProgram]:
    """Start the engines."""
    builder = ProgramBuilder(settings.device, settings.polarity)
    return [
        builder.open(one, {v: [i.conditioner for i in inlets if i.takes(v)] for v in one.models})
        for one in recipes
    ]


def prove_models(recipes: Sequence[LoadedRecipe], programs: Sequence[InspectionProgram]) -> None:
    """Run each model's self-test on each engine that it has."""
    models = {
        inspector.detector.engine: criteria.models[view]
        for criteria, program in zip(recipes, programs, strict=True)
        for view, inspector in program.inspectors.items()
    }
    for engine, model in models.items():
        self_test(model, engine)


def setup_of(
    settings: CellSettings,
    folder: Path,
    inlets: Sequence[SourceConfig],
    recipes: Sequence[LoadedRecipe],
    fingerprints: Sequence[Fingerprint] = (),
) -> Setup:
    """Describe a cell without its wires."""
    return Setup(
        cell=settings.name,
        mode=settings.mode,
        polarity=settings.polarity,
        model=locate_model(settings.model, folder),
        views=settings.views,
        sources=tuple(one.setup for one in inlets),
        recipes=tuple(
            RecipeSetup(
                path=one.path,
                files=one.files,
                number=one.judge.recipe.number,
                fingerprint=fingerprints[place].json if fingerprints else None,
            )
            for place, one in enumerate(recipes)
        ),
    )


def load_cell(config: Path) -> tuple[CellSettings, list[SourceConfig], list[LoadedRecipe]]:
    """Read all of a cell's files, and open nothing."""
    settings, folder = load_settings(config), config.parent
    inlets = load_inlets(settings, folder)
    return settings, inlets, load_recipes(settings, folder, inlets)


def load_inlets(settings: CellSettings, folder: Path) -> list[SourceConfig]:
    """Read the sources' calibrations."""
    return [
        SourceConfig(one, folder, settings.polarity, settings.pixel_mm) for one in settings.source
    ]


def load_recipes(
    settings: CellSettings, folder: Path, inlets: Sequence[SourceConfig]
) -> list[LoadedRecipe]:
    """Read a cell's recipes, and refuse any that its sources cannot serve."""

    def pixel_mm(view: str, _: Model) -> float | None:
        if len(scales := {one.pixel_mm for one in inlets if one.takes(view)}) != 1:
            problem = "its sources differ in scale" if scales else "no source of the cell takes it"
            raise InputError(f"{problem}; give each source its views")
        return scales.pop()

    model = Model.load(settings.model, folder)
    paths: list[Path | None] = [folder / path for path in settings.recipe]
    every = [load_recipe(path, model, pixel_mm, settings.views) for path in paths or [None]]
    for number, criteria in enumerate(every):
        recipe = criteria.judge.recipe
        for other in every[:number]:
            if recipe.number == other.judge.recipe.number or recipe.name == other.judge.recipe.name:
                raise InputError(f"{criteria.source}: has the number or the name of {other.source}")
        if problem := next(_misfits(settings, inlets, criteria), None):
            raise InputError(f"{criteria.source}: {problem}")
    views = {view for criteria in every for view in criteria.judge.settings}
    if unknown := {view for one in settings.source for view in one.views or ()} - views:
        raise InputError(f'source.views: no recipe has a view "{min(unknown)}"')
    return every


def _misfits(
    settings: CellSettings, inlets: Sequence[SourceConfig], criteria: LoadedRecipe
) -> Iterator[str]:
    views = criteria.judge.settings
    for source in settings.source:
        names_views = isinstance(source, ZeroMqSettings) or settings.plc
        if len(views) > 1 and not names_views:
            giver = "a folder" if isinstance(source, FolderSettings) else "without a PLC, a camera"
            yield f"a part has {len(views)} views, but {giver} gives one view a part"
    for name, setting in views.items():
        takers = [one for one in inlets if one.takes(name)]
        cameras = [one for one in takers if isinstance(one.settings, GenICamSettings)]
        if not takers:
            yield f'no source of the cell takes view "{name}"'
        if settings.plc and cameras and len(takers) > 1:
            yield f'view "{name}" would come from a camera and another source; give each its views'
        if setting.view.travel and len({one.conditioner.average for one in takers}) > 1:
            yield f'the sources of view "{name}" average different numbers of frames'
        if settings.mode is Mode.AUTOMATIC and criteria.models[name].card.is_undertrained:
            model = criteria.models[name].name
            yield f'model "{model}" misses most of its own training flaws; train it longer'


def _plc(
    settings: CellSettings, folder: Path, programs: Sequence[InspectionProgram], trace: Trace | None
) -> Plc | None:
    if settings.plc is None:
        return None
    return Handshake(
        open_link(settings.plc, folder, trace),
        recipes={one.number: list(one.inspectors) for one in programs},
        mode=settings.mode,
        poll_s=settings.plc.poll_ms / 1000,
    )

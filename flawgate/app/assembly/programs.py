"""From a loaded cell to its programs, with their engines and fingerprints."""

import logging

from agent.inspection.view_inspector import ViewInspector
from agent.inspection.view_plan import ViewPlan
from agent.line.programs import InspectionProgram, ProgramTable
from agent.values.fingerprint import Fingerprint
from detector.choices import Device
from detector.errors import InputError
from detector.indications import SCORE_FLOOR
from detector.models.card import Card
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.select import open_engine
from detector.runtime.self_test import self_test
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.recipes import LoadedRecipe

logger = logging.getLogger(__name__)


class Engines:
    """Views and recipes that use a model in the same way share one engine, and so its batches."""

    def __init__(self, device: Device, min_score: float = 1.0) -> None:
        self._device, self._min_score = device, min_score
        self._opened: dict[tuple[str, float | None, float], tuple[Model, Detector]] = {}

    def open_programs(self, cell: LoadedCell, only_view: str | None = None) -> ProgramTable:
        """Start what the recipes need. Each fingerprint is the one that the line would have."""
        return ProgramTable([self._open(cell, recipe, only_view) for recipe in cell.recipes])

    def self_test(self) -> None:
        """Try each model on each engine that it has."""
        for model, detector in self._opened.values():
            self_test(model, detector.engine)

    def _open(self, cell: LoadedCell, recipe: LoadedRecipe, only: str | None) -> InspectionProgram:
        judge, polarity, inspectors, views = recipe.judge, cell.setup.polarity, {}, {}
        for view in [only] if only else recipe.models:
            model, settings = recipe.models[view], judge.settings[view]
            conditioners = [source.conditioner(live=True) for source in cell.sources_of(view)]
            lowest = min(self._min_score, *(check.review_score for check in judge.checks_in(view)))
            detector = self._detector(model, settings.pixel_mm, max(SCORE_FLOOR, lowest))
            try:
                plan = ViewPlan(view, judge, conditioners[0].average, self._min_score)
                inspectors[view] = ViewInspector(plan, [detector], polarity)
            except InputError as error:
                raise InputError(f'{recipe.source}: view "{view}": {error}') from error
            engine, named = detector.engine, f', view "{view}"' * (len(recipe.models) > 1)
            logger.info(
                'model "%s" on %s %s (%s), recipe "%s"%s, polarity %s, %s',
                *(model.name, engine.name, engine.precision, engine.hardware, recipe.name, named),
                *(polarity, _describe_scale(model.card, settings.pixel_mm)),
            )
            views[view] = {
                "model": {"name": model.name, "sha256": model.sha256},
                "engine": engine.name,
                "precision": engine.precision,
                "pixel_mm": settings.pixel_mm,
                "images": settings.layout.digests,
                "sources": [conditioner.description for conditioner in conditioners],
            }
        rules = judge.recipe.model_dump(mode="json", exclude_none=True, exclude={"examples"})
        fingerprint = Fingerprint.of({"recipe": rules, "order": list(views), "views": views})
        return InspectionProgram(recipe.number, recipe.name, inspectors, judge, fingerprint)

    def _detector(self, model: Model, pixel_mm: float | None, floor: float) -> Detector:
        if (key := (model.sha256, pixel_mm, floor)) not in self._opened:
            if model.card.is_undertrained:
                warning = '"%s" missed most flaws of its own training images; do not rely on it'
                logger.warning(warning, model.name)
            engine = open_engine(model, self._device)
            self._opened[key] = model, Detector(engine, model.card, floor, pixel_mm=pixel_mm)
        return self._opened[key][1]


def _describe_scale(card: Card, pixel_mm: float | None) -> str:
    if not pixel_mm:
        return "scale unknown, so frames are taken as they are"
    if card.fit == "resize":
        return f"pixels of {pixel_mm:g} mm, with each frame resized to the model's window"
    zoom, least_mm = card.zoom(pixel_mm), card.resolves_px(pixel_mm) * pixel_mm
    resampled = f" resampled by {zoom:.3g}" if zoom != 1 else ""
    return f"pixels of {pixel_mm:g} mm{resampled}, flaws resolved from {least_mm:.2g} mm"

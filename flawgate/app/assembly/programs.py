"""Criteria and engines, put together the same way for every command."""

import logging
from collections.abc import Mapping, Sequence

from agent.inspection.conditioning import Conditioner
from agent.inspection.view_inspector import ViewInspector
from agent.line.programs import InspectionProgram
from agent.values.fingerprint import Fingerprint
from detector.choices import Device, Polarity
from detector.errors import InputError
from detector.indications import SCORE_FLOOR
from detector.models.card import Card
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.select import open_engine
from flawgate.app.assembly.recipes import LoadedRecipe

logger = logging.getLogger(__name__)


class ProgramBuilder:
    """Views and recipes that use a model in the same way share one engine, and so its batches."""

    def __init__(self, device: Device, polarity: Polarity, min_score: float = 1.0) -> None:
        self._device, self._polarity, self._min_score = device, polarity, min_score
        self._detectors: dict[tuple[str, float | None, float], Detector] = {}

    def open(
        self, criteria: LoadedRecipe, feeds: Mapping[str, Sequence[Conditioner]]
    ) -> InspectionProgram:
        """Start what the views in `feeds` need, and say what their verdicts will rest on."""
        judge, recipe, inspectors, views = criteria.judge, criteria.judge.recipe, {}, {}
        for view, conditioners in feeds.items():
            model, setting = criteria.models[view], judge.settings[view]
            lowest = min(self._min_score, *(check.review_score for check in judge.checks_in(view)))
            detector = self._detector(model, setting.pixel_mm, max(SCORE_FLOOR, lowest))
            try:
                inspectors[view] = ViewInspector(
                    view,
                    judge,
                    detector,
                    self._polarity,
                    average=conditioners[0].average,
                    min_score=self._min_score,
                )
            except InputError as error:
                raise InputError(f'{criteria.source}: view "{view}": {error}') from error
            engine, named = detector.engine, f', view "{view}"' * (len(judge.settings) > 1)
            logger.info(
                'model "%s" on %s %s (%s), recipe "%s"%s, polarity %s, %s',
                *(model.name, engine.name, engine.precision, engine.hardware, recipe.name, named),
                *(self._polarity, _describe_scale(model.card, setting.pixel_mm)),
            )
            views[view] = {
                "model": {"name": model.name, "sha256": model.sha256},
                "engine": engine.name,
                "precision": engine.precision,
                "pixel_mm": setting.pixel_mm,
                "images": setting.layout.digests,
                "sources": [conditioner.description for conditioner in conditioners],
            }
        rules = recipe.model_dump(mode="json", exclude_none=True, exclude={"examples"})
        fingerprint = Fingerprint.of({"recipe": rules, "order": list(views), "views": views})
        return InspectionProgram(recipe.number, recipe.name, inspectors, judge, fingerprint)

    def _detector(self, model: Model, pixel_mm: float | None, floor: float) -> Detector:
        if (key := (model.sha256, pixel_mm, floor)) not in self._detectors:
            if model.card.is_undertrained:
                logger.warning(
                    '"%s" missed most flaws of its own training images; do not rely on it',
                    model.name,
                )
            engine = open_engine(model, self._device)
            self._detectors[key] = Detector(engine, model.card, floor, pixel_mm=pixel_mm)
        return self._detectors[key]


def _describe_scale(card: Card, pixel_mm: float | None) -> str:
    if not pixel_mm:
        return "scale unknown, so frames are taken as they are"
    if card.fit == "resize":
        return f"pixels of {pixel_mm:g} mm, with each frame resized to the model's window"
    zoom, least_mm = card.zoom(pixel_mm), card.resolves_px(pixel_mm) * pixel_mm
    resampled = f" resampled by {zoom:.3g}" if zoom != 1 else ""
    return f"pixels of {pixel_mm:g} mm{resampled}, flaws resolved from {least_mm:.2g} mm"

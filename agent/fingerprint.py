"""Everything but the pixels that a verdict depends on."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Self

from agent.conditioning import Conditioner
from agent.rules.recipe import Recipe
from detector.models.model import Model
from detector.runtime.detector import Detector


@dataclass(frozen=True)
class Fingerprint:
    """A set-up, as canonical JSON. The same pixels under the same digest give the same verdict."""

    json: str

    @classmethod
    def of(
        cls,
        model: Model,
        detector: Detector,
        recipe: Recipe,
        views: tuple[str, ...],
        conditioners: Sequence[Conditioner],
    ) -> Self:
        """Describe a set-up. The fitness gates are fixed by the software's version."""
        setup = {
            "software": version("flawgate"),
            "model": {"name": model.name, "sha256": model.sha256},
            "engine": detector.engine.name,
            "precision": detector.engine.precision,
            "sources": [conditioner.description for conditioner in conditioners],
            "pixel_mm": detector.pixel_mm,
            "views": views,
            "recipe": recipe.model_dump(exclude_none=True),
        }
        return cls(json.dumps(setup, sort_keys=True))

    @property
    def digest(self) -> str:
        """The SHA-256 that is stored with each verdict."""
        return hashlib.sha256(self.json.encode()).hexdigest()

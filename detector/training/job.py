"""What is to be trained, on what, and for how long; and the parts that follow from that."""

import hashlib
from dataclasses import dataclass

import numpy as np
import torch

from detector.arrays import FloatArray
from detector.data.splits import MANIFEST
from detector.models.architecture import Architecture
from detector.models.card import Card
from detector.models.convert import to_network
from detector.models.families import FAMILIES, Family
from detector.models.model import Model
from detector.models.network import Network
from detector.models.objectives.objective import Objective
from detector.training.preset import Preset
from detector.training.training_data import TrainingData

_ANCHOR_SAMPLE = 600


@dataclass(frozen=True)
class Job:
    """A run ends when its minutes or its epochs are used up, whichever is first."""

    data: TrainingData
    architecture: Architecture
    preset: Preset
    minutes: float | None
    epochs: float | None = None
    start: Model | None = None
    """A model to fine-tune."""
    seed: int = 0

    @property
    def family(self) -> Family:
        """The network's entry in the registry."""
        return FAMILIES[self.architecture.family]

    @property
    def card(self) -> Card:
        """The card, before the thresholds are set."""
        data, layout = self.data, self.family.layout
        resize = self.preset.fit == "resize" and bool(data.manifest)
        # To a network that sees only a neighbourhood, a whole frame looks like any crop.
        whole = self.family.receptive_field_px and not resize
        outlined = layout == "heatmap" and data.examples.outlined
        origin = f", from {self.start.name} ({self.start.card.trained_on})" if self.start else ""
        return Card(
            classes=data.examples.classes,
            architecture=self.architecture,
            layout="outlined-heatmap" if whole and outlined else layout,
            window=None if whole else (data.side, data.side),
            fit="resize" if resize else "tile",
            padding="mirror" if data.examples.outlined else "flat",
            pixel_mm=data.pixel_mm,
            trained_on=data.description + origin,
        )

    @property
    def digest(self) -> str:
        """Tells this job from any other."""
        budget = self.minutes, self.epochs, self.seed, self.start and self.start.sha256
        text = f"{self.card!r}{self.preset!r}{budget}"
        return hashlib.sha256(
            text.encode() + MANIFEST.dump_json(list(self.data.manifest))
        ).hexdigest()

    def share_done(self, seconds: float, images: int) -> float:
        """Say how much of the budget is used."""
        of_time = seconds / (60 * self.minutes) if self.minutes else 0
        return max(of_time, images / (self.epochs * self.data.epoch) if self.epochs else 0)

    def prepare(self) -> tuple[Network, Objective]:
        """Make the network to start from, and its objective."""
        torch.manual_seed(self.seed)
        classes = self.data.examples.classes
        network, make_objective = self.family.build(self.architecture, len(classes))
        if self.start:
            own, theirs = network.state_dict(), to_network(self.start).state_dict()
            # Layers whose size follows the classes or a modification start afresh.
            fitting = {k: v for k, v in theirs.items() if k in own and own[k].shape == v.shape}
            network.load_state_dict(fitting, strict=False)
            network.body.keep_head(theirs, self.start.card.classes, classes)
        return network, make_objective(classes, None if self.start else self._flaw_sizes)

    def _flaw_sizes(self) -> FloatArray:
        rng, shape = np.random.default_rng(self.seed), (self.data.side,) * 2
        sizes: list[FloatArray] = []
        while len(sizes) < _ANCHOR_SAMPLE:
            flaws = self.data.examples.draw(rng, shape).flaws
            sizes += [flaw.xyxy[2:] - flaw.xyxy[:2] for flaw in flaws]
        return np.array(sizes)

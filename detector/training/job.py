"""What is to be trained, on what, and for how long; and the parts that follow from that."""

import hashlib
from dataclasses import dataclass

import numpy as np
import torch

from detector.arrays import FloatArray
from detector.choices import Modification
from detector.data.splits import MANIFEST
from detector.models.architecture import Architecture
from detector.models.card import Card, OutputLayout
from detector.models.convert import build, to_network
from detector.models.flawnet import Flawnet
from detector.models.model import Model
from detector.models.network import Network
from detector.models.objectives.anchors import AnchorObjective, fit_anchors
from detector.models.objectives.dual import DualObjective
from detector.models.objectives.heat import HeatmapObjective
from detector.models.objectives.objective import Objective
from detector.models.objectives.overlap import ciou_loss, eiou_loss
from detector.models.yolov5 import YoloV5
from detector.training.preset import Preset
from detector.training.training_data import TrainingData

_ANCHOR_SAMPLE = 600
_LAYOUTS: dict[str, OutputLayout] = {
    "flawnet": "heatmap",
    "yolov5s": "yolov5",
    "yolov10n": "end-to-end",
}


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
    def card(self) -> Card:
        """The card, before the thresholds are set."""
        data, layout = self.data, _LAYOUTS[self.architecture.family]
        resize = self.preset.fit == "resize" and bool(data.manifest)
        # Flawnet sees only a neighbourhood, so a whole frame looks to it like any crop.
        whole = layout == "heatmap" and not resize
        origin = f", from {self.start.name} ({self.start.card.trained_on})" if self.start else ""
        return Card(
            classes=data.examples.classes,
            architecture=self.architecture,
            layout="outlined-heatmap" if whole and data.examples.outlined else layout,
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
        network = build(self.architecture, len(classes))
        if self.start:
            own, theirs = network.state_dict(), to_network(self.start).state_dict()
            # Layers whose size follows the classes or a modification start afresh.
            fitting = {k: v for k, v in theirs.items() if k in own and own[k].shape == v.shape}
            network.load_state_dict(fitting, strict=False)
            if isinstance(network.body, Flawnet):
                network.body.keep_head(theirs, self.start.card.classes, classes)
        if isinstance(network.body, YoloV5):
            if not self.start:
                network.body.anchors_px.copy_(fit_anchors(self._flaw_sizes()))
            box_loss = eiou_loss if Modification.EIOU in self.architecture else ciou_loss
            return network, AnchorObjective(classes, network.body.anchors_px.clone(), box_loss)
        is_flawnet = self.architecture.family == "flawnet"
        return network, HeatmapObjective(classes) if is_flawnet else DualObjective(classes)

    def _flaw_sizes(self) -> FloatArray:
        rng, shape = np.random.default_rng(self.seed), (self.data.side,) * 2
        sizes: list[FloatArray] = []
        while len(sizes) < _ANCHOR_SAMPLE:
            flaws = self.data.examples.draw(rng, shape).flaws
            sizes += [flaw.xyxy[2:] - flaw.xyxy[:2] for flaw in flaws]
        return np.array(sizes)

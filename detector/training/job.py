"""What is to be trained, on what, and for how long; and the parts that follow from that."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from detector.arrays import FloatArray
from detector.choices import Modification, Split
from detector.data.crops import Crops
from detector.data.dataset import Item, classes_of
from detector.data.splits import MANIFEST, split_items
from detector.errors import InputError
from detector.labels import Example, Examples
from detector.models.architecture import Architecture
from detector.models.card import ALIGN, Card, Layout
from detector.models.convert import build, to_network
from detector.models.model import Model
from detector.models.network import Network
from detector.models.yolov5 import YoloV5
from detector.synthesis.simulator import WeldSimulator
from detector.training.objectives.anchors import AnchorObjective, fit_anchors
from detector.training.objectives.dual import DualObjective
from detector.training.objectives.heat import HeatmapObjective
from detector.training.objectives.objective import Objective
from detector.training.objectives.overlap import ciou_loss, eiou_loss
from detector.training.preset import Preset

_SIMULATED_EPOCH = 10_000
_SAMPLE = 300
_LAYOUTS: dict[str, Layout] = {"flawnet": "heatmap", "yolov5s": "yolov5", "yolov10n": "end-to-end"}


@dataclass(frozen=True)
class Material:
    """The data of a run."""

    description: str
    examples: Examples
    side: int
    """Of the training crops."""
    epoch: int
    """Crops that make one epoch."""
    sample: Sequence[Example]
    """Whole training images, on which the thresholds are set."""
    validation: Sequence[Example] = ()
    split_json: bytes = b"[]"

    @classmethod
    def simulated(cls, preset: Preset, seed: int) -> Self:
        """Draw on the weld simulator, whose variety is its own augmentation."""
        simulator, rng = WeldSimulator(), np.random.default_rng([seed, 1 << 32])
        sample = [simulator.draw(rng, (640, 640)) for _ in range(_SAMPLE)]
        return cls("simulated welds", simulator, preset.window, _SIMULATED_EPOCH, sample)

    @classmethod
    def labelled(
        cls, name: str, items: Sequence[Item], preset: Preset, hold_out: float, seed: int
    ) -> Self:
        """Split labelled images, before anything is cropped or augmented."""
        entries = split_items(items, hold_out, seed)
        train, val = (
            [item for item, entry in zip(items, entries, strict=True) if entry.split is split]
            for split in (Split.TRAIN, Split.VAL)
        )
        if not (classes := classes_of(train)):
            raise InputError(f"{name}: no training image has a labelled flaw to learn from")
        examples, resize = [item.example for item in train], preset.fit == "resize"
        crops = Crops(examples, classes, preset.augmentation, resize=resize)
        largest = max(max(example.pixels.shape) for example in examples)
        own_size = max(2 * ALIGN, largest + -largest % ALIGN)
        side = preset.window if resize else min(preset.window, own_size)
        return cls(
            f"{len(train)} labelled images of {name}",
            crops,
            side,
            crops.windows_to_cover(side),
            _spread(examples),
            _spread([item.example for item in val]),
            MANIFEST.dump_json(entries),
        )


def _spread(examples: list[Example]) -> list[Example]:
    return examples[:: 1 + len(examples) // _SAMPLE]


@dataclass(frozen=True)
class Job:
    """A run ends when its minutes or its epochs are used up, whichever is first."""

    material: Material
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
        material, layout = self.material, _LAYOUTS[self.architecture.family]
        resize = self.preset.fit == "resize" and not material.examples.simulated
        # Flawnet sees only a neighbourhood, so a whole frame looks to it like any crop.
        whole = layout == "heatmap" and not resize
        origin = f", from {self.start.name} ({self.start.card.trained_on})" if self.start else ""
        return Card(
            classes=material.examples.classes,
            architecture=self.architecture,
            layout="chained-heatmap" if whole and material.examples.simulated else layout,
            window=None if whole else (material.side, material.side),
            fit="resize" if resize else "tile",
            padding="mirror" if material.examples.simulated else "flat",
            trained_on=material.description + origin,
        )

    @property
    def digest(self) -> str:
        """Tells this job from any other."""
        budget = self.minutes, self.epochs, self.seed, self.start and self.start.sha256
        text = f"{self.card!r}{self.preset!r}{budget}"
        return hashlib.sha256(text.encode() + self.material.split_json).hexdigest()

    def share_done(self, seconds: float, images: int) -> float:
        """Say how much of the budget is used."""
        of_time = seconds / (60 * self.minutes) if self.minutes else 0
        return max(of_time, images / (self.epochs * self.material.epoch) if self.epochs else 0)

    def prepare(self) -> tuple[Network, Objective]:
        """Make the network to start from, and its objective."""
        torch.manual_seed(self.seed)
        classes = self.material.examples.classes
        network = build(self.architecture, len(classes))
        if self.start:
            own, theirs = network.state_dict(), to_network(self.start).state_dict()
            # Layers whose size follows the classes or a modification start afresh.
            fitting = {k: v for k, v in theirs.items() if k in own and own[k].shape == v.shape}
            network.load_state_dict(fitting, strict=False)
        if isinstance(network.body, YoloV5):
            if not self.start:
                network.body.anchors_px.copy_(fit_anchors(self._flaw_sizes()))
            box_loss = eiou_loss if Modification.EIOU in self.architecture else ciou_loss
            return network, AnchorObjective(classes, network.body.anchors_px.clone(), box_loss)
        is_flawnet = self.architecture.family == "flawnet"
        return network, HeatmapObjective(classes) if is_flawnet else DualObjective(classes)

    def _flaw_sizes(self) -> FloatArray:
        rng, shape = np.random.default_rng(self.seed), (self.material.side,) * 2
        sizes: list[FloatArray] = []
        while len(sizes) < 2 * _SAMPLE:
            flaws = self.material.examples.draw(rng, shape).flaws
            sizes += [flaw.xyxy[2:] - flaw.xyxy[:2] for flaw in flaws]
        return np.array(sizes)

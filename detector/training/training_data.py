"""The data of a run: simulated, labelled, of good parts with virtual flaws, or both of the last."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from numpy.random import Generator

from detector.arrays import Pixels
from detector.choices import Split
from detector.data.chains import with_chains
from detector.data.crops import Crops
from detector.data.dataset import Item, classes_of
from detector.data.duplicates import signature
from detector.data.mixing import Aliased, Mixture, Reshown, Seeded
from detector.data.splits import Entry, describe_leak, split_items
from detector.errors import InputError
from detector.labels import Example, Examples
from detector.models.card import ALIGN
from detector.synthesis.implant import CLEAR
from detector.synthesis.simulator import Simulator
from detector.synthesis.virtual import VirtualFlaws
from detector.training.preset import Preset

logger = logging.getLogger(__name__)

_SIMULATED_EPOCH = 10_000
_SAMPLE, _SAMPLE_SHAPE = 1000, (640, 640)
_SIMULATED_SHARE = 0.35  # beside good parts, so that what they do not show is not forgotten

_REHEARSED_SHARE = 0.35
_VIRTUAL_SHARE = 0.4  # beside labels


@dataclass(frozen=True)
class TrainingData:
    """What a network is shown, and what its thresholds are set on."""

    description: str
    examples: Examples
    side: int
    """Of the training crops."""
    epoch: int
    """Crops that make one epoch."""
    sample: Sequence[Example]
    """Whole images with flaws, on which the thresholds are set."""
    sound: Sequence[Example] = ()
    """Whole images without, which the thresholds must let pass."""
    validation: Sequence[Example] = ()
    manifest: Sequence[Entry] = ()
    pixel_mm: float | None = None
    is_drawn: bool = False
    """Whether so many examples are simulated that making them needs cores of its own."""

    @classmethod
    def simulated(cls, simulator: Simulator, preset: Preset, seed: int) -> Self:
        """Draw on a simulator, whose variety is its own augmentation."""
        return cls(
            f"simulated {simulator.name}s",
            Reshown(simulator),
            preset.window,
            _SIMULATED_EPOCH,
            Seeded(lambda rng: simulator.draw(rng, _SAMPLE_SHAPE), _SAMPLE, seed),
            Seeded(lambda rng: simulator.part(rng, _SAMPLE_SHAPE, flawed=False), _SAMPLE, seed),
            pixel_mm=simulator.pixel_mm,
            is_drawn=True,
        )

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
            raise InputError(
                f"{name}: no training image has a labelled flaw; if all show good parts, use --good"
            )
        examples, resize = [item.example for item in train], preset.fit == "resize"
        side = _side(preset, [example.pixels for example in examples])
        shown = examples if resize else [with_chains(example, side) for example in examples]
        crops = Crops(shown, classes, preset.augmentation, resize=resize)
        return cls(
            f"{len(train)} labelled images of {name}",
            crops,
            side,
            crops.windows_to_cover(side),
            examples,
            validation=[item.example for item in val],
            manifest=entries,
        )

    @classmethod
    def good(
        cls,
        name: str,
        items: Sequence[Item],
        images: Sequence[Pixels],
        simulator: Simulator,
        preset: Preset,
        seed: int,
    ) -> Self:
        """Put the simulator's flaws into `images`, which are the items' pictures made clean."""
        examples = [Example(image, []) for image in images]
        # With no box to spoil, a picture can be turned as the part may be.
        how = preset.augmentation.replace(turn_deg=180)
        crops = Crops(examples, (), how, resize=preset.fit == "resize", padding="mirror")
        virtual, side = VirtualFlaws(crops, images, simulator.kinds), _side(preset, images)

        def spoilt(rng: Generator) -> Example:
            if preset.fit == "resize":
                return virtual.draw(rng, (side, side))
            return virtual.spoil(rng, images[int(rng.integers(len(images)))])

        return cls(
            f"{len(items)} good parts of {name} with virtual {simulator.name} flaws",
            Reshown(Mixture({virtual: 1 - _SIMULATED_SHARE, simulator: _SIMULATED_SHARE})),
            side,
            max(_SIMULATED_EPOCH // 10, crops.windows_to_cover(side)),
            Seeded(spoilt, _SAMPLE // 5, seed),
            examples,
            manifest=[
                Entry(name=item.name, split=Split.TRAIN, signature=signature(item.example.pixels))
                for item in items
            ],
            is_drawn=True,
        )

    def rehearsing(self, simulator: Simulator, aliases: Mapping[str, str]) -> Self:
        """Mix in simulated parts, so that a bundled model keeps what the labels do not show."""
        # How faint a flaw may be is for the labels to say.
        simulated = Reshown(Aliased(type(simulator)(CLEAR), aliases))
        return replace(
            self,
            examples=Mixture({self.examples: 1 - _REHEARSED_SHARE, simulated: _REHEARSED_SHARE}),
            epoch=round(self.epoch / (1 - _REHEARSED_SHARE)),
        )

    def mixed_with(self, good: Self) -> Self:
        """Add virtual flaws to labelled ones. The real ones still set the thresholds."""
        judged = [entry for entry in self.manifest if entry.split is not Split.TRAIN]
        if leak := describe_leak(good.manifest, judged):
            logger.warning("%s", leak)
        return replace(
            self,
            description=f"{self.description} and {good.description}",
            examples=Mixture({self.examples: 1 - _VIRTUAL_SHARE, good.examples: _VIRTUAL_SHARE}),
            epoch=round(self.epoch / (1 - _VIRTUAL_SHARE)),
            sound=good.sound,
            manifest=[*self.manifest, *good.manifest],
            is_drawn=True,
        )


def _side(preset: Preset, images: Sequence[Pixels]) -> int:
    largest = max(max(image.shape) for image in images)
    own_size = max(2 * ALIGN, largest + -largest % ALIGN)
    return preset.window if preset.fit == "resize" else min(preset.window, own_size)

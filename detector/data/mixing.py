"""Supplies of examples that are made of other supplies."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from detector.arrays import Shape
from detector.data.chains import as_if_labelled
from detector.labels import Example, Examples

_SHOWINGS = 6
_KEPT_PIXELS = 1200 * 256 * 256  # with far fewer, a network learns them by heart


class Mixture:
    """Draws from several supplies, each with its own weight."""

    def __init__(self, weights: Mapping[Examples, float]) -> None:
        self._supplies = list(weights)
        self._chances = np.divide(list(weights.values()), sum(weights.values()))
        self.classes = tuple(dict.fromkeys(name for one in weights for name in one.classes))
        self.outlined = all(one.outlined for one in weights)

    def draw(self, rng: Generator, shape: Shape) -> Example:
        return self._supplies[rng.choice(len(self._supplies), p=self._chances)].draw(rng, shape)


class Aliased:
    """Simulated flaws under the labels' names. One with no alias teaches only its place."""

    classes: tuple[str, ...] = ()
    outlined = False

    def __init__(self, examples: Examples, aliases: Mapping[str, str]) -> None:
        self._examples, self._aliases = examples, aliases

    def draw(self, rng: Generator, shape: Shape) -> Example:
        example = self._examples.draw(rng, shape)
        flaws = [
            as_if_labelled(replace(flaw, name=self._aliases.get(flaw.name, "")), shape[0])
            for flaw in example.flaws
        ]
        return Example(example.pixels, flaws)


class Reshown:
    """Shows each square example several times, mirrored and far apart, since making one is slow."""

    def __init__(self, examples: Examples) -> None:
        self.classes, self.outlined, self._examples = examples.classes, examples.outlined, examples
        self._kept: deque[Example] = deque()

    def draw(self, rng: Generator, shape: Shape) -> Example:
        fullness = len(self._kept) * shape[0] * shape[1] / _KEPT_PIXELS
        if rng.random() < (1 - 1 / _SHOWINGS) * min(1, 4 * fullness):
            return self._kept[int(rng.integers(len(self._kept)))].mirrored(int(rng.integers(1, 8)))
        if fullness >= 1:
            self._kept.popleft()
        self._kept.append(self._examples.draw(rng, shape))
        return self._kept[-1]


@dataclass(frozen=True)
class Seeded(Sequence[Example]):
    """A fixed list of examples, each of which is made only when it is asked for."""

    make: Callable[[Generator], Example]
    length: int
    seed: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, number: int) -> Example:  # type: ignore[override]
        return self.make(np.random.default_rng([self.seed, 1 << 32, range(self.length)[number]]))

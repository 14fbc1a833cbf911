"""What the training loop needs of a family."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from detector.arrays import FloatArray
from detector.labels import Example

Encoded = Sequence[NDArray[Any]]


class Objective(Protocol):
    """Its arrays are batched by padding their first axis with zeros."""

    def encode(self, rng: np.random.Generator, example: Example) -> Encoded:
        """Return the counts to show, as 1 x H x W, and then the targets."""

    def __call__(self, output: Any, /, *targets: Tensor) -> Tensor:
        """Return the loss of a batch, given what the body's `for_loss` made of it."""


type MakeObjective = Callable[[Sequence[str], Callable[[], FloatArray] | None], Objective]
"""Takes the classes and, for a network that starts from nothing, a sample of the flaws' sizes."""


def encode_boxes(example: Example, classes: Sequence[str]) -> Encoded:
    """Give the counts, and a row of corners and class number for each flaw, then one of zeros."""
    rows = [[*flaw.xyxy, classes.index(flaw.name)] for flaw in example.flaws]
    return [example.pixels[None].astype(np.uint16, "C"), np.array([*rows, [0] * 5], np.float32)]

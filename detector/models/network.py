"""What all our networks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor, nn


class Body(nn.Module, ABC):
    """The learnt part of a network, which may run at any precision."""

    @abstractmethod
    def features(self, image: Tensor) -> list[Tensor]:
        """Return the maps that the head reads, finest first."""

    @abstractmethod
    def predict(self, features: list[Tensor]) -> Tensor:
        """Return the output in the card's layout."""

    @abstractmethod
    def confidences(self, output: Tensor) -> Tensor:
        """Pick the scores, from 0 to 1, out of `predict`'s output."""

    def keep_head(
        self, weights: Mapping[str, Tensor], their_classes: Sequence[str], classes: Sequence[str]
    ) -> None:
        """Take over another network's outputs for the classes that both have, if that can be."""

    def for_loss(self, image: Tensor) -> Any:
        """Return what the family's loss needs."""
        return self(image).float()

    def forward(self, image: Tensor) -> Tensor:
        return self.predict(self.features(image))


class Network(nn.Module):
    """A front end that needs float32 and learns nothing, and a body."""

    def __init__(self, front: nn.Module, body: Body) -> None:
        super().__init__()
        self.front, self.body = front, body

    def forward(self, counts: Tensor) -> Tensor:
        output: Tensor = self.body(self.front(counts))
        return output

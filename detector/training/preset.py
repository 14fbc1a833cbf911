"""How to train. `config/training/` holds the papers' recipes in this form."""

from typing import Literal

from pydantic import Field

from detector.data.augmentation import Augmentation
from detector.models.card import Fit, WindowSide
from detector.schema import Schema


class Preset(Schema):
    """The defaults are for the most learning in a few minutes."""

    optimiser: Literal["muon", "adamw", "sgd"] | None = None
    """By default Muon for Flawnet, and AdamW for the others."""
    rate: float | None = Field(None, gt=0, le=1)
    """The peak learning rate. By default it suits the optimiser and the network."""
    momentum: float = Field(0.9, gt=0, lt=1)
    weight_decay: float = Field(0.03, ge=0, le=1)
    batch: int = Field(16, ge=2, le=1024)
    epochs: float | None = Field(None, gt=0)
    """Used when the command gives neither epochs nor minutes."""
    window: WindowSide = 256
    """Side of the training crops; images that are smaller than that keep their own size."""
    fit: Fit = "tile"
    augmentation: Augmentation = Augmentation()

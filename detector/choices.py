"""What a user picks by name. It imports nothing, so the command line can offer these at once."""

from enum import StrEnum


class Polarity(StrEnum):
    """How missing metal looks in the picture."""

    VOIDS_BRIGHT = "voids-bright"
    VOIDS_DARK = "voids-dark"


class Device(StrEnum):
    """Where to compute."""

    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"

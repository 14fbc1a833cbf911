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


class Modification(StrEnum):
    """One change that a paper makes to its baseline."""

    NCA = "nca"
    BIFPN = "bifpn"
    EIOU = "eiou"
    AKCONV = "akconv"
    FASTER = "faster"
    DYSAMPLE = "dysample"
    DYNAMIC_SCOPE = "dynamic-scope"
    """DySample's other form, in which the reach of the offsets is learnt too."""


class Split(StrEnum):
    """A share of a labelled folder."""

    TRAIN = "train"
    VAL = "val"
    TEST = "test"


class SizeAxis(StrEnum):
    """What the logit of the probability of detection is a straight line in."""

    LINEAR = "linear"
    LOG = "log"

"""The registry of networks. A new family needs its own modules, and one entry here.

Torch is loaded only when a network is built, so the command line and the CPU engine can read this.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from detector.choices import Modification

if TYPE_CHECKING:
    from detector.models.architecture import Architecture
    from detector.models.card import OutputLayout
    from detector.models.network import Network
    from detector.models.objectives.objective import MakeObjective

    type Built = tuple[Network, MakeObjective]


@dataclass(frozen=True)
class Family:
    """All that the rest of Flawgate asks about a kind of network."""

    build: Callable[[Architecture, int], Built]
    """Makes it for a number of classes, and names its loss."""
    layout: OutputLayout
    """Picks the decoder of its output."""
    stride: int = 8
    receptive_field_px: int | None = None
    """How far it sees to each side. None is a whole window, so it is run in windows."""
    variants: Mapping[str, tuple[Modification, ...]] = field(default_factory=dict)
    options: tuple[Modification, ...] = ()
    """The modifications that no variant has."""
    optimiser: str = "adamw"
    rate: float = 2e-3
    trial_pixels: int = 15_000_000
    """Its thresholds are set on at most so many."""


def _flawnet(architecture: Architecture, classes: int) -> Built:
    from detector.layers.contrast import LocalContrast
    from detector.models import flawnet, network
    from detector.models.objectives.heat import HeatmapObjective

    built = network.Network(LocalContrast(), flawnet.Flawnet(classes))
    return built, lambda names, _: HeatmapObjective(names)


def _yolov5(architecture: Architecture, classes: int) -> Built:
    from detector.layers.standardise import Standardise
    from detector.models import network, yolov5
    from detector.models.objectives.anchors import objective_for

    body = yolov5.YoloV5(architecture, classes)
    return network.Network(Standardise(), body), objective_for(body, architecture)


def _yolov10(architecture: Architecture, classes: int) -> Built:
    from detector.layers.standardise import Standardise
    from detector.models import network, yolov10
    from detector.models.objectives.dual import DualObjective

    built = network.Network(Standardise(), yolov10.YoloV10(architecture, classes))
    return built, lambda names, _: DualObjective(names)


_X = Modification.NCA, Modification.BIFPN, Modification.EIOU
_AFD = Modification.AKCONV, Modification.FASTER, Modification.DYSAMPLE
FAMILIES = {
    "flawnet": Family(
        _flawnet, "heatmap", 8, 288, optimiser="muon", rate=4e-3, trial_pixels=130_000_000
    ),
    "yolov5s": Family(_yolov5, "yolov5", variants={"x-yolov5s": _X}),
    "yolov10n": Family(
        _yolov10,
        "end-to-end",
        variants={"afd-yolov10": _AFD},
        options=(Modification.DYNAMIC_SCOPE,),
    ),
}
DEFAULT = "flawnet"
"""That of the bundled models."""


def networks() -> dict[str, tuple[str, tuple[Modification, ...]]]:
    """Give the family and the modifications of each name that `--arch` takes."""
    return {
        name: (key, modifications)
        for key, family in FAMILIES.items()
        for name, modifications in {key: (), **family.variants}.items()
    }

"""The parts that come down the demo's line: simulated ones, or a user's images."""

import itertools
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adapters.plc.signals import ID_BYTES
from detector.arrays import Pixels
from detector.choices import Polarity
from detector.errors import InspectionError
from detector.images import read_image
from detector.synthesis.simulator import Simulator

SHAPE = (640, 640)
_FLAWED = 0.35


@dataclass(frozen=True, eq=False)
class Part:
    """A part, and what the panel sees of it."""

    id: str
    pixels: Pixels | None
    error: str | None = None
    origin: str | None = None
    flawed: bool | None = None
    """The truth, where it is known."""


def simulated_parts(simulator: Simulator, seed: int, polarity: Polarity) -> Iterator[Part]:
    """Make parts without end, about a third of them flawed."""
    rng = np.random.default_rng(seed)
    for part_id in _fresh_ids():
        flawed = bool(rng.random() < _FLAWED)
        pixels = simulator.part(rng, SHAPE, flawed=flawed).pixels
        yield Part(part_id, ~pixels if polarity is Polarity.VOIDS_DARK else pixels, flawed=flawed)


def parts_from_files(paths: Sequence[Path]) -> Iterator[Part]:
    """Make each file a part, whose id ends with as much of the file's name as a PLC can hold."""
    for path, prefix in zip(paths, _fresh_ids(), strict=False):
        origin = str(path).encode(errors="backslashreplace").decode()
        name = Path(origin)
        part_id = f"{prefix}-{name.stem}".encode()[:ID_BYTES].decode(errors="ignore")
        try:
            yield Part(part_id, read_image(path), origin=origin)
        except InspectionError as error:
            yield Part(part_id, None, f"{name.name}: {error}", origin)


def _fresh_ids() -> Iterator[str]:
    run = secrets.token_hex(3)
    return (f"{run}-{number:04}" for number in itertools.count(1))

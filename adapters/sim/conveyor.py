"""The parts that come down the demo's line: simulated ones, or a user's images."""

import itertools
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adapters.plc.signals import ID_BYTES
from agent.values.verdicts import SIMULATED
from detector.arrays import Pixels
from detector.choices import Polarity
from detector.correction.bad_pixels import BadPixels
from detector.errors import InspectionError
from detector.images.page import Page
from detector.images.reader import read_pages
from detector.synthesis.simulator import Simulator

SHAPE = (640, 640)
_FLAWED = 0.35


@dataclass(frozen=True, eq=False)
class SimulatedPart:
    """A part, and what the panel sees of it."""

    id: str
    frames: Sequence[Pixels]
    error: str | None = None
    origin: str | None = None
    flawed: bool | None = None
    """The truth, where it is known."""


def simulated_parts(simulator: Simulator, seed: int, polarity: Polarity) -> Iterator[SimulatedPart]:
    """Make parts without end, about a third of them flawed."""
    rng = np.random.default_rng(seed)
    for part_id in _fresh_ids():
        flawed = bool(rng.random() < _FLAWED)
        pixels = simulator.part(rng, SHAPE, flawed=flawed).pixels
        yield SimulatedPart(
            part_id,
            [~pixels if polarity is Polarity.VOIDS_DARK else pixels],
            origin=SIMULATED,
            flawed=flawed,
        )


def parts_from_files(paths: Sequence[Path], polarity: Polarity) -> Iterator[SimulatedPart]:
    """Make each file a part, whose id ends with as much of the file's name as a PLC can hold."""
    for path, prefix in zip(paths, _fresh_ids(), strict=False):
        origin = str(path).encode(errors="backslashreplace").decode()
        name = Path(origin)
        part_id = f"{prefix}-{name.stem}".encode()[:ID_BYTES].decode(errors="ignore")
        try:
            yield SimulatedPart(
                part_id, [_shown(page, polarity) for page in read_pages(path)], origin=origin
            )
        except InspectionError as error:
            yield SimulatedPart(part_id, [], f"{name.name}: {error}", origin)


def _shown(page: Page, polarity: Polarity) -> Pixels:
    """Give a page as a panel of this polarity would send it. The wire has no mask."""
    if page.missing is not None and len((bad := BadPixels(page.missing)).holes_xy):
        raise InspectionError("part of it holds no data")
    if page.missing is not None:
        bad.mend(page.pixels)
    return page.pixels if page.polarity in (None, polarity) else ~page.pixels


def _fresh_ids() -> Iterator[str]:
    run = secrets.token_hex(3)
    return (f"{run}-{number:04}" for number in itertools.count(1))

"""What the line and the web process tell each other. The web process asks, and the line answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adapters.web.settings import WebSettings
from agent.rules.layout import Layout
from agent.values.events import Decision
from agent.values.frames import Pairing
from agent.values.scenes import Scene
from agent.values.verdicts import Mode
from detector.arrays import Pixels

type State = dict[str, Any]
"""The line at one moment, as the API gives it."""


@dataclass(frozen=True)
class ViewConfig:
    """One view of a recipe that is in force."""

    layout: Layout
    pixel_mm: float | None
    classes: tuple[str, ...]
    polygons: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class StationConfig:
    """What the web process is told at its start."""

    settings: WebSettings
    folder: Path
    data_dir: Path
    cell: str
    mode: Mode
    recipes: dict[int, str]
    views: dict[tuple[int, str], ViewConfig]
    """By the recipe's number and the view's name."""
    demo_password: str | None = None


@dataclass(frozen=True, eq=False)
class Preview:
    """A frame with what was found in it."""

    number: int
    pairing: Pairing
    part_id: str
    pixels: Pixels
    inverted: bool
    """Whether `pixels` are the negative of what came."""
    scene: Scene | None = None


@dataclass(frozen=True)
class PreviewRequest:
    """Asks for the frame on show, or for the latest of one view."""

    view: tuple[int, str] | None = None


type Question = PreviewRequest | Decision | None
"""None asks for the state, if there is a new one."""

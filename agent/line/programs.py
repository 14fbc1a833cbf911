"""A recipe that is ready to run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from agent.inspection.view_inspector import ViewInspector
from agent.values.fingerprint import Fingerprint
from agent.values.scenes import Scene
from agent.values.verdicts import Reason


@dataclass(frozen=True, eq=False)
class InspectionProgram:
    """All that a part of one type is held to. A part keeps the one that it began with."""

    number: int
    name: str
    inspectors: Mapping[str, ViewInspector]
    """By view, in the order in which a PLC numbers them."""
    judge: Callable[[Sequence[Scene]], list[Reason]]
    fingerprint: Fingerprint

    def is_called(self, key: int | str) -> bool:
        """Whether this is its number or its name."""
        return key in (self.number, self.name)

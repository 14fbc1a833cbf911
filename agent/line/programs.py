"""Recipes that are ready to run, and the one table of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from agent.inspection.view_inspector import ViewInspector
from agent.values.fingerprint import Fingerprint
from agent.values.scenes import Scene
from agent.values.verdicts import Reason
from detector.arrays import Shape
from detector.runtime.detector import Detector


@dataclass(frozen=True, eq=False)
class InspectionProgram:
    """All that a part of one type is held to. A part keeps the program that it began with."""

    number: int
    name: str
    inspectors: Mapping[str, ViewInspector]
    """By view, in the order in which a PLC numbers them."""
    judge: Callable[[Sequence[Scene]], list[Reason]]
    fingerprint: Fingerprint

    def is_called(self, key: int | str | None) -> bool:
        """Whether this is its number or its name."""
        return key in (self.number, self.name)


class ProgramTable:
    """The programs of a line. The tracker, the approvals and the PLC link ask it each time."""

    def __init__(self, programs: Sequence[InspectionProgram]) -> None:
        self._programs = programs
        self.chosen: int | None = programs[0].number if len(programs) == 1 else None
        """The recipe of a part that begins with a frame which names none."""

    def __iter__(self) -> Iterator[InspectionProgram]:
        return iter(self._programs)

    def find(self, key: int | str | None) -> InspectionProgram:
        """Look one up. A part whose recipe is unknown gets the first, to fault under it."""
        return next((one for one in self if one.is_called(key)), self._programs[0])

    def views(self) -> dict[int, list[str]]:
        """List the views of each recipe, by its number."""
        return {one.number: list(one.inspectors) for one in self}

    def workloads(self, usual: Shape) -> set[tuple[Detector, Shape]]:
        """Pair each method with the size of its frames, where the recipe says, or the usual one."""
        views = (inspector for one in self for inspector in one.inspectors.values())
        return {(method, view.plan.shape or usual) for view in views for method in view.methods}

    def fingerprints(self) -> list[Fingerprint]:
        """List them in the order of the recipes."""
        return [one.fingerprint for one in self]

"""What the API gives back. The figures are those of `flawgate inspect --json`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from adapters.reports.verdicts import indication_as_json
from agent.values.verdicts import Outcome, Verdict


@dataclass(frozen=True, kw_only=True)
class Indication:
    """Something that the model found. It is a defect only if a reason says so."""

    number: int
    class_name: str
    score: float
    box: list[float]
    """Left, top, right and bottom, in the image's own pixels."""
    outline: list[list[float]] = field(repr=False)
    length_px: float
    width_px: float
    area_px2: float
    angle_deg: float
    length_mm: float | None = None
    """This and the other sizes in millimetres need a scale."""
    width_mm: float | None = None
    area_mm2: float | None = None
    position_px: float | None = None
    """How far along a filmed weld it lies."""
    position_mm: float | None = None
    page: int | None
    zones: list[str]


@dataclass(frozen=True)
class Result:
    """The verdict on one part."""

    verdict: Outcome
    """Equal to "accept", "review", "reject" or "fault"."""
    reasons: list[str]
    """Worst first. A part is accepted exactly when there is none."""
    indications: list[Indication]
    part_id: str | None
    """The path of a file, or the id of a part in a cell."""
    sections: list[Result] = field(default_factory=list)
    """The stretches of a long filmed weld, which hold its indications."""

    @classmethod
    def of(cls, verdicts: Sequence[Verdict], part_id: str | None) -> Self:
        """Make one of a part's verdict, which follows those of any sections."""
        *sections, own = verdicts
        found = map(indication_as_json, own.indications)
        return cls(
            own.outcome,
            [reason.message for reason in own.reasons],
            [Indication(class_name=keys.pop("class"), **keys) for keys in found],
            part_id,
            [cls.of([section], part_id) for section in sections],
        )

    def __bool__(self) -> bool:
        """Refuse `if result:`, which would pass every part."""
        raise TypeError('a result has no truth value; write result.verdict == "accept"')

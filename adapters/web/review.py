"""A person's decision as it is sent, and what it is held to."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from adapters.store.evidence_store import pixels_of, read_evidence
from adapters.store.rows import Row
from agent.values.events import Decision, Disposition
from agent.values.verdicts import Outcome
from detector.errors import InputError
from detector.schema import Schema

_Class = Annotated[str, Field(alias="class", min_length=1, max_length=64, pattern=r"^\S(.*\S)?$")]


class _Found(Schema):
    status: Literal["confirmed", "dismissed"]
    number: int
    name: _Class


class _Drawn(Schema):
    status: Literal["drawn"]
    picture: str
    box: tuple[float, float, float, float]
    name: _Class


class Ruling(Schema):
    """It is added to the record, and changes neither the verdict nor the gate."""

    disposition: Disposition
    comment: str = Field("", max_length=2000)
    marks: list[Annotated[_Found | _Drawn, Field(discriminator="status")]] = Field(
        [], max_length=5000
    )

    seen: int | None = None
    """How many decisions its author knew of."""

    def on(self, found: Row, author: str, data_dir: Path) -> Decision:
        """Hold it against a part's dossier."""
        if self.disposition is Disposition.ACCEPT:
            if found["verdict"] == Outcome.FAULT:
                raise InputError("a part that could not be inspected cannot be accepted")
            if found["verdict"] == Outcome.REJECT and not self.comment.strip():
                raise InputError("say in the comment why a rejected part is acceptable")
        numbers = [mark.number for mark in self.marks if isinstance(mark, _Found)]
        if len({row["number"] for row in found["indications"]} & set(numbers)) < len(numbers):
            raise InputError("marks: a number stands twice, or is no indication of this part")
        drawn = [mark for mark in self.marks if isinstance(mark, _Drawn)]
        pictures = {row["id"]: row for row in found["evidence"] if row["kept"]}
        for picture in {mark.picture for mark in drawn}:
            if picture not in pictures:
                raise InputError("marks: a box is drawn on no picture of this part")
            height, width = pixels_of(read_evidence(data_dir, pictures[picture])).shape
            for x1, y1, x2, y2 in (mark.box for mark in drawn if mark.picture == picture):
                if not (0 <= x1 < x2 <= width and 0 <= y1 < y2 <= height):
                    raise InputError("marks: a box is empty, or reaches beyond its picture")
        marks = json.dumps([mark.model_dump(by_alias=True) for mark in self.marks])
        return Decision(found["id"], author, self.disposition, self.comment.strip(), marks)

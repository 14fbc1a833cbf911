"""Holding each part's pictures until its verdict, and then keeping them or not."""

import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pydantic import Field
from sqlalchemy.exc import SQLAlchemyError

from adapters.store.evidence_store import EvidenceStore
from agent.inspection.conditioning import Radiograph
from agent.line.byte_queue import ByteQueue
from agent.line.observers import Inspected, Intake, LineEvent
from agent.values.events import Entry, Event, EventKind
from agent.values.frames import Frame, Gap
from agent.values.scenes import WeldPosition
from agent.values.verdicts import Cause, Outcome, Verdict
from detector.arrays import Pixels
from detector.choices import Polarity
from detector.schema import Schema

logger = logging.getLogger(__name__)

_LOOK_S = 2.0


class EvidenceSettings(Schema):
    """The `[evidence]` section. Every part that is not accepted has its pictures kept."""

    budget_gb: float = Field(20, gt=0)
    accepted_one_in: int = Field(0, ge=0)
    """1 keeps those of every accepted part too, and 0 of none."""
    memory_mb: int = Field(512, ge=1)
    """For the pictures of open parts, and as much again for those that wait for the disk."""


class _Picture(NamedTuple):
    pixels: Pixels
    polarity: Polarity
    inverted: bool = False
    position: WeldPosition | None = None


_Pictures = dict[tuple[str, int], _Picture | None]
"""By view and page. None is one that there was no room for."""


class EvidenceCollector:
    """An `Observer`. Whatever it cannot keep, it says so in the log."""

    def __init__(
        self, store: EvidenceStore, settings: EvidenceSettings, polarity: Polarity
    ) -> None:
        self._store, self._one_in, self._polarity = store, settings.accepted_one_in, polarity
        self._most_bytes, self._held_bytes = settings.memory_mb * 2**20, 0
        self._held = defaultdict[str, _Pictures](dict)
        self._backlog = ByteQueue[tuple[Verdict, _Pictures]](self._most_bytes)
        self._accepts, self._is_full = itertools.count(), False

    @property
    def obstacle(self) -> Cause | None:
        is_behind = self._backlog.fill > 0.5
        return Cause.EVIDENCE_FULL if self._is_full else Cause.OVERLOAD if is_behind else None

    @property
    def has_room(self) -> bool:
        return self.obstacle is None

    def note(self, event: LineEvent) -> None:
        match event:
            case Intake(pairing=pairing) if pairing and (found := self._picture_in(event)):
                page, picture = found
                held, fits = self._held[pairing.inspection], self._held_bytes < self._most_bytes
                if (place := (pairing.view, page)) not in held:
                    held[place] = picture if fits else None
                    self._held_bytes += fits * picture.pixels.nbytes
            case Inspected(inspection, result) if result.position and result.scene:
                # Of a film, only the frames that show something are evidence.
                if not (result.reasons or len(result.scene.indications)):
                    self._release(inspection, [(result.view, result.index)])
                elif own := self._held.get(inspection, {}).get(
                    place := (result.view, result.index)
                ):
                    self._held[inspection][place] = own._replace(position=result.position)
            case Verdict():
                self._decide(event)

    def work(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        looked_at, why = -_LOOK_S, "the agent ended before its pictures were kept"
        log([Event(EventKind.EVIDENCE_LOST, one, why) for one in self._store.never_kept])
        while not self._backlog.finished:
            if self._store.is_crowded and (
                not self._is_full or time.monotonic() > looked_at + _LOOK_S
            ):
                self._make_room(log)
                looked_at = time.monotonic()
            if item := self._backlog.take(_LOOK_S):
                log(self._save(*item))

    def close(self) -> None:
        self._backlog.close()

    def _picture_in(self, intake: Intake) -> tuple[int, _Picture] | None:
        """Take the picture as it was judged, or else the frame that was refused."""
        raw, arrival = intake.raw, intake.arrival
        if isinstance(arrival, Radiograph):
            shown = Polarity.VOIDS_DARK if arrival.inverted else Polarity.VOIDS_BRIGHT
            return arrival.id.index, _Picture(arrival.pixels, shown, arrival.inverted)
        if isinstance(raw, Frame) and isinstance(arrival, Gap) and arrival.id:
            return arrival.id.index, _Picture(raw.pixels, raw.polarity or self._polarity)
        return None

    def _release(self, inspection: str, places: Sequence[tuple[str, int]]) -> _Pictures:
        held = self._held.get(inspection, {})
        pictures = {place: held.pop(place) for place in places if place in held}
        self._held_bytes -= _bytes_of(pictures)
        return pictures

    def _of_section(self, verdict: Verdict) -> _Pictures:
        """Take the frames that show a stretch. One that reaches beyond it serves the next too."""
        held, [scene] = self._held.get(verdict.inspection, {}), verdict.scenes
        end_px = scene.origin_px + scene.own_px + 1
        placed = {place: one.position for place, one in held.items() if one and one.position}
        unplaced = [p for one in verdict.frames if (p := (one.view, one.index)) not in placed]
        passed = [place for place, position in placed.items() if position.end_px <= end_px]
        showing = {place: held[place] for place, at in placed.items() if at.start_px < end_px}
        return showing | self._release(verdict.inspection, [*unplaced, *passed])

    def _decide(self, verdict: Verdict) -> None:
        if verdict.section:
            pictures = self._of_section(verdict)
        else:
            pictures = self._release(verdict.id, list(self._held.get(verdict.id, ())))
            self._held.pop(verdict.id, None)
        is_accept = verdict.outcome is Outcome.ACCEPT
        is_sample = is_accept and self._one_in and next(self._accepts) % self._one_in == 0
        if pictures and (is_sample or not is_accept):
            if self._backlog.fill > 1:
                pictures = dict.fromkeys(pictures)
            self._backlog.put((verdict, pictures), _bytes_of(pictures))

    def _save(self, verdict: Verdict, pictures: _Pictures) -> list[Entry]:
        entries, problem = list[Entry](), "evidence.memory_mb is used up"
        for number, (place, picture) in enumerate(pictures.items(), start=1):
            if picture:
                pixels = ~picture.pixels if picture.inverted else picture.pixels
                try:
                    entries.append(
                        self._store.save(verdict, number, place, pixels, picture.polarity)
                    )
                except OSError as error:
                    problem = error.strerror or str(error)
        if lost := len(pictures) - len(entries):
            detail = f"{lost} of {len(pictures)} pictures were not kept: {problem}"
            logger.error("%a: %s", verdict.label, detail)
            entries.append(Event(EventKind.EVIDENCE_LOST, verdict.id, detail))
        return entries

    def _make_room(self, log: Callable[[Sequence[Entry]], bool]) -> None:
        try:
            self._store.make_room(log)
        except (OSError, SQLAlchemyError) as error:
            logger.warning("no room was made: %s", error)
        if self._store.is_crowded and not self._is_full:
            logger.error("no room can be made in evidence.budget_gb; review parts, or raise it")
        self._is_full = self._store.is_crowded


def _bytes_of(pictures: _Pictures) -> int:
    return sum(picture.pixels.nbytes for picture in pictures.values() if picture)

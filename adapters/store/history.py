"""Searches, trends and the review queue, answered from the search index."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field
from sqlalchemy import Connection, Engine, select

from adapters.store import trends
from adapters.store.rows import Row
from adapters.store.schema import decisions, fingerprints, inspections, row_order, verdicts
from adapters.store.search_index import SearchIndex
from agent.values.verdicts import Outcome
from detector.arrays import BoolArray, IntArray
from detector.errors import InputError
from detector.schema import Schema

_MOST_SERIALS = 100_000
_ROWID = row_order(inspections)


def _plausible(at: datetime) -> datetime:
    if not 1971 <= at.year <= 9000:
        raise ValueError("its year must be from 1971 to 9000")
    return at


_Time = Annotated[datetime, AfterValidator(_plausible)]


class Filter(Schema):
    """Each condition that is given must hold. A time with no zone is local."""

    serial: str | None = None
    """The beginning of a part's id."""
    since: _Time | None = None
    until: _Time | None = None
    verdict: Outcome | None = None
    flaw: str | None = Field(None, alias="class")
    recipe: str | None = None


class Listing(Filter):
    """One page of a search."""

    before: int | None = Field(None, ge=0, lt=2**62)
    """The `next` of the page before."""
    limit: int = Field(50, ge=1, le=500)


class History:
    """Call it from one thread at a time."""

    def __init__(self, engine: Engine, data_dir: Path) -> None:
        self._engine, self._index = engine, SearchIndex(data_dir / "catalogue.npz")

    def search(self, page: Listing) -> Row:
        """List parts, the latest first."""
        with self._snapshot() as connection:
            chosen = np.flatnonzero(self._chosen(connection, page))
            earlier = chosen if page.before is None else chosen[chosen < page.before]
            places = earlier[::-1][: page.limit]
            following = int(places[-1]) if len(earlier) > page.limit else None
            rows = self._rows(connection, places)
            return {"total": len(chosen), "parts": rows, "next": following}

    def queue(self, limit: int = 100) -> Row:
        """List the parts that await review, the oldest first."""
        with self._snapshot() as connection:
            parts = self._index.parts
            held = np.flatnonzero(
                self._index.among(parts["verdict"], Outcome.REVIEW) & ~parts["decided"]
            )
            return {"total": len(held), "parts": self._rows(connection, held[:limit])}

    def choices(self) -> Row:
        """Name the classes and the recipes that the log has met."""
        with self._snapshot() as connection:
            words, met = list(self._index.words), np.bincount(self._index.flaws["class"])
            classes = sorted(str(words[code]) for code in np.flatnonzero(met))
            return {"classes": classes, "recipes": sorted(self._recipes(connection))}

    def trends(self, wanted: Filter) -> Row:
        """Count verdicts over time and by cause, and flaws by place. Sections are no parts."""
        with self._snapshot() as connection:
            chosen, recipes = self._chosen(connection, wanted), self._recipes(connection)
        index, outcomes = self._index, self._index.parts["verdict"]
        whole = chosen & index.parts["whole"]
        judged = chosen & ~index.among(outcomes, Outcome.FAULT)
        return trends.over_time(index, whole) | {
            "causes": trends.causes(index, whole & ~index.among(outcomes, Outcome.ACCEPT)),
            "maps": list(trends.maps(index, judged, wanted.flaw, recipes)),
        }

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            self._index.follow(connection)
            yield connection

    def _recipes(self, connection: Connection) -> dict[str, list[str]]:
        """Give the fingerprints of each recipe's name."""
        found = dict[str, list[str]]()
        for digest, setup in connection.execute(select(fingerprints)):
            found.setdefault(json.loads(setup).get("recipe", {}).get("name", ""), []).append(digest)
        return found

    def _chosen(self, connection: Connection, wanted: Filter) -> BoolArray:
        parts, flaws = self._index.parts, self._index.flaws
        chosen = np.ones(len(parts["row"]), bool)
        if wanted.since:
            chosen &= parts["at"] >= wanted.since.timestamp()
        if wanted.until:
            chosen &= parts["at"] < wanted.until.timestamp()
        if wanted.verdict:
            chosen &= self._index.among(parts["verdict"], wanted.verdict)
        if wanted.recipe:
            digests = self._recipes(connection).get(wanted.recipe, ())
            chosen &= self._index.among(parts["fingerprint"], *digests)
        if wanted.flaw:
            having = flaws["part"][self._index.among(flaws["class"], wanted.flaw)]
            chosen &= np.bincount(having, minlength=len(chosen)) > 0
        if serial := wanted.serial:
            begins = inspections.c.part_id.between(serial, f"{serial}\U0010ffff")
            rows = connection.scalars(select(_ROWID).where(begins).limit(_MOST_SERIALS + 1)).all()
            if len(rows) > _MOST_SERIALS:
                raise InputError(f"over {_MOST_SERIALS} serials begin like that; give more of it")
            chosen &= np.isin(parts["row"], np.array(rows, int))
        return chosen

    def _rows(self, connection: Connection, places: IntArray) -> list[Row]:
        rows = self._index.parts["row"][places].tolist()
        named = select(_ROWID, inspections.c.id).where(_ROWID.in_(rows))
        ids = dict(connection.execute(named).all())
        query = select(verdicts).where(verdicts.c.id.in_(ids.values()))
        found = {row["id"]: row for row in connection.execute(query).mappings()}
        own = decisions.c
        words = select(own.inspection_id, own.disposition).where(own.inspection_id.in_(found))
        latest = dict(connection.execute(words.order_by(row_order(decisions))).all())
        return [{**found[ids[row]], "disposition": latest.get(ids[row])} for row in rows]

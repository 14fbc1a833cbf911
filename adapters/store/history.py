"""Searches, trends and the review queue, answered from the catalogue."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field
from sqlalchemy import Connection, Engine, select

from adapters.store.catalogue import Catalogue
from adapters.store.rows import Row
from adapters.store.schema import decisions, fingerprints, inspections, row_order, verdicts
from agent.verdicts import Outcome
from detector.arrays import BoolArray, IntArray
from detector.errors import InputError
from detector.schema import Schema

_MOST_SERIALS, _MOST_BARS, _MOST_CAUSES, _MAP_CELLS = 100_000, 60, 12, 48
_STEPS_S = 10, *(60 * n for n in (1, 5, 15, 60, 240, 480)), *(86_400 * n for n in (1, 7, 28, 364))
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


class Page(Filter):
    """One page of a search."""

    before: int | None = Field(None, ge=0, lt=2**62)
    """The `next` of the page before."""
    limit: int = Field(50, ge=1, le=500)


class History:
    """Call it from one thread at a time."""

    def __init__(self, engine: Engine, data_dir: Path) -> None:
        self._engine, self._catalogue = engine, Catalogue(data_dir / "catalogue.npz")

    def search(self, page: Page) -> Row:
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
            parts = self._catalogue.parts
            held = np.flatnonzero(self._is(parts["verdict"], Outcome.REVIEW) & ~parts["decided"])
            return {"total": len(held), "parts": self._rows(connection, held[:limit])}

    def choices(self) -> Row:
        """Name the classes and the recipes that the log has met."""
        with self._snapshot() as connection:
            words, met = list(self._catalogue.words), np.bincount(self._catalogue.flaws["class"])
            classes = sorted(str(words[code]) for code in np.flatnonzero(met))
            return {"classes": classes, "recipes": sorted(self._recipes(connection))}

    def trends(self, wanted: Filter) -> Row:
        """Count verdicts over time and by cause, and flaws by place. Sections are no parts."""
        with self._snapshot() as connection:
            chosen, parts = self._chosen(connection, wanted), self._catalogue.parts
            whole = chosen & parts["whole"]
            judged = chosen & ~self._is(parts["verdict"], Outcome.FAULT)
            return {
                **self._over_time(whole),
                "causes": self._causes(whole & ~self._is(parts["verdict"], Outcome.ACCEPT)),
                "maps": list(self._maps(judged, wanted.flaw, self._recipes(connection))),
            }

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            self._catalogue.follow(connection)
            yield connection

    def _is(self, codes: IntArray, *words: str) -> BoolArray:
        known = self._catalogue.words
        (wanted := np.zeros(len(known), bool))[[known[w] for w in words if w in known]] = True
        return wanted.take(codes)

    def _recipes(self, connection: Connection) -> dict[str, list[str]]:
        """Give the fingerprints of each recipe's name."""
        found = dict[str, list[str]]()
        for digest, setup in connection.execute(select(fingerprints)):
            found.setdefault(json.loads(setup).get("recipe", {}).get("name", ""), []).append(digest)
        return found

    def _chosen(self, connection: Connection, wanted: Filter) -> BoolArray:
        parts, flaws = self._catalogue.parts, self._catalogue.flaws
        chosen = np.ones(len(parts["row"]), bool)
        if wanted.since:
            chosen &= parts["at"] >= wanted.since.timestamp()
        if wanted.until:
            chosen &= parts["at"] < wanted.until.timestamp()
        if wanted.verdict:
            chosen &= self._is(parts["verdict"], wanted.verdict)
        if wanted.recipe:
            digests = self._recipes(connection).get(wanted.recipe, ())
            chosen &= self._is(parts["fingerprint"], *digests)
        if wanted.flaw:
            having = flaws["part"][self._is(flaws["class"], wanted.flaw)]
            chosen &= np.bincount(having, minlength=len(chosen)) > 0
        if serial := wanted.serial:
            begins = inspections.c.part_id.between(serial, f"{serial}\U0010ffff")
            rows = connection.scalars(select(_ROWID).where(begins).limit(_MOST_SERIALS + 1)).all()
            if len(rows) > _MOST_SERIALS:
                raise InputError(f"over {_MOST_SERIALS} serials begin like that; give more of it")
            chosen &= np.isin(parts["row"], np.array(rows, int))
        return chosen

    def _rows(self, connection: Connection, places: IntArray) -> list[Row]:
        rows = self._catalogue.parts["row"][places].tolist()
        named = select(_ROWID, inspections.c.id).where(_ROWID.in_(rows))
        ids = dict(connection.execute(named).all())
        query = select(verdicts).where(verdicts.c.id.in_(ids.values()))
        found = {row["id"]: row for row in connection.execute(query).mappings()}
        own = decisions.c
        words = select(own.inspection_id, own.disposition).where(own.inspection_id.in_(found))
        latest = dict(connection.execute(words.order_by(row_order(decisions))).all())
        return [{**found[ids[row]], "disposition": latest.get(ids[row])} for row in rows]

    def _over_time(self, chosen: BoolArray) -> Row:
        at, codes = (self._catalogue.parts[key][chosen] for key in ("at", "verdict"))
        if not len(at):
            return {"step_s": _STEPS_S[0], "periods": []}
        step = next((s for s in _STEPS_S if np.ptp(at) < s * _MOST_BARS), _STEPS_S[-1])
        # Periods begin at round local times.
        shift = datetime.fromtimestamp(at.max(), UTC).astimezone().utcoffset()
        start = at.min() - (at.min() + (shift.total_seconds() if shift else 0)) % step
        periods, kinds = ((at - start) / step).astype(int), len(Outcome)
        counts = np.bincount(periods * kinds + codes, minlength=(periods.max() + 1) * kinds)
        return {
            "step_s": step,
            "periods": [
                {"from": datetime.fromtimestamp(round(start) + number * step, UTC)}
                | dict(zip(Outcome, some, strict=True))
                for number, some in enumerate(counts.reshape(-1, kinds).tolist())
            ],
        }

    def _causes(self, chosen: BoolArray) -> list[Row]:
        """Count each part under its worst reason."""
        parts, words = self._catalogue.parts, list(self._catalogue.words)
        keys, sizes = ("verdict", "cause", "rule"), [len(words)] * 3
        codes = np.ravel_multi_index([parts[key][chosen] for key in keys], sizes)
        kinds, counts = np.unique(codes, return_counts=True)
        return [
            {k: words[c] for k, c in zip(keys, np.unravel_index(kinds[n], sizes), strict=True)}
            | {"parts": int(counts[n])}
            for n in np.argsort(-counts, kind="stable")[:_MOST_CAUSES]
        ]

    def _maps(
        self, chosen: BoolArray, flaw: str | None, recipes: dict[str, list[str]]
    ) -> Iterator[Row]:
        flaws, words = self._catalogue.flaws, list(self._catalogue.words)
        places = np.flatnonzero(
            chosen[flaws["part"]] & (self._is(flaws["class"], flaw) if flaw else True)
        )
        setups = self._catalogue.parts["fingerprint"][flaws["part"][places]]
        for recipe, digests in sorted(recipes.items()):
            views = flaws["view"][own := places[self._is(setups, *digests)]]
            for view in np.flatnonzero(np.bincount(views)):
                some = own[views == view]
                grid = _grid(*(flaws[key][some] for key in ("x", "y", "width", "height")))
                yield {"recipe": recipe, "view": words[view], "flaws": len(some)} | grid


def _grid(x: IntArray, y: IntArray, widths: IntArray, heights: IntArray) -> Row:
    """Count places in square cells, which cover the frames and whatever lies beyond them."""
    left, top = min(0.0, float(x.min())), min(0.0, float(y.min()))
    width = float(max(widths.max(), x.max() + 1)) - left
    height = float(max(heights.max(), y.max() + 1)) - top
    cell = max(width, height) / _MAP_CELLS
    across = _MAP_CELLS + 1
    counts = np.bincount(((y - top) / cell).astype(int) * across + ((x - left) / cell).astype(int))
    cells = [[n % across, n // across, int(counts[n])] for n in np.flatnonzero(counts).tolist()]
    box = [left, top, left + width, top + height]
    return {"box": box, "cell_px": cell, "cells": cells, "filmed": not widths.any()}

"""Counting some parts of the search index: by time, by cause, and by where their flaws lie."""

from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from adapters.store.rows import Row
from adapters.store.search_index import SearchIndex
from agent.values.verdicts import Outcome
from detector.arrays import BoolArray, IntArray

_MOST_BARS, _MOST_CAUSES, _MAP_CELLS = 60, 12, 48
_STEPS_S = 10, *(60 * n for n in (1, 5, 15, 60, 240, 480)), *(86_400 * n for n in (1, 7, 28, 364))


def over_time(index: SearchIndex, chosen: BoolArray) -> Row:
    """Count the verdicts of each period."""
    at, codes = (index.parts[key][chosen] for key in ("at", "verdict"))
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


def causes(index: SearchIndex, chosen: BoolArray) -> list[Row]:
    """Count each part under its worst reason."""
    parts, words = index.parts, list(index.words)
    keys, sizes = ("verdict", "cause", "rule"), [len(words)] * 3
    codes = np.ravel_multi_index([parts[key][chosen] for key in keys], sizes)
    kinds, counts = np.unique(codes, return_counts=True)
    return [
        {k: words[c] for k, c in zip(keys, np.unravel_index(kinds[n], sizes), strict=True)}
        | {"parts": int(counts[n])}
        for n in np.argsort(-counts, kind="stable")[:_MOST_CAUSES]
    ]


def maps(
    index: SearchIndex, chosen: BoolArray, flaw: str | None, recipes: dict[str, list[str]]
) -> Iterator[Row]:
    """Count where the flaws lie, for each view of each recipe."""
    flaws, words = index.flaws, list(index.words)
    places = np.flatnonzero(
        chosen[flaws["part"]] & (index.among(flaws["class"], flaw) if flaw else True)
    )
    setups = index.parts["fingerprint"][flaws["part"][places]]
    for recipe, digests in sorted(recipes.items()):
        views = flaws["view"][own := places[index.among(setups, *digests)]]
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

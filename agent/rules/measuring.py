"""The worst value of each measure in one scene, where it is near its limit or beyond."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent.rules import neighbours, windows
from agent.rules.check import ROUNDING, Check
from agent.rules.findings import Findings
from agent.rules.quantities import RELATIVE, Bound
from agent.rules.rule import TOTALS, Measure
from agent.values.scenes import Polygon
from agent.values.verdicts import Outcome
from detector.arrays import DoubleArray, IntArray

_FRAME_PX = 4  # around the indications in a window that is drawn


@dataclass(frozen=True, eq=False)
class Reading:
    """A measurement and its limit, in pixels."""

    measure: Measure
    value: float
    limit: Bound
    members: IntArray
    region: Polygon | None = None
    pooled: bool = False
    """It is to be added to those of the part's other scenes."""


def grade(check: Check, measure: Measure, value: float, limit: float) -> Outcome:
    """Set a measurement against its limit. One that equals it passes, unless there is a band."""
    review, reject = _thresholds(check, measure, limit)
    if measure.startswith("min"):
        value, review, reject = -value, -review, -reject
    if value > reject:
        return Outcome.REJECT
    return Outcome.REVIEW if value > review else Outcome.ACCEPT


def _thresholds(check: Check, measure: Measure, limit: float) -> tuple[float, float]:
    """Give the values beyond which a measurement is reviewed, and rejected."""
    share, pixels = check.band(measure)
    sign = -1 if measure.startswith("min") else 1
    middle, band = limit * (1 + sign * ROUNDING), sign * (share * limit + pixels)
    return middle - band, middle + band


class Measuring:
    """One check on some of a scene's indications."""

    def __init__(self, check: Check, findings: Findings, which: IntArray) -> None:
        self._check, self._findings, self._which = check, findings, which
        self._focus = findings.scene.focus
        self._own = which if self._focus is None else which[self._focus[which]]

    def readings(self) -> Iterator[Reading]:
        """Give at most one for each limit."""
        for measure, limit in self._check.limits.items() if len(self._own) else ():
            if measure in TOTALS:
                reading = self._total(measure, limit)
            elif measure is Measure.SPAN:
                reading = self._span(limit)
            elif measure is Measure.SPACING:
                reading = self._spacing(limit)
            else:
                reading = self._each(measure, limit)
            if reading:
                yield reading

    def _passes(self, measure: Measure, value: float, limit: Bound) -> bool:
        return grade(self._check, measure, value, limit.px) is Outcome.ACCEPT

    def _values(self, measure: Measure, which: IntArray) -> DoubleArray:
        match measure:
            case Measure.LENGTH | Measure.TOTAL_LENGTH:
                return self._findings.lengths[which]
            case Measure.AREA | Measure.TOTAL_AREA:
                return self._findings.areas(which)
            case Measure.WIDTH:
                return self._findings.widths(which)
            case Measure.EDGE_DISTANCE:
                assert self._findings.scene.edges_px is not None
                return self._findings.scene.edges_px[which, self._check.edge]
        return np.ones(len(which))

    def _each(self, measure: Measure, limit: Bound) -> Reading | None:
        values, is_least = self._values(measure, self._own), measure.startswith("min")
        if self._passes(measure, worst := float(values.min() if is_least else values.max()), limit):
            return None
        edge = _thresholds(self._check, measure, limit.px)[0]
        return Reading(
            measure, worst, limit, self._own[values < edge if is_least else values > edge]
        )

    @cached_property
    def _groups(self) -> tuple[IntArray, IntArray]:
        """The indications that share a group with one in focus, and their groups' numbers."""
        if not self._check.group_gap:
            return self._which, np.zeros(len(self._which), np.intp)
        labels = neighbours.groups(self._findings, self._which, self._check.group_gap)
        kept = (
            slice(None)
            if self._focus is None
            else np.isin(labels, labels[self._focus[self._which]])
        )
        return self._which[kept], labels[kept]

    def _total(self, measure: Measure, stated: Bound) -> Reading | None:
        check, limit = self._check, self._in_pixels(measure, stated)
        if not (check.within or check.square or check.group_gap):
            value = float(self._values(measure, self._own).sum())
            return Reading(measure, value, limit, self._own, pooled=stated.unit != "%")
        if self._passes(measure, float(self._values(measure, self._which).sum()), limit):
            return None
        which, labels = self._groups
        if window := check.within or check.square:
            return self._in_window(measure, limit, window.px)
        totals = np.bincount(labels, self._values(measure, which))
        if self._passes(measure, value := float(totals.max()), limit):
            return None
        return self._of_group(measure, value, limit, which[labels == totals.argmax()])

    def _in_pixels(self, measure: Measure, limit: Bound) -> Bound:
        """Turn a share into pixels. A window is never taken as longer than the weld."""
        check, of_length = self._check, measure is Measure.TOTAL_LENGTH
        weld_px = min(check.weld_length_px or np.inf, self._findings.scene.weld_px)
        window_px = check.within.px if check.within else np.inf
        if of_length and check.if_shorter and weld_px < window_px * (1 - ROUNDING):
            limit = check.if_shorter
        if limit.unit != "%":
            return limit
        whole = min(window_px, weld_px)
        if check.square:
            whole = check.square.px**2
        elif not of_length and check.zones_px2 and not check.within:
            whole = check.zones_px2
        elif not of_length:
            whole *= check.weld_width_px or 0
        return Bound(limit.px * whole, "%", 100 / whole)

    def _in_window(self, measure: Measure, limit: Bound, size: float) -> Reading | None:
        (which, labels), along_weld = self._groups, not self._check.square
        boxes = self._findings.boxes(along_weld=along_weld)[which]
        if self._focus is not None:
            own = boxes[self._focus[which]]
            near = (boxes[:, 2] >= own[:, 0].min() - size) & (boxes[:, 0] <= own[:, 2].max() + size)
            which, labels, boxes = which[near], labels[near], boxes[near]
        # Each group is moved far along, so that one sweep serves them all.
        moved = labels * (boxes[:, 2].max() - boxes[:, 0].min() + 2 * size)
        starts, ends, weights = (
            boxes[:, 0] + moved,
            boxes[:, 2] + moved,
            self._values(measure, which),
        )
        if not along_weld:
            apart = np.stack([starts, boxes[:, 1], ends, boxes[:, 3]], axis=1)
            value, (at, top) = windows.fullest_square(apart, weights, size)
        elif measure is Measure.TOTAL_LENGTH:
            across = boxes[:, 3] - boxes[:, 1]
            value, at = windows.longest_in_stretch(starts, ends, across, weights, size)
        else:
            value, at = windows.fullest_stretch(starts, ends, weights, size)
        if self._passes(measure, value, limit):
            return None
        inside = windows.touching(starts, ends, at, size)
        if along_weld:
            top, bottom = boxes[inside, 1].min() - _FRAME_PX, boxes[inside, 3].max() + _FRAME_PX
        else:
            inside = inside[windows.touching(boxes[inside, 1], boxes[inside, 3], top, size)]
            top = _centred(boxes[inside, 1], boxes[inside, 3], top, size)
            bottom = top + size
        left = _centred(starts[inside], ends[inside], at, size) - moved[inside[0]]
        region = self._findings.rectangle((left, top, left + size, bottom), along_weld=along_weld)
        return Reading(measure, value, limit, which[inside], region)

    def _span(self, limit: Bound) -> Reading | None:
        which, labels = self._groups
        boxes = self._findings.boxes(along_weld=True)[which]
        low, high = np.full((2, labels.max() + 1, 2), [[[np.inf]], [[-np.inf]]])
        np.minimum.at(low, labels, boxes[:, :2])
        np.maximum.at(high, labels, boxes[:, 2:])
        diagonals, widest, members = np.hypot(*np.maximum(high - low, 0).T), 0.0, which
        for group in np.argsort(-diagonals):
            if diagonals[group] <= widest or self._passes(Measure.SPAN, diagonals[group], limit):
                break
            if (span := self._findings.hull(own := which[labels == group]).length_px) > widest:
                widest, members = span, own
        if self._passes(Measure.SPAN, widest, limit):
            return None
        return self._of_group(Measure.SPAN, widest, limit, members)

    def _spacing(self, limit: Bound) -> Reading | None:
        share, pixels = self._check.band(Measure.SPACING)
        worst: tuple[float, float, float, list[int]] | None = None
        pairs = neighbours.crowded_pairs(self._findings, self._which, limit, (1 + share, pixels))
        for one, other, gaps, limits in pairs:
            shares = (gaps + pixels) / np.maximum(limits, 1e-9)
            if pixels:  # with a band in pixels, a pair under review must not hide one that rejects
                shares = np.where(shares < 1, shares, 1 + np.maximum(gaps - limits + pixels, 0))
            if self._focus is not None:
                shares[~(self._focus[one] | self._focus[other])] = np.inf
            at = shares.argmin()
            if shares[at] < (worst[0] if worst else np.inf):
                worst = shares[at], float(gaps[at]), float(limits[at]), sorted([one[at], other[at]])
        if not worst:
            return None
        limit = (self._check.pixel if limit.unit in RELATIVE else limit)._replace(px=worst[2])
        if self._passes(Measure.SPACING, worst[1], limit):
            return None
        return self._of_group(Measure.SPACING, worst[1], limit, np.array(worst[3]))

    def _of_group(self, measure: Measure, value: float, limit: Bound, members: IntArray) -> Reading:
        region = tuple((x, y) for x, y in self._findings.hull(members).corners())
        return Reading(measure, value, limit, members, region)


def _centred(starts: DoubleArray, ends: DoubleArray, at: float, size: float) -> float:
    """Draw a window around its indications if they fit into it, and else where it was found."""
    low, high = float(starts.min()), float(ends.max())
    return (low + high - size) / 2 if high - low <= size else at

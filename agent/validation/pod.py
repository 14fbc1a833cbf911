"""Probability of detection against size, from hits and misses, after MIL-HDBK-1823A.

The link is the logit. The bound on a size is where its profile likelihood has fallen by half of
chi-square's 3.841.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special

from detector.arrays import BoolArray, DoubleArray
from detector.choices import SizeAxis

LEAST_FLAWS = 60

_CHI_SQUARE = 3.841459
_WORST_FIT = 0.01  # the least p-value of Hosmer and Lemeshow's test
_GROUPS = 10
_STEEPEST = 1e4


@dataclass(frozen=True, eq=False)
class Pod:
    """A curve, or the reason why these flaws give none."""

    sizes: DoubleArray
    """All above 0."""
    hits: BoolArray
    axis: SizeAxis = SizeAxis.LOG
    unit: str = ""

    @cached_property
    def refusal(self) -> str | None:
        """Why no number may be given."""
        found, missed = self.sizes[self.hits], self.sizes[~self.hits]
        if not (len(found) and len(missed)):
            every = "found; add smaller ones" if len(found) else "missed; add larger ones"
            return (
                f"all {len(self.sizes)} flaws were {every}"
                if len(self.sizes)
                else "no flaw has a size"
            )
        if missed.max() <= found.min():
            between = f"{missed.max():g} and {found.min():g}"
            return f"hits and misses are perfectly separated; add flaws around {between}"
        if found.max() <= missed.min() or (self._bound(0.9) is None):
            return "detection does not clearly rise with size"
        if (self.bound(0.9) or 0) > self.sizes.max():
            return "a90/95 would lie beyond the largest flaw; add larger ones"
        if (self.bound(0.9) or 0) < self.sizes.min():
            return "a90/95 would lie under the smallest flaw; add smaller ones"
        if self._misfit() < _WORST_FIT:
            return "the curve does not fit; try the other size axis, or look at the large misses"
        return None

    @property
    def flaws_needed(self) -> int:
        """How many are lacking from the handbook's least number."""
        return max(0, LEAST_FLAWS - len(self.sizes))

    @property
    def shortfall(self) -> str | None:
        """Why it is not demonstrated, if it is not."""
        thin = f"at least {self.flaws_needed} more flaws are needed" * bool(self.flaws_needed)
        return ", and ".join(filter(None, [self.refusal, thin])) or None

    def figures(self) -> dict[str, object]:
        """Give the three sizes, but none after a refusal, nor one under the smallest flaw."""
        sizes = [None] * 3 if self.refusal else [self.size(0.5), self.size(0.9), self.bound(0.9)]
        sizes = [size if size and size >= self.sizes.min() else None for size in sizes]
        counts = {"flaws": len(self.sizes), "hits": int(self.hits.sum())}
        return (
            dict(zip(("a50", "a90", "a90_95"), sizes, strict=True))
            | counts
            | {
                "size_axis": self.axis,
                "unit": self.unit,
                "demonstrated": not self.shortfall,
                "shortfall": self.shortfall,
                "flaws_needed": self.flaws_needed,
            }
        )

    def size(self, probability: float) -> float:
        """Give the size that is found with a probability."""
        return self._size_at(self._place(probability))

    def bound(self, probability: float) -> float | None:
        """Give the upper confidence bound on that size, if it has one."""
        return None if (place := self._bound(probability)) is None else self._size_at(place)

    @cached_property
    def _along(self) -> DoubleArray:
        return np.log(self.sizes) if self.axis is SizeAxis.LOG else self.sizes

    @cached_property
    def _x(self) -> DoubleArray:
        """The sizes on the axis, centred and scaled, so that their unit cannot matter."""
        scaled: DoubleArray = (self._along - self._along.mean()) / self._along.std()
        return scaled

    def _size_at(self, x: float) -> float:
        along = self._along.mean() + x * self._along.std()
        return float(np.exp(min(along, 700)) if self.axis is SizeAxis.LOG else along)

    def _deviance(self, logits: DoubleArray) -> float:
        return float(-2 * special.log_expit(np.where(self.hits, logits, -logits)).sum())

    @cached_property
    def _line(self) -> DoubleArray:
        """Intercept and slope. Hits and misses overlap, so the one maximum is finite."""
        design = np.stack([np.ones_like(self._x), self._x])

        def curvature(line: DoubleArray) -> DoubleArray:
            chances = special.expit(line @ design)
            matrix: DoubleArray = 2 * (design * chances * (1 - chances)) @ design.T
            return matrix

        fit = optimize.minimize(
            lambda line: self._deviance(line @ design),
            np.zeros(2),
            jac=lambda line: 2 * design @ (special.expit(line @ design) - self.hits),
            hess=curvature,
            method="trust-exact",
            options={"gtol": 1e-8, "maxiter": 2000, "max_trust_radius": _STEEPEST},
        )
        return np.asarray(fit.x)

    def _place(self, probability: float) -> float:
        return float((special.logit(probability) - self._line[0]) / self._line[1])

    def _bound(self, probability: float) -> float | None:
        intercept, slope = self._line
        worst = self._deviance(intercept + slope * self._x) + _CHI_SQUARE
        flat = self._deviance(np.full(len(self._x), special.logit(self.hits.mean())))
        if slope <= 0 or flat <= worst:
            return None

        def excess(place: float) -> float:
            def deviance(log_slope: float) -> float:
                return self._deviance(
                    special.logit(probability) + np.exp(log_slope) * (self._x - place)
                )

            bounds = -20, np.log(_STEEPEST * max(1, slope))
            return float(optimize.minimize_scalar(deviance, bounds=bounds).fun) - worst

        start = self._place(probability)
        end = next(
            (start + step for step in 4.0 ** np.arange(-2, 8) if excess(start + step) > 0), None
        )
        return None if end is None else float(optimize.brentq(excess, start, end))

    def _misfit(self) -> float:
        """Compare hits with those expected, in groups by size. A lone odd miss is no misfit."""
        chances = special.expit(self._line[0] + self._line[1] * self._x)
        cuts = np.unique(np.quantile(self._x, np.linspace(0, 1, _GROUPS + 1)[1:-1]))
        group = np.searchsorted(cuts, self._x)
        surplus, variance = (
            np.bincount(group, w) for w in (self.hits - chances, chances * (1 - chances))
        )
        statistic = (surplus**2 / np.maximum(variance, 0.5)).sum()
        return float(special.chdtrc(max(1, len(surplus) - 2), statistic))

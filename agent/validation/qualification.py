"""The figures that say whether a set-up is fit for a line."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from agent.validation.pod import Pod
from agent.validation.rates import Rate
from agent.validation.trials import Target, Trial
from agent.values.verdicts import Outcome
from detector.choices import SizeAxis


@dataclass(frozen=True)
class Limits:
    """What must be shown, each with a confidence of 95%."""

    escape: float = 0.1
    false_reject: float = 0.1


@dataclass(frozen=True)
class Qualification:
    """A specimen counts once, by its first inspection that is no fault."""

    trials: Sequence[Trial]
    limits: Limits
    axis: SizeAxis = SizeAxis.LOG
    virtual: Sequence[Target] = ()
    objections: Sequence[str] = ()
    """What is wrong with the data itself."""

    @cached_property
    def _specimens(self) -> list[list[Trial]]:
        groups = defaultdict[str, list[Trial]](list)
        for trial in (one for one in self.trials if one.outcome is not Outcome.FAULT):
            groups[trial.specimen].append(trial)
        return list(groups.values())

    def counted(self, *, bad: bool) -> list[Trial]:
        """List the bad or the good parts that count."""
        return [first for first, *_ in self._specimens if first.bad is bad]

    @property
    def escapes(self) -> Rate:
        """Bad parts that were accepted. One that passed in any of its repeats has escaped."""
        bad = [group for group in self._specimens if group[0].bad]
        return Rate(sum(any(t.outcome is Outcome.ACCEPT for t in group) for group in bad), len(bad))

    @property
    def false_rejects(self) -> Rate:
        """Good parts that were diverted, by a reject or for review."""
        good = self.counted(bad=False)
        return Rate(sum(one.outcome is not Outcome.ACCEPT for one in good), len(good))

    @property
    def faults(self) -> Rate:
        """Inspections that came to no judgement."""
        return Rate(sum(one.outcome is Outcome.FAULT for one in self.trials), len(self.trials))

    @cached_property
    def targets(self) -> list[Target]:
        """The real flaws of known size. Where units differ, only those in the commonest."""
        every = [target for first, *_ in self._specimens for target in first.targets]
        units = Counter(target.unit for target in every).most_common(1)
        return [target for target in every if target.unit == units[0][0]]

    @cached_property
    def pod(self) -> Pod:
        """Of the real flaws."""
        return pod_of(self.targets, self.axis)

    @cached_property
    def virtual_pod(self) -> Pod | None:
        """Of the implanted ones, which have no say in the conclusion."""
        return pod_of(self.virtual, self.axis) if self.virtual else None

    @cached_property
    def shortfalls(self) -> list[str]:
        """Why the set-up is not demonstrated. It is, if there is no reason."""
        rates = (
            ("An escape rate", "bad", self.escapes, self.limits.escape),
            ("A false-reject rate", "good", self.false_rejects, self.limits.false_reject),
        )
        short = [
            f"{name} of at most {100 * limit:g}%: with {rate.events} among {rate.parts} {kind} "
            f"parts, it takes {more} more {kind} parts with no further one."
            for name, kind, rate, limit in rates
            if (more := rate.parts_needed(limit))
        ]
        if (self.faults.share or 0) > self.limits.false_reject:
            short.append(
                f"{self.faults.events} of {self.faults.parts} inspections were faults, which "
                "divert more parts than the false-reject limit allows; mend their cause."
            )
        short += [
            f"{group[0].name!r} is both good and bad, as one specimen or as copies of one picture."
            for group in self._specimens
            if len({trial.bad for trial in group}) > 1
        ][:1]
        return [*self.objections, *short]

    def trade_off(self) -> list[dict[str, float | None]]:
        """Give both rates for each threshold that all rules might be given."""
        bad, good = ([t.critical_score for t in self.counted(bad=kind)] for kind in (True, False))
        return [
            {
                "threshold": threshold,
                "escape": Rate(sum(one < threshold for one in bad), len(bad)).share,
                "false_reject": Rate(sum(one >= threshold for one in good), len(good)).share,
            }
            for threshold in (step / 20 for step in range(1, 20))
        ]

    def sizing(self) -> dict[str, Any] | None:
        """Set measured against true sizes, for the flaws that were found."""
        pairs = [(one.size, one.measured) for one in self.targets if one.measured]
        if not pairs:
            return None
        true, measured = np.transpose(pairs)
        errors = measured - true
        return {
            "flaws": len(pairs),
            "unit": self.targets[0].unit,
            "mean_error": float(errors.mean()),
            "rms_error": float(np.sqrt(np.square(errors).mean())),
            "undersizing_p95": float(max(0, np.percentile(-errors, 95))),
        }

    def repeatability(self) -> dict[str, Any] | None:
        """Compare the inspections of each specimen that had several."""
        if not (groups := [group for group in self._specimens if len(group) > 1]):
            return None
        lengths = ([one.longest_px for one in group if one.longest_px] for group in groups)
        variances = [np.var(some, ddof=1) for some in lengths if len(some) > 1]
        return {
            "specimens": len(groups),
            "inspections": sum(map(len, groups)),
            "same_verdict": sum(len({one.outcome for one in group}) == 1 for group in groups),
            "same_gate": sum(len({t.outcome is Outcome.ACCEPT for t in g}) == 1 for g in groups),
            "length_sd_px": float(np.sqrt(np.mean(variances))) if variances else None,
        }

    def figures(self) -> dict[str, Any]:
        """Give everything, in plain values."""
        good, pod = self.counted(bad=False), self.pod.figures()
        return {
            "demonstrated": not self.shortfalls,
            "shortfalls": self.shortfalls,
            "escapes": _told(self.escapes, self.limits.escape),
            "false_rejects": _told(self.false_rejects, self.limits.false_reject),
            "faults": _told(self.faults, None),
            "verdicts": {
                kind: {
                    o: sum(t.outcome is o and t.bad is bad for t in self.trials) for o in Outcome
                }
                for kind, bad in (("bad", True), ("good", False))
            },
            "false_calls_per_good_part": sum(t.calls for t in good) / len(good) if good else None,
            "a90_95": pod["a90_95"],
            "pod": pod,
            "virtual_pod": self.virtual_pod and self.virtual_pod.figures(),
            "sizing": self.sizing(),
            "repeatability": self.repeatability(),
            "trade_off": self.trade_off(),
        }


def pod_of(targets: Sequence[Target], axis: SizeAxis) -> Pod:
    """Fit a curve to flaws whose sizes have one unit."""
    sizes, hits = (
        np.array([t.size for t in targets], float),
        np.array([t.hit for t in targets], bool),
    )
    return Pod(sizes, hits, axis, targets[0].unit if targets else "")


def _told(rate: Rate, limit: float | None) -> dict[str, Any]:
    bounds = {"rate": rate.share, "interval": rate.interval, "at_most": rate.at_most()}
    aim = {"limit": limit, "parts_needed": rate.parts_needed(limit)} if limit else {}
    return {"count": rate.events, "parts": rate.parts} | bounds | aim

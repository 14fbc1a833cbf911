"""One inspection set against what is known of its part."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from agent.rules.judge import Judge
from agent.values.scenes import Scene
from agent.values.verdicts import Outcome, Verdict
from detector.evaluation.matching import Comparison
from detector.indications import Indications
from detector.labels import Flaw

_LEAST_SHARE = 1 / 3


@dataclass(frozen=True)
class Truth:
    """What a part is known to be."""

    bad: bool
    specimen: str | None = None
    """Shared by all the inspections of one physical part. By default it is the part's id."""
    size: float | None = None
    """Of its largest flaw."""
    unit: str = ""
    """"mm", "px", or nothing if that is not known."""


class Target(NamedTuple):
    """A flaw of known size."""

    size: float
    unit: str
    hit: bool
    measured: float | None


@dataclass(frozen=True)
class Trial:
    """All that the figures need, without the pixels."""

    name: str
    specimen: str
    bad: bool
    outcome: Outcome
    reason: str = ""
    calls: int = 0
    longest_px: float = 0
    critical_score: float = 0
    """The highest threshold, set for all rules alike, at which the part is still diverted."""
    targets: tuple[Target, ...] = ()

    @classmethod
    def of(
        cls,
        name: str,
        truth: Truth,
        verdicts: Sequence[Verdict],
        judge: Judge,
        flaws: Sequence[Flaw] = (),
    ) -> Self:
        """Take a part's verdicts, those of its sections first, and any labels on its one frame."""
        final, scenes = verdicts[-1], [scene for verdict in verdicts for scene in verdict.scenes]
        calls = [called(scene, judge) for scene in scenes]
        px, pixel_mm = max(
            (
                (length, s.pixel_mm)
                for s, c in zip(scenes, calls, strict=True)
                for length in c.lengths_px.tolist()
            ),
            key=lambda pair: pair[0] * (pair[1] or 1),
            default=(0.0, None),
        )
        targets: tuple[Target, ...] = ()
        if truth.size:
            per_px = {"px": 1, "mm": pixel_mm}.get(truth.unit)
            length = (per_px and px * per_px) or None
            # The table says nothing of the place, but a far smaller call is of something else.
            is_hit = px > 0 and (length or truth.size) >= _LEAST_SHARE * truth.size
            targets = (Target(truth.size, truth.unit, is_hit, length if is_hit else None),)
        elif flaws and len(scenes) == 1:
            targets = targets_in(calls[0], flaws, scenes[0].pixel_mm)
        critical = max(_critical_score(one.scenes, judge) for one in verdicts)
        reason = final.reasons[0].message if final.reasons else ""
        found = sum(map(len, calls)), px, critical, targets
        return cls(name, truth.specimen or name, truth.bad, final.outcome, reason, *found)


def called(scene: Scene, judge: Judge) -> Indications:
    """Keep the indications that some rule heeds, highest score first."""
    found, heeded = scene.indications, np.zeros(len(scene.indications), bool)
    for check in (check for check in judge.checks_in(scene.view) if not check.rule.ignore):
        heeded |= np.isin(found.names, check.rule.classes) & (found.scores >= check.review_score)
    if scene.zones is not None:
        heeded &= scene.zones.any(axis=1)
    found = found[heeded if scene.focus is None else heeded & scene.focus]
    return found[np.argsort(-found.scores, kind="stable")]


def targets_in(
    found: Indications, flaws: Sequence[Flaw], pixel_mm: float | None
) -> tuple[Target, ...]:
    """A label is hit by a call whose centre is in its box. Both are sized by their longer side."""
    taken, per_px = Comparison(found, flaws).by_centre().tolist(), pixel_mm or 1
    sides = (found.xyxy[:, 2:] - found.xyxy[:, :2]).max(axis=1, initial=0) * per_px
    measured = dict(zip(taken, sides.tolist(), strict=True))
    return tuple(
        Target(
            flaw.longer_side_px * per_px, "mm" if pixel_mm else "px", n in measured, measured.get(n)
        )
        for n, flaw in enumerate(flaws)
    )


def _critical_score(scenes: Sequence[Scene], judge: Callable[[Sequence[Scene]], object]) -> float:
    """Bisect, since fewer indications never make a verdict worse."""

    def diverts(threshold: float) -> bool:
        def sure_from(found: Indications) -> Indications:
            return replace(found, scores=(found.scores >= threshold).astype(np.float32))

        return bool(judge([replace(one, indications=sure_from(one.indications)) for one in scenes]))

    scores = sorted((s for one in scenes for s in one.indications.scores.tolist()), reverse=True)
    return [*scores, 0.0][bisect.bisect(scores, False, key=diverts)]

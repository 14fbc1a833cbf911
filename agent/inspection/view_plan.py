"""What a recipe asks of one view's frames."""

import numpy as np

from agent.inspection.welds.plan import plan_film
from agent.rules.judge import Judge
from agent.rules.view import ELSEWHERE
from agent.values.scenes import Scene
from detector.arrays import FloatArray
from detector.indications import Indications


class ViewPlan:
    """It is worked out once from the rules, and touches no pixel."""

    def __init__(self, name: str, judge: Judge, average: int = 1, min_score: float = 1) -> None:
        """Indications from `min_score` up are listed even if no rule looks at them."""
        self.name, self.judge, self.settings = name, judge, (settings := judge.settings[name])
        self.view, self.layout, self.shape = settings.view, settings.layout, settings.layout.shape
        self.film = plan_film(name, judge, average)
        checks = sorted(judge.checks_in(name), key=lambda check: -check.review_score)
        held = [check for check in checks if not check.rule.ignore]
        self.lowest_score, self.finest_px = (
            checks[-1].review_score,
            min(c.finest_px for c in checks),
        )
        self.holds_elsewhere = any(ELSEWHERE in (c.rule.zones or [ELSEWHERE]) for c in held)
        self.needs_direction = not self.film and any(check.needs_direction for check in checks)
        # Weaker sightings would change a film's tracks, and so its verdict.
        self._min_score = 1 if self.film else min_score
        self._listed_from = {name: c.review_score for c in checks for name in c.rule.classes}
        self.judged_from = {name: c.review_score for c in held for name in c.rule.classes}

    def listed(self, found: Indications) -> Indications:
        """Keep what reaches some rule's review score, ignored classes included."""
        least = [min(self._listed_from.get(name, 1), self._min_score) for name in found.names]
        return found[found.scores >= np.array(least, np.float32)]

    def judged_xyxy(self, found: Indications) -> FloatArray:
        """Give the boxes of the indications that some rule measures."""
        return found.xyxy[found.scores >= [self.judged_from.get(name, 2) for name in found.names]]

    def breach_score(self, scene: Scene) -> float:
        """Give the highest score in a scene that breaks a rule, and else 0."""
        return float(scene.indications.scores.max()) if self.judge([scene]) else 0

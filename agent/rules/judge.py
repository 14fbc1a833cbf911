"""A recipe bound to the models, scales and zones of its views."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from agent.rules.check import Check, ViewSettings
from agent.rules.coverage import check_coverage, check_names
from agent.rules.findings import Findings
from agent.rules.measuring import Measuring, Reading, grade
from agent.rules.recipe import Recipe
from agent.rules.rule import Measure, Rule
from agent.values.scenes import Scene
from agent.values.verdicts import Breach, Cause, Outcome, Reason
from detector.arrays import IntArray
from detector.errors import InputError

_CAUSES = {
    Measure.COUNT: Cause.TOO_MANY,
    Measure.TOTAL_LENGTH: Cause.TOO_MUCH,
    Measure.TOTAL_AREA: Cause.TOO_MUCH,
    Measure.SPACING: Cause.TOO_CLOSE,
    Measure.EDGE_DISTANCE: Cause.TOO_CLOSE,
}
_NAMED_IN_A_MESSAGE = 8

_Picked = tuple[Check, Findings, IntArray]
_Read = tuple[Check, Findings, Reading]


class Judge:
    """Decides on scenes. It refuses a recipe that its views cannot serve."""

    def __init__(self, recipe: Recipe, settings: Mapping[str, ViewSettings]) -> None:
        check_names(recipe, settings)
        self.recipe, self.settings = recipe, settings
        self._checks = [self._bind(number, rule) for number, rule in enumerate(recipe.rules, 1)]
        check_coverage(recipe, settings)

    def checks_in(self, view: str) -> list[Check]:
        """List the rules that hold in a view."""
        return [checks[view] for checks in self._checks if view in checks]

    def __call__(self, scenes: Sequence[Scene]) -> list[Reason]:
        """List the rules that a part breaks, given the scenes of all its views."""
        every, number = [], 1
        for scene in scenes:
            if count := len(scene.indications):
                every.append(Findings(scene, self.settings[scene.view].card.classes, number))
                number += count
        reasons = []
        for rule, checks in zip(self.recipe.rules, self._checks, strict=True):
            possible = [
                (check, findings, which)
                for findings in every
                if not rule.ignore
                and (check := checks.get(findings.scene.view))
                and len(which := check.select(findings))
            ]
            reasons += self._reasons(possible) if possible else []
        return reasons

    def _bind(self, number: int, rule: Rule) -> dict[str, Check]:
        checks = {}
        for name, setting in self.settings.items():
            zones = set(setting.layout.zone_names)
            if name in (rule.views or [name]) and zones.intersection(rule.zones or zones):
                try:
                    checks[name] = Check(rule, self.recipe, setting)
                except InputError as error:
                    where = f', in view "{name}"' if len(self.settings) > 1 else ""
                    raise InputError(f'rule {number} "{rule.title}"{where}: {error}') from error
        return checks

    def _reasons(self, possible: list[_Picked]) -> list[Reason]:
        """Reject if the sure indications break the rule; review if it takes the doubtful too."""
        if not (doubted := list(self._breaches(possible, Outcome.REJECT))):
            return []
        sure = [(c, f, c.sure(f, which)) for c, f, which in possible]
        if all(len(a[2]) == len(b[2]) for a, b in zip(sure, possible, strict=True)):
            return doubted
        certain = list(self._breaches(sure, Outcome.REJECT))
        rejects = [reason for reason in certain if reason.outcome is Outcome.REJECT]
        return rejects or list(self._breaches(possible, Outcome.REVIEW))

    def _breaches(self, picked: list[_Picked], worst: Outcome) -> Iterator[Reason]:
        if not picked[0][0].limits:
            yield from self._forbidden(picked, worst)
        pools = defaultdict[Measure, list[_Read]](list)
        for check, findings, which in picked:
            for reading in Measuring(check, findings, which).readings():
                if reading.pooled:
                    pools[reading.measure].append((check, findings, reading))
                else:
                    yield from self._reason([(check, findings, reading)], worst)
        for pool in pools.values():
            yield from self._reason(pool, worst)

    def _forbidden(self, picked: list[_Picked], outcome: Outcome) -> Iterator[Reason]:
        for check, findings, which in picked:
            focus = findings.scene.focus
            if len(which := which if focus is None else which[focus[which]]):
                best = float(findings.scores[which].max())
                limit = check.reject_score if outcome is Outcome.REJECT else check.review_score
                text = (
                    f"{len(which)} found, none allowed (score {best:.2f}, {outcome} from {limit:g})"
                )
                numbers = tuple((which + findings.first_number).tolist())
                rule = check.rule
                breach = Breach(
                    rule.title, rule.clause, best, limit, "score", numbers, findings.scene.view
                )
                yield Reason(Cause.FORBIDDEN, self._told(breach, text), outcome, breach)

    def _reason(self, pool: list[_Read], worst: Outcome) -> Iterator[Reason]:
        """Where views differ in scale or wall, each uses up its own share of the limit."""
        check, findings, first = pool[0]
        measure, limit = first.measure, first.limit
        value = sum(r.value * (limit.px / r.limit.px if limit.px else 1) for _, _, r in pool)
        if (outcome := grade(check, measure, value, limit.px)) is Outcome.ACCEPT:
            return
        numbers = np.concatenate([r.members + f.first_number for _, f, r in pool]).tolist()
        breach = Breach(
            check.rule.title,
            check.rule.clause,
            value * limit.per_px,
            limit.px * limit.per_px,
            limit.unit,
            tuple(numbers),
            findings.scene.view if len({f.scene.view for _, f, _ in pool}) == 1 else None,
            first.region,
        )
        side = "under" if measure.startswith("min") else "over"
        text = (
            f"{measure.words} {_figure(breach.measured, breach.unit)}{_extent(check, first)} is "
            f"{side if outcome is Outcome.REJECT else 'close to'} the limit of "
            f"{_figure(breach.limit, breach.unit)}"
        )
        if worst is Outcome.REVIEW:
            text, outcome = f"{text}, counting doubtful indications", worst
        yield Reason(
            _CAUSES.get(measure, Cause.TOO_LARGE), self._told(breach, text), outcome, breach
        )

    def _told(self, breach: Breach, text: str) -> str:
        clause = f" ({breach.clause})" if breach.clause else ""
        view = f' in view "{breach.view}"' if breach.view and len(self.settings) > 1 else ""
        named = ", ".join(map(str, breach.indications[:_NAMED_IN_A_MESSAGE]))
        more = len(breach.indications) - _NAMED_IN_A_MESSAGE
        listed = f"no. {named}" + (f" and {more} more" if more > 0 else "")
        return f"{breach.rule}{clause}: {text}; {listed}{view}"


def _figure(value: float, unit: str) -> str:
    return (
        f"{value:.{3 if unit.startswith('in') else 2}f}".rstrip("0").rstrip(".")
        + f" {unit}".rstrip()
    )


def _extent(check: Check, reading: Reading) -> str:
    if not reading.region or reading.measure in (Measure.SPAN, Measure.SPACING):
        return ""
    if window := check.within or check.square:
        size = _figure(window.px * window.per_px, window.unit)
        return f" in {size}" if check.within else f" in a square of {size}"
    return " in a group"

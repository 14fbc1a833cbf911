"""A recipe bound to a model's classes and thresholds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from agent.rules.recipe import Recipe, Rule
from agent.verdicts import Cause, Outcome, Reason
from detector.arrays import BoolArray
from detector.errors import InputError
from detector.indications import Indications
from detector.models.card import Card


class Judge:
    """Decides on indications. It refuses a recipe that the model cannot serve."""

    def __init__(self, recipe: Recipe, card: Card, pixel_mm: float | None = None) -> None:
        _check_classes(recipe, card)
        _check_sizes(recipe, card, pixel_mm)
        self.recipe, self.pixel_mm = recipe, pixel_mm
        self._checks = [_Check.of(rule, card, pixel_mm) for rule in recipe.rules]
        self.lowest_score = min(check.review_score for check in self._checks)
        """Nothing under this score can change a verdict."""
        limits = [r.max_size / _unit(r, pixel_mm)[1] for r in recipe.rules if r.max_size]
        self.finest_limit_px = min(limits, default=math.inf)
        """The smallest size that a rule tells apart."""

    def notable(self, indications: Indications) -> BoolArray:
        """Mark the indications that reach some rule's review score, ignored classes included."""
        marks: BoolArray = np.logical_or.reduce([c.counted(indications) for c in self._checks])
        return marks

    def __call__(self, indications: Indications) -> list[Reason]:
        """List the rules that a part breaks, given the indications of all its views."""
        if not len(indications):
            return []
        return [reason for check in self._checks for reason in check.reasons(indications)]


@dataclass(frozen=True)
class _Check:
    rule: Rule
    review_score: float
    reject_score: float
    pixel_mm: float | None

    @classmethod
    def of(cls, rule: Rule, card: Card, pixel_mm: float | None) -> Self:
        # A score that is written down moves the card's other one out of its way.
        reject = rule.reject_score or max(card.reject_score, rule.review_score or 0)
        return cls(rule, rule.review_score or min(card.review_score, reject), reject, pixel_mm)

    def counted(self, indications: Indications) -> BoolArray:
        named = (indications.names[:, None] == np.array(self.rule.classes)).any(axis=1)
        marks: BoolArray = named & (indications.scores >= self.review_score)
        return marks

    def reasons(self, indications: Indications) -> list[Reason]:
        """Reject if the sure indications break the rule; review if it takes the doubtful too."""
        if self.rule.ignore or not len(possible := indications[self.counted(indications)]):
            return []
        sure = possible[possible.scores >= self.reject_score]
        rejects = list(self._breaches(sure, Outcome.REJECT, self.reject_score))
        return rejects or list(self._breaches(possible, Outcome.REVIEW, self.review_score))

    def _breaches(self, found: Indications, outcome: Outcome, score: float) -> Iterator[Reason]:
        rule, count = self.rule, len(found)
        name = rule.name or ", ".join(rule.classes)

        def reason(cause: Cause, text: str, measured: float, limit: float) -> Reason:
            return Reason(cause, f"{name}: {text}", outcome, name, measured, limit)

        if not count:
            return
        doubt = ", counting doubtful indications" if outcome is Outcome.REVIEW else ""
        if rule.max_size is None and rule.max_count is None:
            best = float(found.scores.max())
            text = f"{count} found, none allowed (score {best:.2f}, {outcome} from {score:g})"
            yield reason(Cause.FORBIDDEN, text, best, score)
        unit, pixel = _unit(rule, self.pixel_mm)
        if (limit := rule.max_size) and (size := pixel * float(found.lengths_px.max())) > limit:
            text = f"length {size:.2f} {unit} is over the limit of {limit:g} {unit}{doubt}"
            yield reason(Cause.TOO_LARGE, text, size, limit)
        if rule.max_count is not None and count > rule.max_count:
            text = f"count {count} is over the limit of {rule.max_count}{doubt}"
            yield reason(Cause.TOO_MANY, text, count, rule.max_count)


def _unit(rule: Rule, pixel_mm: float | None) -> tuple[str, float]:
    """Name the unit of a rule's size, and give a pixel in it."""
    return ("mm", pixel_mm) if rule.max_size_mm and pixel_mm else ("px", 1)


def _check_sizes(recipe: Recipe, card: Card, pixel_mm: float | None) -> None:
    resolves_px = card.resolves_px(pixel_mm)
    for number, rule in enumerate(recipe.rules, start=1):
        if rule.max_size_mm and not pixel_mm:
            raise InputError(
                f"rule {number} is in millimetres, but the size of a pixel is not known; "
                "give --pixel-mm, or pixel_mm in the cell's file"
            )
        unit, pixel = _unit(rule, pixel_mm)
        if rule.max_size and rule.max_size < (least := round(resolves_px * pixel, 3)):
            raise InputError(
                f"rule {number} limits size to {rule.max_size:g} {unit}, but at this scale the "
                f"model resolves flaws only from {least:g} {unit}, so a larger one could pass "
                "unseen; raise the limit, or use finer pixels and a model trained for them"
            )


def _check_classes(recipe: Recipe, card: Card) -> None:
    ignored = {name for rule in recipe.rules if rule.ignore for name in rule.classes}
    for number, rule in enumerate(recipe.rules, start=1):
        for name in rule.classes:
            if name not in card.classes:
                known = ", ".join(card.classes)
                raise InputError(f'rule {number} names class "{name}", but the model has {known}')
            if name in ignored and not rule.ignore:
                raise InputError(f'rule {number} limits class "{name}", which another ignores')
    named = {name for rule in recipe.rules for name in rule.classes}
    if omitted := [name for name in card.classes if name not in named]:
        raise InputError(
            f"no rule covers the model's {', '.join(omitted)}; add one, if only with ignore = true"
        )

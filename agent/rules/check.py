"""One rule in one view, with its amounts in pixels: which indications it covers, and its limits."""

import math
from dataclasses import dataclass

import numpy as np

from agent.rules.findings import Findings
from agent.rules.layout import Layout
from agent.rules.quantities import Amount, Bound, Limit, Scale
from agent.rules.recipe import Recipe
from agent.rules.rule import TOTALS, Measure, Rule
from agent.rules.view import ELSEWHERE, View
from detector.arrays import IntArray
from detector.errors import InputError
from detector.models.card import Card

ROUNDING = 1e-5
"""A measurement within this share of a limit equals it, whatever units they came through."""


@dataclass(frozen=True)
class ViewSettings:
    """What the rules need to know of a view."""

    view: View
    card: Card
    pixel_mm: float | None
    layout: Layout

    def px(self, key: str, amount: Amount | None) -> float | None:
        """Convert one of the view's own amounts."""
        try:
            return Scale(self.pixel_mm).bound(amount).px if amount else None
        except InputError as error:
            raise InputError(f"{key} {error}") from error


class Check:
    """It refuses a rule that cannot be held in this view."""

    def __init__(self, rule: Rule, recipe: Recipe, setting: ViewSettings) -> None:
        self.rule, card, layout = rule, setting.card, setting.layout
        scale = Scale(setting.pixel_mm, rule.wall or setting.view.wall or recipe.wall)

        def resolve(key: str, amount: Limit | Amount | int) -> Bound:
            try:
                if isinstance(amount, int):
                    return Bound(amount, "")
                return scale.resolve(amount) if isinstance(amount, Limit) else scale.bound(amount)
            except InputError as error:
                raise InputError(f"{key} {error}") from error

        def optional(key: str) -> Bound | None:
            return resolve(key, amount) if (amount := getattr(rule, key)) else None

        # A score that is written down moves the card's other one out of its way.
        self.reject_score = rule.reject_score or max(card.reject_score, rule.review_score or 0)
        self.review_score = rule.review_score or min(card.review_score, self.reject_score)
        self.limits = {key: resolve(key, limit) for key, limit in rule.limits.items()}
        self.within, self.square = optional("within"), optional("within_square")
        self.group_gap, self.if_shorter = optional("group_gap"), optional("if_shorter")
        self.floor = optional("relevant_from")
        band = rule.review_band or recipe.review_band
        self._band = resolve("review_band", band) if band and self.limits else None
        self.pixel = Bound(1, "mm", setting.pixel_mm) if setting.pixel_mm else Bound(1, "px")
        self.weld_length_px = setting.px("weld_length", setting.view.weld_length)
        self.weld_width_px = setting.px("weld_width", setting.view.weld_width)

        self._ratio = recipe.linear_ratio
        self._covers = np.isin(card.classes, rule.classes)
        names = [*setting.view.zones, ELSEWHERE]
        self._zones = [n for n, name in enumerate(names) if name in (rule.zones or names)]
        self.edge = layout.edge_names.index(rule.edge) if rule.edge in layout.edge_names else None
        self.zones_px2 = layout.area_px2(rule.zones) if not setting.view.travel else None
        self._refuse_the_impossible(setting)

    @property
    def needs_direction(self) -> bool:
        """Whether it measures along the weld."""
        shares = {key for key, bound in self.limits.items() if bound.unit == "%"}
        of_weld = Measure.TOTAL_LENGTH in shares or not (self.square or self.zones_px2)
        return bool(self.within or (shares and of_weld))

    @property
    def finest_px(self) -> float:
        """The smallest size that it tells apart."""
        lengths = Measure.LENGTH, Measure.SPAN, Measure.TOTAL_LENGTH
        sizes = (
            limit.px if key in lengths else 2 * math.sqrt(limit.px / math.pi)
            for key, limit in self.limits.items()
            if key in (*lengths, Measure.AREA, Measure.TOTAL_AREA) and limit.unit != "%"
        )
        return min(sizes, default=math.inf)

    def band(self, measure: Measure) -> tuple[float, float]:
        """Give the review band of a limit, as a share of it and in pixels."""
        if not self._band or measure is Measure.COUNT:
            return 0, 0
        if self._band.unit == "%":
            return self._band.px, 0
        return 0, 0 if measure in (Measure.AREA, Measure.TOTAL_AREA) else self._band.px

    def select(self, findings: Findings) -> IntArray:
        """List the indications that it covers, doubtful ones included."""
        counted = self._covers[findings.codes]
        if findings.rivals is not None:
            counted |= (findings.rivals & self._covers).any(axis=1)
        counted &= findings.scores >= self.review_score
        if (zones := findings.scene.zones) is not None:
            counted &= zones[:, self._zones].any(axis=1)
        if self.floor:
            counted &= findings.lengths >= self.floor.px * (1 - ROUNDING)
        which = counted.nonzero()[0]
        if self.rule.shape and len(which):
            longest_rounded = findings.widths(which) * (self._ratio * (1 + ROUNDING))
            which = which[
                (findings.lengths[which] > longest_rounded) == (self.rule.shape == "linear")
            ]
        return which

    def sure(self, findings: Findings, which: IntArray) -> IntArray:
        """Leave out those whose score or class is in doubt."""
        return which[
            (findings.scores[which] >= self.reject_score) & self._covers[findings.codes[which]]
        ]

    def _refuse_the_impossible(self, setting: ViewSettings) -> None:
        if self.rule.edge and self.edge is None:
            raise InputError(f'names the edge "{self.rule.edge}", which this view lacks')
        share = self.limits.get(Measure.TOTAL_AREA)
        of_weld = self.within or not (self.square or self.zones_px2)
        if share and share.unit == "%" and of_weld and not self.weld_width_px:
            raise InputError("max_total_area is a share of the weld, so the view needs weld_width")
        travel, bounded = setting.view.travel, self.group_gap and Measure.SPAN in self.limits
        if (
            travel
            and travel.section
            and TOTALS & set(self.limits)
            and not (self.within or self.square or bounded)
        ):
            raise InputError(
                "has a count or total with no window, which no section can settle; add within"
            )
        least_px = setting.card.resolves_px(setting.pixel_mm)
        if self.finest_px < least_px * (1 - ROUNDING):
            _, unit, per_px = self.pixel
            raise InputError(
                f"limits size to {self.finest_px * per_px:.3g} {unit}, but at this scale the model "
                f"resolves flaws only from {least_px * per_px:.3g} {unit}, so a larger one could "
                "pass unseen; raise the limit, or use finer pixels and a model trained for them"
            )

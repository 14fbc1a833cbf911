"""A recipe in plain words, for the person who must confirm it."""

from collections.abc import Iterator

from agent.rules.check import Check, ViewSettings
from agent.rules.judge import Judge
from agent.rules.quantities import RELATIVE, Bound, Limit
from agent.rules.rule import TOTALS, Measure

_OF = {
    "smaller": "the smaller one's length",
    "larger": "the larger one's length",
    "longest": "the group's longest",
}
_EACH = {Measure.LENGTH, Measure.WIDTH, Measure.AREA}


def describe(judge: Judge) -> Iterator[str]:
    """Give the lines, view by view, with each limit worked out for the wall."""
    yield f'Recipe {judge.recipe.number}, "{judge.recipe.name}"'
    for name, setting in judge.settings.items():
        yield ""
        yield f'View "{name}": {"; ".join(_facts(judge, setting))}.'
        for check in judge.checks_in(name):
            rule = check.rule
            clause = f" ({rule.clause})" if rule.clause else ""
            yield f"  {judge.recipe.rules.index(rule) + 1}. {rule.title}{clause}"
            yield from (f"       {line}" for line in _rule(check, judge))


def _facts(judge: Judge, setting: ViewSettings) -> Iterator[str]:
    view = setting.view
    yield f"pixels of {setting.pixel_mm:g} mm" if setting.pixel_mm else "scale unknown"
    stated = {
        "model {}": view.model,
        "wall t = {}": view.wall or judge.recipe.wall,
        "zones {}": ", ".join(view.zones),
        "ignoring {}": ", ".join(view.ignore),
        "matched to {}": view.reference,
        "weld length {}": view.weld_length,
        "weld width {}": view.weld_width,
        "filmed, with travel by {}": view.travel and view.travel.by,
        "in sections of {}": view.travel and view.travel.section,
        "signal-to-noise ratio at least {:g}": view.min_snr,
    }
    yield from (words.format(value) for words, value in stated.items() if value)
    if view.max_bad_cluster is not None:
        yield f"no cluster of more than {view.max_bad_cluster} bad pixels"
    if view.plain_level:
        yield "a blank frame at a level of {:g} to {:g} is the part".format(*view.plain_level)


def _rule(check: Check, judge: Judge) -> Iterator[str]:
    rule, ratio = check.rule, judge.recipe.linear_ratio
    which = ", ".join(rule.classes)
    if rule.shape:
        which += f", if {'longer than' if rule.shape == 'linear' else 'at most'} {ratio:g} widths"
    if rule.relevant_from and check.floor:
        which += f", from a length of {_amount(rule.relevant_from, check.floor)}"
    which += f", touching {' or '.join(rule.zones)}" if rule.zones else ""
    if rule.ignore:
        yield f"Disregarded: {which}."
        return
    scores = f"Doubtful from a score of {check.review_score:g}, sure from {check.reject_score:g}."
    yield f"{'Covers' if check.limits else 'Forbidden'}: {which}. {scores}"
    if rule.group_gap and check.group_gap:
        yield f"Gaps of up to {_amount(rule.group_gap, check.group_gap)} make a group."
    for measure, limit in rule.limits.items():
        least = "at least" if measure.startswith("min") else "at most"
        amount = _amount(limit, check.limits[measure])
        yield f"{measure.words.capitalize()}: {least} {amount}{_extent(check, measure)}."
    if rule.if_shorter:
        yield f"In a shorter weld, total length: at most {rule.if_shorter} of the weld."
    if any(any(check.band(measure)) for measure in check.limits):
        yield f"Within {rule.review_band or judge.recipe.review_band} of a limit: review."


def _extent(check: Check, measure: Measure) -> str:
    rule = check.rule
    if measure in _EACH:
        return " each"
    if measure not in TOTALS:
        return {Measure.SPAN: " for each group", Measure.SPACING: ""}.get(
            measure, f" from {rule.edge}"
        )
    places = ["in each group"] if rule.group_gap else []
    if rule.within and check.within:
        places.append(f"in any {_amount(rule.within, check.within)} of weld")
    if rule.within_square and check.square:
        places.append(f"in any square of {_amount(rule.within_square, check.square)}")
    if check.limits[measure].unit == "%" and not (check.within or check.square):
        of_zones = measure is Measure.TOTAL_AREA and check.zones_px2
        places.insert(0, "of the zones" if of_zones else "of the weld")
    return " " + (", ".join(places) or "in the whole part")


def _amount(limit: Limit | int, bound: Bound) -> str:
    if bound.unit in RELATIVE:
        return f"{bound.px:g} times {_OF[bound.unit]}"
    worked_out = f"{bound.px * bound.per_px:.4g} {bound.unit}".strip()
    return worked_out if str(limit) == worked_out else f"{worked_out} ({limit})"

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.rules.judge import Judge
from agent.rules.recipe import Recipe
from agent.verdicts import Outcome, Verdict, worst_first
from detector.errors import InputError
from detector.indications import Indications
from detector.models.card import Card

CARD = Card(classes=("pore", "crack"), review_score=0.25, reject_score=0.5, layout="heatmap")


def judge_of(*rules):
    return Judge(Recipe(name="test", rules=rules), CARD)


def found(*rows):
    names, scores, sizes = zip(*rows, strict=True) if rows else ((), (), ())
    boxes = np.array([[10, 10, 10 + size, 10] for size in sizes], np.float32).reshape(-1, 4)
    return Indications(np.array(names, str), np.array(scores, np.float32), boxes)


def outcome(judge, rows):
    return Verdict("A", worst_first(judge(found(*rows))), deadline=0).outcome


@pytest.mark.parametrize(
    ("limits", "pores", "expected"),
    [
        ({}, [], "accept"),
        ({}, [(0.24, 5)], "accept"),
        ({}, [(0.25, 5)], "review"),
        ({}, [(0.5, 5)], "reject"),
        ({"reject_score": 0.8}, [(0.79, 5)], "review"),
        ({"reject_score": 0.125}, [(0.125, 5)], "reject"),
        ({"review_score": 0.75}, [(0.7, 5)], "accept"),
        ({"max_size_px": 12}, [(0.9, 12)] * 9, "accept"),
        ({"max_size_px": 12}, [(0.9, 12.5)], "reject"),
        ({"max_size_px": 12}, [(0.9, 5), (0.3, 13)], "review"),
        ({"max_count": 2}, [(0.9, 99)] * 2, "accept"),
        ({"max_count": 2}, [(0.9, 5)] * 3, "reject"),
        ({"max_count": 2}, [(0.9, 5), (0.9, 5), (0.3, 5)], "review"),
        ({"max_count": 0}, [(0.9, 5)], "reject"),
        ({"max_count": 2, "max_size_px": 12}, [(0.9, 13)], "reject"),
        ({"ignore": True}, [(0.9, 99)] * 400, "accept"),
    ],
)
def test_limits_just_under_at_and_over(limits, pores, expected):
    judge = judge_of({"classes": ["pore"], **limits}, {"classes": ["crack"]})
    assert outcome(judge, [("pore", *pore) for pore in pores]) == expected


def test_reason_names_the_rule_the_measurement_and_the_limit():
    judge = judge_of({"name": "4.2", "classes": ["pore", "crack"], "max_size_px": 12})
    [reason] = judge(found(("crack", 0.9, 20)))
    assert (reason.rule, reason.measured, reason.limit) == ("4.2", 20, 12)
    assert reason.message == "4.2: length 20.00 px is over the limit of 12 px"


def in_millimetres(limit_mm, pixel_mm):
    card = CARD.model_copy(update={"pixel_mm": 0.1, "smallest_px": 5})
    rules = [{"classes": CARD.classes, "max_size_mm": limit_mm}]
    return Judge(Recipe(name="test", rules=rules), card, pixel_mm)


@pytest.mark.parametrize(("length_px", "expected"), [(8, "accept"), (8.1, "reject")])
def test_limit_in_millimetres_follows_the_scale(length_px, expected):
    assert outcome(in_millimetres(2, 0.25), [("pore", 0.9, length_px)]) == expected


@pytest.mark.parametrize(("pixel_mm", "least_mm"), [(0.1, 0.5), (0.02, 0.5), (0.3, 1.5)])
def test_limit_under_what_the_model_resolves_at_that_scale_is_refused(pixel_mm, least_mm):
    in_millimetres(least_mm, pixel_mm)
    with pytest.raises(InputError, match=f"resolves flaws only from {least_mm} mm"):
        in_millimetres(least_mm - 0.01, pixel_mm)


@pytest.mark.parametrize(
    ("pixel_mm", "message"), [(None, "size of a pixel is not known"), (1, "check the unit")]
)
def test_scale_that_is_missing_or_far_off_is_refused(pixel_mm, message):
    with pytest.raises(InputError, match=message):
        in_millimetres(20, pixel_mm)


rows = st.tuples(st.sampled_from(CARD.classes), st.floats(0.05, 1), st.integers(1, 20))


@given(st.lists(rows, max_size=6), rows)
def test_order_does_not_matter_and_a_further_indication_never_helps(some, another):
    judge = judge_of(
        {"classes": ["pore"], "max_size_px": 15, "max_count": 2},
        {"classes": ["pore", "crack"], "max_count": 3},
    )
    rank = list(Outcome).index
    assert outcome(judge, some) == outcome(judge, some[::-1])
    assert rank(outcome(judge, [*some, another])) >= rank(outcome(judge, some))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([{"classes": ["pore"]}], "no rule covers the model's crack"),
        ([{"classes": ["crack"]}, {"classes": ["pores"]}], 'rule 2 names class "pores"'),
        ([{"classes": CARD.classes}, {"classes": ["pore"], "ignore": True}], "another ignores"),
        ([{"classes": CARD.classes, "max_size_px": 3}], "resolves flaws only from 4 px"),
    ],
)
def test_recipe_that_does_not_fit_the_model_is_refused(rules, message):
    with pytest.raises(InputError, match=message):
        judge_of(*rules)

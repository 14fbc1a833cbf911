"""Each shape that acceptance rules take, as a recipe, just under, at and just over its limit."""

import math

import pytest
from pydantic import ValidationError

from agent.values.verdicts import Cause
from detector.errors import InputError
from tests.agent.rulebook import CARD, flaw, judge_of, trial

ELONGATED = """[[rules]]
classes = ["slag"]
max_length = [
    { wall_up_to = "19 mm", limit = "6 mm" },
    { wall_up_to = "57 mm", limit = "1/3 t" },
    { limit = "19 mm" },
]"""
CAPPED = '[[rules]]\nclasses = ["pore"]\nmax_length = ["0.2 t", "3 mm"]'
IN_300 = '[[rules]]\nclasses = ["slag"]\nmax_total_length = "25 mm"\nwithin = "300 mm"\n'
ZONED = """[views.main]
frame_shape = [1000, 1000]
zones.hub = [[0, 0], [500, 0], [500, 1000], [0, 1000]]
edges.bore = [[100, 0], [100, 1000]]
"""

# Each gives a recipe, and its indications for a step past the limit of d millimetres.
SHAPES = {
    "1 class forbidden": (
        '[[rules]]\nclasses = ["crack"]\nreview_score = 0.5',
        lambda d: [flaw("crack", 9, 1, score=0.5 + (d - 0.005))],
    ),
    "2 size by wall, thin": (f'wall = "19 mm"\n{ELONGATED}', lambda d: [flaw("slag", 6 + d, 1)]),
    "2 size by wall, middle": (f'wall = "30 mm"\n{ELONGATED}', lambda d: [flaw("slag", 10 + d, 1)]),
    "2 size by wall, thick": (f'wall = "3 in"\n{ELONGATED}', lambda d: [flaw("slag", 19 + d, 1)]),
    "3 share of the wall": (f'wall = "10 mm"\n{CAPPED}', lambda d: [flaw("pore", 2 + d)]),
    "3 its cap": (f'wall = "40 mm"\n{CAPPED}', lambda d: [flaw("pore", 3 + d)]),
    "4 shape decides": (
        '[[rules]]\nclasses = ["slag"]\nshape = "linear"\n'
        '[[rules]]\nclasses = ["slag"]\nshape = "rounded"\nmax_length = "9 mm"',
        lambda d: [flaw("slag", 6 + d, 2, angle_deg=45)],
    ),
    "5 relevance floor": (
        '[[rules]]\nclasses = ["pore"]\nrelevant_from = "0.8 mm"',
        lambda d: [flaw("pore", 0.8 + (d - 0.01))],
    ),
    "6 summed length in a window": (
        IN_300,
        lambda d: [flaw("slag", 15, 1), flaw("slag", 10 + d, 1, x=280), flaw("slag", 9, 1, x=600)],
    ),
    "6 with the window's end in an indication": (
        IN_300,
        lambda d: [flaw("slag", 20, 0.001), flaw("slag", 20, 0.001, x=295 - d)],
    ),
    "6 in units of the wall": (
        'wall = "10 mm"\n[[rules]]\nclasses = ["slag"]\nmax_total_length = "1 t"\nwithin = "12 t"',
        lambda d: [flaw("slag", 5 + d / 2, 1, count=4, pitch=100)],
    ),
    "7 short weld": (
        f'[views.main]\nweld_length = "200 mm"\n{IN_300}if_shorter = "8 %"',
        lambda d: [flaw("slag", 10, 1), flaw("slag", 6 + d, 1, x=150)],
    ),
    "8 count in a window": (
        '[[rules]]\nclasses = ["pore"]\nmax_count = 12\nwithin = "150 mm"',
        lambda d: [flaw("pore", 1, count=12, pitch=10), flaw("pore", 1, x=151.01 - d)],
    ),
    "9 grouping by gap": (
        '[[rules]]\nclasses = ["slag"]\ngroup_gap = "6 longest"\nmax_total_length = "7 mm"',
        lambda d: [flaw("slag", 5, 1), flaw("slag", 2, 1, x=10), flaw("slag", 2, 1, x=42.01 - d)],
    ),
    "10 area share": (
        '[views.main]\nweld_width = "10 mm"\n'
        '[[rules]]\nclasses = ["pore"]\nmax_total_area = "1.5 %"\nwithin = "100 mm"',
        lambda d: [flaw("pore", 2 * math.sqrt(3 / math.pi) + d, count=9, pitch=21)],
    ),
    "10 area share of a square": (
        '[[rules]]\nclasses = ["pore"]\nmax_total_area = "4 %"\nwithin_square = "10 mm"',
        lambda d: [flaw("pore", 2 * math.sqrt(2 / math.pi) + d, x=n, y=n) for n in (0, 8, 30)],
    ),
    "11 zones": (
        f'{ZONED}[[rules]]\nclasses = ["pore"]\nzones = ["hub"]\nmax_length = "1 mm"\n'
        '[[rules]]\nclasses = ["pore"]\nzones = ["elsewhere"]\nmax_length = "5 mm"',
        lambda d: [flaw("pore", 1 + d, x=50.3, y=9), flaw("pore", 5, x=53, y=50)],
    ),
    "11 spacing": (
        '[[rules]]\nclasses = ["pore"]\nmin_spacing = "2 larger"',
        lambda d: [flaw("pore", 2), flaw("pore", 1, y=5.5 - d)],
    ),
    "11 distance to an edge": (
        f'{ZONED}[[rules]]\nclasses = ["pore"]\nedge = "bore"\nmin_edge_distance = "3 mm"',
        lambda d: [flaw("pore", 2, x=14 - d, y=50)],
    ),
    "12 sum over classes": (
        '[[rules]]\nclasses = ["pore", "slag"]\nmax_total_length = "50 mm"\nwithin = "300 mm"',
        lambda d: [flaw("slag", 44, 1, x=22), flaw("pore", 3 + d / 2, x=100, count=2, pitch=90)],
    ),
    "13 merge, then size": (
        '[[rules]]\nclasses = ["pore"]\ngroup_gap = "1 smaller"\nmax_span = "4 mm"',
        lambda d: [
            flaw("pore", 2 + d, x=9 - d / 2),
            flaw("pore", 1, x=11.5),
            flaw("pore", 2, x=14.2),
        ],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("step", "expected"), [(-0.01, "accept"), (0, "accept"), (0.01, "reject")])
def test_limit(shape, step, expected):
    recipe, flaws = SHAPES[shape]
    assert trial(judge_of(recipe), flaws(step)).outcome == expected


@pytest.mark.parametrize(
    ("limits", "pores", "expected"),
    [
        ("", [], "accept"),
        ("", [(0.24, 1)], "accept"),
        ("", [(0.25, 1)], "review"),
        ("", [(0.5, 1)], "reject"),
        ("reject_score = 0.8", [(0.79, 1)], "review"),
        ("reject_score = 0.125", [(0.125, 1)], "reject"),
        ('max_length = "12 px"', [(0.9, 1), (0.3, 1.3)], "review"),
        ('max_width = "0.05 in"', [(0.9, 1.28)], "reject"),
        ('max_area = "3 mm²"', [(0.9, 2)], "reject"),
        ("max_count = 2", [(0.9, 1), (0.9, 1), (0.3, 1)], "review"),
        ("max_count = 0", [(0.9, 1)], "reject"),
        ('max_length = "2 mm"\nreview_band = "10 %"', [(0.9, 1.79)], "accept"),
        ('max_length = "2 mm"\nreview_band = "10 %"', [(0.9, 1.81)], "review"),
        ('max_length = "2 mm"\nreview_band = "0.2 mm"', [(0.9, 2.2)], "review"),
        ('max_length = "2 mm"\nreview_band = "0.2 mm"', [(0.9, 2.21)], "reject"),
        ('min_spacing = "8 mm"\nreview_band = "1.1 mm"', [(0.9, 1)] * 2, "review"),
        ("ignore = true", [(0.9, 9)] * 400, "accept"),
    ],
)
def test_doubt_and_the_band_near_a_limit_give_review(limits, pores, expected):
    flaws = [flaw("pore", size, x=10 * n, score=score) for n, (score, size) in enumerate(pores)]
    assert trial(judge_of(f'[[rules]]\nclasses = ["pore"]\n{limits}'), flaws).outcome == expected


def test_reason_gives_rule_clause_measurement_limit_indications_and_window():
    flaws = [flaw("pore", 1), *(flaw("slag", 14, 1, x=x, y=5) for x in (10, 500, 700))]
    [reason] = trial(judge_of(f'{IN_300}name = "slag"\nclause = "9.3.8"'), flaws).reasons
    assert reason.message == (
        "slag (9.3.8): total length 28 mm in 300 mm is over the limit of 25 mm; no. 3, 4"
    )
    breach = reason.breach
    assert (reason.cause, breach.indications, breach.unit) == (Cause.TOO_MUCH, (3, 4), "mm")
    assert (breach.measured, breach.limit) == pytest.approx((28, 25))
    assert [x for x, _ in breach.region] == [4500, 7500, 7500, 4500]


def test_total_runs_over_views_of_different_scales_and_a_window_does_not():
    views = "views.a.pixel_mm = 0.1\nviews.b.pixel_mm = 0.25\n"
    flaws = [flaw("slag", 13, 1, view=view) for view in "ab"]
    [reason] = trial(judge_of(views + IN_300.replace('within = "300 mm"', "")), flaws).reasons
    assert (reason.breach.measured, reason.breach.view) == (pytest.approx(26), None)
    assert trial(judge_of(views + IN_300), flaws).outcome == "accept"


def test_indication_is_ignored_only_if_all_of_it_lies_in_an_ignored_area():
    label = "ignore.label = [[0, 0], [200, 0], [200, 200], [0, 200]]"
    judge = judge_of(f'{ZONED}{label}\n[[rules]]\nclasses = ["crack"]')
    outcomes = [trial(judge, [flaw("crack", 4, 1, x=x, y=9)]).outcome for x in (17.9, 18.1)]
    assert outcomes == ["accept", "reject"]


@pytest.mark.parametrize(("pixel_mm", "least_mm"), [(0.1, 0.5), (0.02, 0.5), (0.3, 1.5)])
def test_limit_under_what_the_model_resolves_at_that_scale_is_refused(pixel_mm, least_mm):
    card = CARD.model_copy(update={"pixel_mm": 0.1, "smallest_px": 5})
    judge_of(f'[[rules]]\nclasses = ["pore"]\nmax_length = "{least_mm} mm"', pixel_mm, card)
    with pytest.raises(InputError, match=f"resolves flaws only from {least_mm} mm"):
        judge_of(
            f'[[rules]]\nclasses = ["pore"]\nmax_length = "{least_mm - 0.01} mm"', pixel_mm, card
        )


ALL = '[[rules]]\nclasses = ["pore", "slag", "crack"]\n'


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ('[[rules]]\nclasses = ["pore", "slag"]', "no rule covers the model's crack"),
        (f'{ALL}shape = "linear"', "no rule covers the model's rounded pore"),
        (f'{ZONED}{ALL}zones = ["hub"]', 'covers the model\'s pore in zone "elsewhere"'),
        (f'{ALL}[[rules]]\nclasses = ["pores"]', 'rule 2 "pores" names class "pores"'),
        (f'{ZONED}{ALL}zones = ["hbu"]', 'rule 1 .* names zone "hbu", but there is only hub, else'),
        (f'{ALL}views = ["top"]', 'names view "top"'),
        (f'{ALL}edge = "rim"\nmin_edge_distance = "9 px"', 'names the edge "rim"'),
        (f'{ALL}[[rules]]\nclasses = ["pore"]\nignore = true', "where rule 2 ignores it"),
        (
            f'{ALL}max_length = "3 mm"',
            "rule 1 .*max_length is in mm, but the size of a pixel is not",
        ),
        (f'{ALL}max_length = "0.2 t"', "max_length depends on the wall"),
        (f'{ALL}max_total_area = "1 %"\nwithin = "99 px"', "needs weld_width"),
        (
            f'wall = "9 mm"\n{ALL}max_length = [{{ wall_up_to = "8 mm", limit = "9 px" }}]',
            "has no step for a wall of 9 mm",
        ),
        (ZONED.replace("[500, 0]", "[1500, 0]") + ALL, 'zone "hub" reaches .* outside the image'),
        (ZONED.replace("[0, 0], [500, 0]", "[500, 0], [0, 0]") + ALL, "crosses itself"),
        (
            ZONED.replace("frame_shape = [1000, 1000]", "") + ALL,
            "need a reference or a frame_shape",
        ),
    ],
)
def test_recipe_that_could_let_a_flaw_go_unjudged_is_refused(recipe, message):
    with pytest.raises(InputError, match=message):
        judge_of(recipe, pixel_mm=None, complete=False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("max_length = 3", "3 is not a number with one of the units mm, in, px, t"),
        ('max_length = "3 cm"', "not a number with one of the units"),
        ('max_length = "3,5 mm"', "not a number"),
        ('max_length = "0 mm"', "above zero"),
        ('max_length = "1/0 t"', "above zero"),
        ("max_length = []", "not a number"),
        ('max_area = "3 mm"', "units mm2, in2, px2"),
        ('max_total_length = ["8 %", "25 mm"]', "cannot stand in a list"),
        ('max_length = [{ limit = "9 mm" }, { wall_up_to = "9 mm", limit = "1 mm" }]', "must rise"),
        ('max_length = [{ wall = "9 mm", limit = "1 mm" }]', "each step is like"),
        ('max_length = "3 mm"\nwithin = "100 mm"', "a window needs"),
        ('max_length = "3 mm"\ngroup_gap = "1 mm"', "group_gap needs max_span"),
        ("max_count = 3\nignore = true", "can have no score or limit"),
    ],
)
def test_rule_that_says_nothing_clear_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        judge_of(ALL + keys)

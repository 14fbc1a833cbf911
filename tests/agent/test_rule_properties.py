"""Windows and groups against slow oracles, and what must hold for any recipe."""

import itertools

import numpy as np
import pytest
import shapely
from hypothesis import event, given, settings
from hypothesis import strategies as st

from agent.values.verdicts import Outcome
from detector.outlines import Outline
from tests.agent.rulebook import judge_of, scene_of

sides = st.integers(1, 40)
boxes = st.builds(
    lambda x, y, w, h: (x, y, x + w, y + h), st.integers(0, 300), st.integers(0, 60), sides, sides
)


def corners(box):
    return np.take(box, [[0, 1], [2, 1], [2, 3], [0, 3]])


def measured(keys, some):
    """Give the worst value that a rule finds, with a limit that anything breaks."""
    judge = judge_of(f'[[rules]]\nclasses = ["pore"]\n{keys}', None)
    reasons = judge([scene_of([("pore", 1, corners(box)) for box in some])])
    return reasons[0].breach.measured if reasons else None


@settings(max_examples=150)
@given(st.lists(boxes, min_size=1, max_size=12), st.integers(5, 150), st.sampled_from([2, 128]))
def test_windows_agree_with_trying_every_place(some, size, chunk):
    x1, y1, x2, y2 = np.transpose(some)[..., None]
    xs, ys = np.arange(-size, 345, 0.5), np.arange(-size, 105)
    inside = np.minimum(x2, xs + size) - np.maximum(x1, xs)
    touched, areas = inside >= 0, (x2 - x1) * (y2 - y1)
    in_square = touched[:, None] & ((y2 >= ys) & (y1 <= ys + size))[..., None]
    expected = {
        "max_count = 0\nwithin": touched.sum(axis=0),
        'max_total_area = "13 px2"\nwithin': (touched * areas).sum(axis=0),
        'max_total_length = "4 px"\nwithin': (touched * np.hypot(inside, y2 - y1)).sum(axis=0),
        "max_count = 0\nwithin_square": in_square.sum(axis=0),
        'max_total_area = "13 px2"\nwithin_square': (in_square * areas[..., None]).sum(axis=0),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("agent.rules.windows._CHUNK", chunk)
        for keys, totals in expected.items():
            found = measured(f'{keys} = "{size} px"', some)
            assert found == pytest.approx(totals.max(), rel=1e-4) if found else totals.max() <= 13


@settings(max_examples=150)
@given(
    st.lists(boxes, min_size=2, max_size=12),
    st.sampled_from(["px", "smaller", "larger", "longest"]),
    st.sampled_from([2, 128]),
)
def test_groups_and_spacing_agree_with_trying_every_pair(some, unit, chunk):
    shapes = [shapely.box(*box) for box in some]
    lengths = [Outline(np.float32(corners(box))).length_px for box in some]
    groups = [{n} for n in range(len(some))]

    def linked(one, other):
        longest = max(lengths[n] for n in one | other)
        for a, b in itertools.product(one, other):
            pair = lengths[a], lengths[b]
            size = {"px": 30, "smaller": min(pair), "larger": max(pair), "longest": longest}[unit]
            if shapes[a].distance(shapes[b]) <= 0.7 * size + 1e-3:
                return True
        return False

    while pair := next((p for p in itertools.combinations(groups, 2) if linked(*p)), None):
        groups = [*(group for group in groups if group not in pair), pair[0] | pair[1]]
    points = [np.vstack([corners(some[n]) for n in group]) for group in groups]
    gap = f'group_gap = "{21 if unit == "px" else 0.7} {unit}"\n'
    nearest = min(a.distance(b) for a, b in itertools.combinations(shapes, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("agent.rules.neighbours._CHUNK", chunk)
        assert measured(f"{gap}max_count = 0", some) == max(map(len, groups))
        span = max(np.linalg.norm(p - p[:, None], axis=2).max() for p in points)
        assert (measured(f'{gap}max_span = "4 px"', some) or span) == pytest.approx(span, rel=1e-5)
        assert measured('min_spacing = "500 px"', some) == pytest.approx(nearest)


RULES = [
    'max_length = "45 px"',
    'max_width = "25 px"',
    'max_area = "700 px2"',
    'max_count = 3\nrelevant_from = "15 px"',
    'max_total_length = "70 px"\nwithin = "60 px"',
    'max_total_length = "60 px"\nwithin = "90 px"\ngroup_gap = "1 longest"',
    'max_total_area = "20 %"\nwithin_square = "60 px"',
    'max_count = 2\nwithin = "40 px"',
    'max_span = "80 px"\ngroup_gap = "1 smaller"',
    'min_spacing = "0.3 larger"',
    'min_spacing = "0.3 smaller"\nreview_band = "4 px"',
    'edge = "hub"\nmin_edge_distance = "3 px"',
    'zones = ["hub"]\nmax_length = "25 px"',
    'shape = "linear"\nmax_total_length = "40 px"',
]
VIEW = """review_band = "5 %"
[views.main]
frame_shape = [200, 400]
zones.hub = [[50, 0], [150, 0], [120, 90]]
ignore.label = [[200, 0], [300, 0], [300, 70], [200, 70]]
[[rules]]
classes = ["pore", "slag"]
max_count = 99
"""
spots = st.lists(st.tuples(sides, sides), min_size=3, max_size=6)
rows = st.builds(
    lambda name, score, x, y, points: (
        name,
        score,
        Outline.around([np.add(points, (x, y))]).points_xy,
    ),
    st.sampled_from(["pore", "slag"]),
    st.sampled_from([0.1, 0.3, 0.9, 0.9]),
    st.integers(0, 300),
    st.integers(0, 60),
    spots,
)


@settings(max_examples=500)
@given(
    st.sampled_from(RULES),
    st.lists(rows, min_size=1, max_size=8),
    rows,
    st.tuples(st.integers(-25, 25), st.integers(-25, 25)),
    st.integers(0, 179),
    st.randoms(),
)
def test_order_does_not_matter_and_more_or_larger_never_helps(
    rule, some, another, growth, along, rng
):
    judge = judge_of(f'{VIEW}[[rules]]\nclasses = ["pore", "slag"]\n{rule}', None)

    def rank(rows):
        scene = judge.settings["main"].layout.place(scene_of(rows, along_deg=along))
        return max((list(Outcome).index(reason.outcome) for reason in judge([scene])), default=0)

    def is_linear(points):
        return Outline(points).length_px > 3 * Outline(points).width_px

    event(list(Outcome)[before := rank(some)])
    assert rank(rng.sample(some, len(some))) == before
    assert rank([*some, another]) >= before
    (name, score, points), *others = some
    grown = Outline.around([points, points[:1] + growth]).points_xy
    if is_linear(grown) == is_linear(points):
        assert rank([(name, score, grown), *others]) >= before

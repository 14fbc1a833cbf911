import numpy as np
import pytest

from detector.evaluation.matching import Comparison, Ranking
from detector.evaluation.scores import Scores
from detector.indications import Indications
from detector.labels import Flaw
from detector.training.thresholds import choose_thresholds


def frame(found, flaws):
    names, scores, boxes = zip(*found, strict=True) if found else ((), (), ())
    indications = Indications(
        np.array(names, str), np.float32(scores), np.float32(boxes).reshape(-1, 4)
    )
    return Comparison(indications, [Flaw.from_box(name, np.float32(box)) for name, box in flaws])


def square(x, side=10):
    return [x, 0, x + side, side]


def test_centre_hits_count_a_flaw_once():
    found = [("a", 0.9, [4, 4, 6, 6]), ("a", 0.8, [3, 3, 6, 6]), ("b", 0.7, [24, 4, 26, 6])]
    hits = Ranking.of([frame(found, [("a", square(x)) for x in (0, 20, 40)])], by_centre=True)
    assert hits.average_precision == pytest.approx((1 + 2 / 3) / 3)
    assert (hits.recall(0.75), hits.false_calls(0.75)) == (1 / 3, 1)


def test_figures_of_a_case_worked_by_hand():
    frames = [
        frame(
            [("a", 0.9, square(0)), ("a", 0.8, square(20))], [("a", square(0)), ("b", square(20))]
        ),
        frame([("a", 0.7, [0, 0, 10, 7.2]), ("b", 0.1, square(50))], [("a", square(0))]),
        frame([("c", 0.6, square(0))], []),
        frame([], [("b", square(0))]),
    ]
    scores = Scores.of(frames, 0.5)
    a, b = scores.classes["a"], scores.classes["b"]
    assert (a.precision, a.recall, a.f1) == pytest.approx((2 / 3, 1, 0.8))
    assert a.ap50 == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert a.ap50_95 == pytest.approx((a.ap50 + 51 / 101) / 2)
    assert (b.recall, b.ap50, scores.all.ap50) == (0, 0, a.ap50 / 2)
    assert (scores.all.centre_hit_ap, scores.all.false_calls) == (0.75, 0.25)
    counts, names = scores.confusion()
    assert names == ["a", "b", "c", "nothing"]
    assert counts.tolist() == [[2, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]]


def test_frame_with_hundreds_of_flaws_can_score_in_full():
    flaws = [("a", square(20 * n)) for n in range(400)]
    assert Scores.of([frame([("a", 0.9, box) for _, box in flaws], flaws)], 0.5).all.ap50_95 == 1


@pytest.mark.parametrize("flaws", [[], [("a", square(0))]])
def test_model_that_finds_nothing_scores_nothing(flaws):
    assert Scores.of([frame([], flaws)], 0.5).all.ap50 == 0


@pytest.mark.parametrize(
    ("hits", "seen", "expected"),
    [
        ([1, 1, 0, 0, 0, 1], False, (0.35, 0.4)),
        ([1, 1, 0, 0, 0, 1], True, (0.07, 0.4)),
        ([1, 1, 1], True, (0.12, 0.3)),
    ],
)
def test_thresholds_follow_the_ranking_and_leave_a_margin(hits, seen, expected):
    scores = np.float32([0.7, 0.4, 0.3, 0.25, 0.2, 0.1])[: len(hits)]
    ranking = Ranking(scores, np.array(hits, bool), flaws=3, frames=1)
    assert choose_thresholds(ranking, np.empty(0), seen=seen) == expected


@pytest.mark.parametrize(("highest", "expected"), [(0.45, (0.46, 0.46)), (0.95, (0.6, 0.8))])
def test_thresholds_rise_to_pass_sound_parts_but_only_so_far(highest, expected):
    ranking = Ranking(np.float32([0.7] * 8 + [0.6, 0.3]), np.ones(10, bool), flaws=10, frames=1)
    assert choose_thresholds(ranking, np.full(50, highest), seen=False) == expected

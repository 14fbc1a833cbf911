"""The statistics of a qualification."""

import numpy as np
import pytest
from scipy import special, stats

from adapters.reports.truth import read_hit_miss
from agent.validation.pod import Pod
from agent.validation.qualification import Limits, Qualification
from agent.validation.rates import Rate
from agent.validation.trials import Trial, Truth
from agent.values.verdicts import Outcome, Verdict
from detector.choices import SizeAxis
from tests.agent.rulebook import judge_of, scene_of


@pytest.mark.parametrize(
    ("axis", "sizes"),
    [(SizeAxis.LINEAR, [0.11561, 0.17087, 0.19735]), (SizeAxis.LOG, [0.10849, 0.17336, 0.21059])],
)
@pytest.mark.parametrize("unit", [1, 25_400])
def test_handbook_example_gives_the_reference_sizes_in_any_unit(real_data, axis, sizes, unit):
    pod = read_hit_miss(real_data / "pod/mh1823-example3.csv", "length.inch", "hit.miss", axis)
    figures = Pod(pod.sizes * unit, pod.hits, axis).figures()
    assert [figures[key] / unit for key in ("a50", "a90", "a90_95")] == pytest.approx(sizes, 1e-4)


SIZES = np.linspace(1, 10, 100)


@pytest.mark.parametrize(
    ("hits", "why"),
    [
        (SIZES > 0, "all 100 flaws were found"),
        (SIZES < 0, "all 100 flaws were missed"),
        (SIZES > 4, "perfectly separated"),
        (SIZES < 4, "does not clearly rise"),
        (np.arange(100) % 2 == 0, "does not clearly rise"),
        (
            np.random.default_rng(0).random(100) < special.expit(4 * np.log(SIZES / 7)),
            "beyond the largest",
        ),
        ((SIZES > 2) & ~((SIZES > 4) & (SIZES < 5)), "does not fit"),
    ],
)
def test_data_that_gives_no_curve_gives_no_number(hits, why):
    figures = Pod(SIZES, hits).figures()
    assert (figures["a50"], figures["a90_95"], figures["demonstrated"]) == (None, None, False)
    assert why in figures["shortfall"]


def test_tie_between_hits_and_misses_is_separation_too():
    assert "separated" in Pod(np.array([1, 2, 2, 3.0]), np.array([0, 0, 1, 1], bool)).refusal


def test_bound_covers_the_true_size_and_sound_data_is_seldom_refused():
    rng, true_a90, bounds = np.random.default_rng(0), 3 * np.exp(special.logit(0.9) / 5), []
    for _ in range(150):
        sizes = np.exp(rng.uniform(0, 2.5, 120))
        bounds.append(
            Pod(sizes, rng.random(120) < special.expit(5 * np.log(sizes / 3))).figures()["a90_95"]
        )
    given = np.array([bound for bound in bounds if bound])
    assert len(given) >= 145
    assert 0.93 <= np.mean(given >= true_a90) < 1


@pytest.mark.parametrize(("limit", "parts"), [(0.1, 29), (0.02, 149), (0.01, 299)])
def test_parts_needed_with_no_miss(limit, parts):
    assert [Rate(0, n).parts_needed(limit) for n in (0, parts - 1, parts)] == [parts, 1, 0]


@pytest.mark.parametrize(("events", "parts"), [(0, 5), (3, 40), (7, 7), (1, 10_000)])
def test_interval_is_the_exact_one(events, parts):
    exact = stats.binomtest(events, parts).proportion_ci()
    assert Rate(events, parts).interval == pytest.approx(tuple(exact), abs=1e-9)


def test_repeats_and_faults_add_no_confidence_and_any_escape_counts():
    trials = [Trial(f"{n}", "same", True, Outcome.REJECT, longest_px=10 + n % 2) for n in range(40)]
    trials += [Trial("late", "same", True, Outcome.ACCEPT)]
    trials += [Trial(f"f{n}", f"f{n}", True, Outcome.FAULT) for n in range(40)]
    figures = Qualification(trials, Limits()).figures()
    assert (figures["escapes"]["count"], figures["escapes"]["parts"]) == (1, 1)
    assert not figures["demonstrated"]
    assert figures["repeatability"]["same_gate"] == 0
    assert figures["repeatability"]["length_sd_px"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("size_px", "hit"), [(20, True), (90, False)])
def test_small_call_is_no_hit_on_a_large_flaw(size_px, hit):
    scene = scene_of([("pore", 0.9, [(0, 0), (10, 0), (10, 4), (0, 4)])])
    truth, judge = Truth(True, None, size_px, "px"), judge_of('[[rules]]\nclasses = ["pore"]')
    [target] = Trial.of("A", truth, [Verdict("A", (), 0, scenes=(scene,))], judge).targets
    assert (target.hit, bool(target.measured)) == (hit, hit)

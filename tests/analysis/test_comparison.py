from itertools import product
from math import inf

import moocore
import numpy as np
import pytest
from made_up import comparison_of, groups_of, summary
from pytest import approx

from modewright.analysis import behaviour, fronts, history, statistics
from modewright.analysis.comparison import ADDITIVE, HYPERVOLUME, MULTIPLICATIVE, PAPER_HYPERVOLUME


def one_brain(gain, loss=2, other=50, seed=1):
    return summary({"a.gain": [gain], "a.loss": [loss], "b.gain": [other]}, seed=seed)


def test_all_runs_share_one_scale_and_less_loss_is_better():
    metrics = comparison_of(good=[one_brain(8, 1, 50)], poor=[one_brain(4, 3, 25)]).metrics
    values = {
        metric: [*np.concatenate([*by_group.values()])] for metric, by_group in metrics.items()
    }
    assert values[HYPERVOLUME] == approx([0.8 * 0.75 * 0.5, 0.4 * 0.25 * 0.25])
    assert values[PAPER_HYPERVOLUME] == approx([1, 1 / 2 * 1 / 3 * 1 / 2])
    assert values["hypervolume in a"] == approx([0.6, 0.1])
    assert values["hypervolume in b"] == approx([0.5, 0.25])
    assert (values[ADDITIVE], values[MULTIPLICATIVE]) == (approx([0, 1]), approx([1, 2]))
    assert values["best a.loss"] == [1, 3]


def test_the_papers_scale_is_a_factor_unless_an_objective_never_left_its_worst():
    assert comparison_of(a=[one_brain(5, 2, 50)]).paper_factor == approx(8)
    assert comparison_of(a=[one_brain(0, 2, 50)]).paper_factor == 0


def test_the_ends_of_a_front_count_where_no_scale_is_declared():
    measures = [("gain", 1, None, None), ("loss", -1, None, None)]
    ends = summary({"gain": [0, 10], "loss": [0, 10]}, measures=measures)
    assert comparison_of(ends=[ends]).metrics[HYPERVOLUME]["ends"] == approx([21 / 121])


def test_specialists_measure_as_all_their_pairings_do():
    a, b = {"a.gain": [8, 4, 3], "a.loss": [3, 1, 2]}, {"b.gain": [20, 60]}
    pairings = {name: np.repeat(scores, 2).tolist() for name, scores in a.items()}
    paired = summary(pairings | {"b.gain": b["b.gain"] * 3})
    comparison = comparison_of(apart=[summary(a, b)], paired=[paired], other=[one_brain(9, 0, 10)])
    assert comparison.fronts["apart"][0].tolist() == [[4, -1, 60], [8, -3, 60]]
    for by_group in comparison.metrics.values():
        assert by_group["apart"] == approx(by_group["paired"])
    counts = comparison.success_curves(np.array([0, 0.3, 0.4, 0.5]))
    assert {label: each.tolist() for label, each in counts.items()} == {
        "paired": [6, 4, 1, 0],
        "other": [1, 0, 0, 0],
    }


def many_tasks(tasks, rows, seed):
    """A run of specialists, each task with a front of `rows` points, and one of whole brains."""
    random = np.random.default_rng(seed)
    measures = [(f"t{task}.{name}", 1, 0, 1) for task in range(tasks) for name in "xy"]
    angles = random.uniform(0, np.pi / 2, (tasks, rows))
    specialists = [
        {f"t{task}.x": np.cos(each).tolist(), f"t{task}.y": np.sin(each).tolist()}
        for task, each in enumerate(angles)
    ]
    whole = {name: random.uniform(0.3, 1, 40).tolist() for name, *_ in measures}
    return summary(*specialists, measures=measures), summary(whole, measures=measures)


@pytest.mark.parametrize("seed", range(4))
def test_pairings_that_are_too_many_to_list_measure_as_if_listed(seed, monkeypatch):
    apart, whole = many_tasks(4, 5, seed)
    runs = {"apart": [apart, many_tasks(4, 5, seed + 9)[0]], "whole": [whole]}
    listed = comparison_of(**runs).metrics
    monkeypatch.setattr(fronts, "_MOST_PAIRINGS", 10)
    comparison = comparison_of(**runs)
    assert len(comparison.fronts["apart"][0]) < 5**4
    for metric, by_group in listed.items():
        for label, values in by_group.items():
            assert comparison.metrics[metric][label] == approx(values), (metric, label)


def test_both_epsilons_are_moocores_on_every_pairing():
    apart, whole = many_tasks(3, 4, 0)
    comparison = comparison_of(apart=[apart], whole=[whole])
    pairings = np.array([np.nansum(each, axis=0) for each in product(*apart.gains("fresh"))])
    sets = [1 + comparison.found_bounds.scaled(each) for each in (pairings, *whole.gains("fresh"))]
    for label, points in zip(("apart", "whole"), sets):
        expected = moocore.epsilon_mult(points, ref=np.vstack(sets), maximise=True)
        assert comparison.metrics[MULTIPLICATIVE][label] == approx([expected])
        expected = fronts.additive_epsilon(points, np.vstack(sets))
        assert comparison.metrics[ADDITIVE][label] == approx([expected])


def test_with_many_tasks_the_most_successful_individual_is_balanced_in_each():
    apart, _ = many_tasks(8, 30, 0)
    comparison = comparison_of(apart=[apart])
    scaled = map(comparison.paper_bounds.scaled, apart.gains("fresh"))
    expected = min(np.nanmin(each, axis=1).max() for each in scaled)
    assert comparison.most_successful(comparison.groups[0]).threshold == expected > 0.6


@pytest.mark.parametrize(
    ("passes", "stages"),
    [
        (None, ["", "", ""]),
        ([], ["easy", "easy", "hard"]),
        ([20], ["hard", "hard", "hard"]),
        ([100], ["hard", "easy", "hard"]),
        ([20, 40], ["hard", "hard", "hard"]),
    ],
)
def test_each_kind_of_score_knows_its_stage(passes, stages):
    assert [summary(passes=passes).stage(kind) for kind in (None, "training", "fresh")] == stages


def test_tests_point_the_right_way_for_every_metric():
    better = [one_brain(6 + n / 10, 1 - n / 10, seed=n) for n in range(5)]
    comparison = comparison_of(better=better, worse=[one_brain(1 + n / 10, 3) for n in range(5)])
    for metric in (HYPERVOLUME, ADDITIVE, MULTIPLICATIVE, "best a.loss"):
        [difference] = comparison.differences(metric)
        assert (difference.first, difference.wins, difference.u) == ("better", 1, 0)
    assert comparison.differences(HYPERVOLUME)[0].p == approx(2 / 252)
    [tied] = comparison.differences("best b.gain")
    assert (tied.p, tied.wins) == (1, 0.5)
    best = comparison.most_successful(comparison.groups[0])
    assert (best.run.seed, best.threshold, best.scores["a.loss"]) == (4, 1, approx(0.6))


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.7, 0.9]) == [1, 1]


@pytest.mark.parametrize(
    ("first", "second", "below"),
    [
        ([5, 6, inf], [inf, inf, inf], (2, 0)),
        ([inf, inf], [inf, inf], (0, 0)),
        ([10, 10], [10, 10], (0, 0)),
        ([10, 10, 10], [10, 11, 12], (3, 1)),
    ],
)
def test_median_tests_with_ties_and_failures(first, second, below):
    result = statistics.median_test(first, second)
    assert result.below == below
    assert (result.p == 1) == (below == (0, 0))


def test_a_course_has_students_interval_and_holds_an_ended_run():
    runs = [
        summary(history={"generation": [1, 3, 5], "hypervolume": [0, 2, 6]}),
        summary(history={"generation": [1, 3], "hypervolume": [0, 4]}),
    ]
    places, means, margins = history.course(runs, "hypervolume")
    assert (places.tolist(), means.tolist()) == ([1, 3, 5], [0, 3, 5])
    assert margins == approx([0, 12.706, 12.706], abs=1e-3)


def test_stages_are_stretched_and_one_never_reached_counts_as_0():
    def run(passes):
        generations = list(range(1, 101))
        return summary(
            passes=passes, history={"generation": generations, "mean.a.gain": generations}
        )

    def ends(runs, stage):
        return history.stretched(runs, "mean.a.gain", stage).means[[0, 10, -1]].tolist()

    assert ends([run([11, 52])], 0) == [1, 6, 11]
    assert ends([run([11, 52])], 1) == [12, 32, 52]
    assert ends([run([19])], 1) == [20, 60, 100]
    assert ends([run([11, 52]), run([])], 1) == [6, 16, 26]
    assert ends([run([100])], 1) == [0, 0, 0]


def test_passes_are_compared_stage_by_stage():
    quick = [summary(passes=[10 + n, 30 + n]) for n in range(6)]
    stuck = [summary(passes=[10 + n]) for n in range(6)]
    assert history.pass_generations([quick[0], stuck[0]], 1).tolist() == [30, inf]
    easy, hard = history.stage_differences(groups_of(quick=quick, stuck=stuck))
    assert (easy.stage, easy.p, easy.fisher_p) == ("easy", 1, 1)
    assert (hard.chi_squared, hard.phi) == (12, 1)
    assert (hard.p, hard.fisher_p, hard.fisher_holm) == approx((2 / 924, 2 / 924, 4 / 924))


def test_sensor_shares_count_runs_that_never_use_a_sensor():
    runs = [summary(), summary()]
    runs[0].populations[0].sensors["eye"] = 0.5
    assert behaviour.sensor_shares(runs) == {None: {"bias": 1, "eye": 0.25}}

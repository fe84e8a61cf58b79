"""Answers printed in the two papers and in moocore's documentation."""

from itertools import combinations
from math import comb, inf

import moocore
import numpy as np
import pytest

from modewright.analysis import fronts, statistics
from modewright.contract.objectives import Bounds
from modewright.search.selection import hypervolume

PAPER_BOUNDS = Bounds(np.array([0, 0, -50, -50, 0, 0]), np.array([310, 210, 0, 0, 600, 600]))
A, B = np.array([[0.1, 200]]), np.array([[1.0, 110]])


def multiplicative_epsilon(points, reference):
    """As a comparison finds it."""
    return np.exp(fronts.additive_epsilon(np.log(points), np.log(reference)))


def test_epsilons_of_the_2012_papers_unscaled_example():
    reference = fronts.super_front([A, B])
    assert multiplicative_epsilon(A, reference) == pytest.approx(10)
    assert multiplicative_epsilon(B, reference) == pytest.approx(1.8181, abs=1e-4)
    assert fronts.additive_epsilon(A, reference) == pytest.approx(0.9)
    assert fronts.additive_epsilon(B, reference) == pytest.approx(90)


def test_scaling_makes_that_example_even():
    a, b = (1 + Bounds(np.array([0, 100]), np.array([1, 200])).scaled(each) for each in (A, B))
    for epsilon in (fronts.additive_epsilon, multiplicative_epsilon):
        assert epsilon(a, np.vstack([a, b])) == pytest.approx(epsilon(b, np.vstack([a, b])))


def test_goals_at_a_half():
    assert (PAPER_BOUNDS.scaled(np.array([155, 105, -25, -25, 300, 300])) == 0.5).all()


@pytest.mark.parametrize(
    ("scores", "threshold", "objective"),
    [
        ((116.67, 133.33, -15, -7.5, 600, 600), 0.38, 0),
        ((146.67, 113.33, -2.5, -10, 600, 600), 0.47, 0),
        ((193.33, 140, -15.83, -5.83, 600, 600), 0.62, 0),
        ((280, 170, -5, 0, 600, 600), 0.81, 1),
    ],
)
def test_table_iv(scores, threshold, objective):
    lopsided = (310, 20, 0, 0, 600, 600)
    found = fronts.most_successful(PAPER_BOUNDS.scaled(np.array([lopsided, scores])))
    assert found == (1, pytest.approx(threshold, abs=0.005), objective)


def test_the_2008_papers_median_test():
    # The slower half includes the failures: 4 of one method, and 14 of the other.
    first = [*range(1, 20), *range(101, 108), *[inf] * 4]
    second = [*range(21, 32), *range(111, 116), *[inf] * 14]
    below, chi_squared, p, phi = statistics.median_test(first, second)
    assert below == (19, 11)
    assert (round(chi_squared, 2), round(p, 3), round(phi, 2)) == (4.27, 0.039, 0.27)


@pytest.mark.parametrize(("u", "level"), [(127, 0.05), (105, 0.01)])
def test_the_2012_papers_critical_values_of_u(u, level):
    def test_at(wins):
        # Each of the first sample beats as many of the second as its whole part.
        first = np.array([len(each) for each in np.array_split(range(wins), 20)]) - 0.5
        return statistics.mann_whitney(first + np.arange(20) / 100, np.arange(20))

    assert test_at(u - 1).u == u - 1
    assert test_at(u - 1).p < level < test_at(u + 2).p


@pytest.mark.parametrize(
    ("first", "second", "p"),
    [
        ([1, 1, 1], [0, 0, 0], 2 / 20),
        ([4, 5, 6], [1, 2, 3], 2 / 20),
        ([7, 7, 7], [1, 2, 3], 2 / 20),
        ([1] * 4, [0] * 4, 2 / 70),
        ([1] * 2, [0] * 5, 2 / 21),
        ([1] * 4 + [0] * 6, [0] * 10, 2 * comb(10, 4) / comb(20, 4)),
        ([1] * 30, [0] * 30, 2 / comb(60, 30)),
        ([3, 3], [3, 3, 3], 1),
        ([1], [0], 1),
    ],
)
def test_mann_whitney_is_exact(first, second, p):
    assert statistics.mann_whitney(first, second).p == pytest.approx(p, rel=1e-9, abs=0)
    assert statistics.mann_whitney(second, first).p == pytest.approx(p, rel=1e-9, abs=0)


def test_mann_whitney_with_ties_agrees_with_trying_every_split():
    def wins(pooled, chosen):
        return np.sign(np.subtract.outer(pooled[chosen], np.delete(pooled, chosen))).sum()

    random = np.random.default_rng(1)
    for size, other in random.integers(1, 6, (40, 2)):
        pooled = random.integers(0, 4, size + other)
        seen, *_ = splits = np.array(
            [wins(pooled, list(each)) for each in combinations(range(size + other), size)]
        )
        p = min(1, 2 * np.mean(splits <= seen), 2 * np.mean(splits >= seen))
        assert statistics.mann_whitney(pooled[:size], pooled[size:]).p == pytest.approx(p)


@pytest.mark.parametrize(
    ("first", "second", "p"),
    [
        ([1, 2, 3], [4, 5, 6], 2 / 20),
        ([10, 10, 10], [inf, inf, inf], 2 / 20),
        ([1, 2], [3, 4], 2 / 6),
        # Chi-squared would give 0.033.
        ([1] * 8 + [9] * 3, [1] * 3 + [9] * 8, 2 * (165**2 + 55**2 + 11**2 + 1) / comb(22, 11)),
    ],
)
def test_the_median_test_is_exact_for_few_runs(first, second, p):
    assert statistics.median_test(first, second).p == pytest.approx(p)


def test_deep_sea_treasure():
    treasures = [1, 2, 3, 5, 8, 16, 24, 50, 74, 124]
    points = np.column_stack([treasures, [-1, -3, -5, -7, -8, -9, -13, -14, -17, -19]]) - (0.0, -25)
    assert len(fronts.front(np.vstack([points, points, points - 1]))) == 10
    assert (hypervolume(points), hypervolume(points[[0, -1]])) == (1155, 762)


def test_moocores_bundled_data():
    gains = 10 - moocore.get_dataset("input1.dat")[:, :-1]
    assert len(fronts.front(gains)) == 6
    assert hypervolume(gains) == pytest.approx(93.55331425585321)
    assert hypervolume(fronts.super_front(np.split(gains, 10))) == pytest.approx(93.55331425585321)


def test_moocores_examples():
    assert hypervolume(np.array([[5.0, 5], [4, 6], [2, 7], [7, 4]])) == 39
    costs = np.array([[3.5, 5.5], [3.6, 4.1], [4.1, 3.2], [5.5, 1.5]])
    reference = np.array([[1.0, 6], [2, 5], [3, 4], [4, 3], [5, 2], [6, 1]])
    assert fronts.additive_epsilon(-costs, -reference) == pytest.approx(2.5)
    assert multiplicative_epsilon(1 / costs, 1 / reference) == pytest.approx(3.5)

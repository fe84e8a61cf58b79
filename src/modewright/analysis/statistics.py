"""Intervals and two-sided tests between independent runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its `stats` loads on first use, which the report of one run never makes.
from numpy.typing import ArrayLike

from modewright.contract.objectives import Floats
from modewright.core.numbers import margin

SIGNIFICANCE = 0.05
# Tests are exact up to this many pairs of runs, and below this expected count in a table's cell.
_MOST_PAIRS, _LEAST_EXPECTED = 1000, 10


class RankTest(NamedTuple):
    u: float  # the smaller of the two, as the 2012 paper prints it
    p: float
    # The effect size, Vargha and Delaney's A: the share of pairs in which the first is greater.
    wins: float


class MedianTest(NamedTuple):
    below: tuple[int, int]  # how many of each sample lie in the lower half
    chi_squared: float
    p: float
    phi: float


def mean_and_margin(values: Any) -> tuple[Floats, Floats]:
    """Over the first axis: the mean, and half of Student's 95% interval (NaN for one value)."""
    return np.mean(values, axis=0), margin(values)


def mann_whitney(first: ArrayLike, second: ArrayLike) -> RankTest:
    """A tie counts as half a win."""
    result = scipy.stats.mannwhitneyu(first, second, method="asymptotic")
    u, pairs = float(result.statistic), np.size(first) * np.size(second)
    p = _exact_p(*sorted((first, second), key=np.size)) if pairs <= _MOST_PAIRS else result.pvalue
    return RankTest(min(u, pairs - u), float(np.nan_to_num(p, nan=1)), u / pairs)


def _exact_p(fewer: ArrayLike, more: ArrayLike) -> float:
    """Counts every way to share out the ranks. SciPy's exact test takes no account of ties."""
    ranks = (2 * scipy.stats.rankdata(np.append(fewer, more))).astype(np.intp)  # whole, if doubled
    size = np.size(fewer)
    ways = np.zeros((size + 1, size * ranks.max() + 1))  # [ranks taken, their sum]
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank]
    chances, seen = ways[size] / ways[size].sum(), ranks[:size].sum()
    return min(1, 2 * chances[: seen + 1].sum(), 2 * chances[seen:].sum())


def median_test(first: ArrayLike, second: ArrayLike) -> MedianTest:
    """Mood's test: Fisher's p for few runs, else uncorrected chi-squared, as in the 2008 paper.

    Values equal to the median count as below it, unless that would leave none above.
    Infinity means never.
    """
    samples = [np.asarray(each, np.float64) for each in (first, second)]
    pooled = np.concatenate(samples)
    median = np.sort(pooled)[(len(pooled) - 1) // 2]
    is_below = np.less if median == pooled.max() else np.less_equal
    a, b = (int(is_below(each, median).sum()) for each in samples)
    if a + b == 0:
        return MedianTest((0, 0), 0.0, 1.0, 0.0)
    table = [[a, b], [len(samples[0]) - a, len(samples[1]) - b]]
    result = scipy.stats.chi2_contingency(table, correction=False)
    chi_squared, is_small = float(result.statistic), result.expected_freq.min() < _LEAST_EXPECTED
    p = (scipy.stats.fisher_exact(table) if is_small else result).pvalue
    return MedianTest((a, b), chi_squared, float(p), (chi_squared / len(pooled)) ** 0.5)


def fisher(first: Sequence[bool], second: Sequence[bool]) -> float:
    """The p-value of Fisher's exact test, that both samples succeed equally often."""
    table = [[sum(each), len(each) - sum(each)] for each in (first, second)]
    return float(scipy.stats.fisher_exact(table).pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making all these tests at once, in the order given."""
    order = np.argsort(p_values, kind="stable")
    raised = np.take(p_values, order) * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(np.maximum.accumulate(raised), 1)
    return corrected.tolist()

"""The rules by which a paper's claim counts as reproduced. docs/results.md states them too."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from modewright.analysis import statistics
from modewright.analysis.statistics import SIGNIFICANCE
from modewright.reports.tables import p_value

REPRODUCED, NOT_REPRODUCED, UNCLEAR = "reproduced", "not reproduced", "unclear"
# With fewer runs a method, the lack of a difference says nothing.
FEWEST_RUNS = 10


class Judged(NamedTuple):
    result: str
    verdict: str
    # For a claim with a test: its p, and the verdict if that is not significant.
    p: float | None = None
    otherwise: str = UNCLEAR


NO_RUNS = Judged("no runs yet", UNCLEAR)


class Ranks:
    """More is better. The effect is how far the share of wins lies above a half."""

    @staticmethod
    def effect(first, second):
        return np.sign(np.subtract.outer(first, second)).mean() / 2

    @staticmethod
    def test(first, second):
        result = statistics.mann_whitney(first, second)
        return f"wins {result.wins:.0%}", result.p


class Speeds:
    """Generations of a pass. The effect is the gap between the shares in the faster half."""

    @staticmethod
    def effect(first, second):
        a, b = statistics.median_test(first, second).below
        return a / len(first) - b / len(second)

    @staticmethod
    def test(first, second):
        result = statistics.median_test(first, second)
        a, b = result.below
        return f"{a} vs. {b} in the faster half, χ² = {result.chi_squared:.2f}", result.p


class Counts:
    """Whether each run passed. The effect is the gap between the shares that did."""

    @staticmethod
    def effect(first, second):
        return np.mean(first) - np.mean(second)

    @staticmethod
    def test(first, second):
        counts = " vs. ".join(f"{sum(each)} of {len(each)}" for each in (first, second))
        return counts, statistics.fisher(first, second)


def compared(measure, first, second, papers_effect):
    """The claim is that `first` is better by `papers_effect`, or with None, that they are alike."""
    if not (len(first) and len(second)):
        return NO_RUNS
    text, p = measure.test(first, second)
    if min(len(first), len(second)) < FEWEST_RUNS:
        otherwise = UNCLEAR
    elif papers_effect is None:
        otherwise = REPRODUCED
    else:
        otherwise = NOT_REPRODUCED if _most(measure, first, second) < papers_effect else UNCLEAR
    agrees = papers_effect is not None and measure.effect(first, second) > 0
    verdict = otherwise if p >= SIGNIFICANCE else REPRODUCED if agrees else NOT_REPRODUCED
    return Judged(f"{text}, p {'= ' * (p >= 0.001)}{p_value(p)}", verdict, p, otherwise)


def corrected(judged):
    """The verdicts after Holm's correction for making all these tests at once."""
    holm = iter(statistics.holm([each.p for each in judged if each.p is not None]))
    return [
        each.otherwise if each.p is not None and next(holm) >= SIGNIFICANCE else each.verdict
        for each in judged
    ]


def observed(text, holds, groups):
    """For a claim that the paper makes with no test."""
    if min(len(group.runs) for group in groups) < FEWEST_RUNS:
        return Judged(text, UNCLEAR)
    return Judged(text, REPRODUCED if holds else NOT_REPRODUCED)


def _most(measure, first, second):
    """The top of the effect's 95% bootstrap interval."""
    options = {"method": "percentile", "n_resamples": 2000, "random_state": 0}
    return stats.bootstrap((first, second), measure.effect, **options).confidence_interval.high

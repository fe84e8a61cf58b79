"""The course of runs: mean training scores, and who passed a curriculum's stages how soon."""

from collections.abc import Sequence
from itertools import combinations
from math import inf
from typing import NamedTuple

import numpy as np

from modewright.analysis import statistics
from modewright.analysis.comparison import Group
from modewright.contract.objectives import Floats
from modewright.studies.summary import Summary

_POINTS_A_STAGE = 21


class Curve(NamedTuple):
    places: Floats
    means: Floats
    margins: Floats  # half of each mean's 95% interval


class StageDifference(NamedTuple):
    """A median test of when, and Fisher's test of whether, two groups passed a stage."""

    stage: str
    first: str
    second: str
    first_faster: int  # runs in the faster half
    second_faster: int
    chi_squared: float
    phi: float
    p: float
    holm: float
    fisher_p: float
    fisher_holm: float


def course(runs: Sequence[Summary], column: str, along: str = "generation") -> Curve:
    """A column of the history, along `generation` or `trials`. A run that has ended holds on."""
    places = np.array(max((run.history[along] for run in runs), key=lambda each: each[-1]))
    values = [np.interp(places, run.history[along], run.history[column]) for run in runs]
    return Curve(places, *statistics.mean_and_margin(values))


def stretched(runs: Sequence[Summary], column: str, stage: int) -> Curve:
    """Figure 2 of the 2008 paper: each run's time in `stage` is stretched to go from 0 to 1.

    A run that never reached the stage counts as 0, and one that never passed it to its end.
    """
    places = np.linspace(0, 1, _POINTS_A_STAGE)
    values = np.zeros((len(runs), len(places)))
    for row, run in zip(values, runs):
        ends = [0, *(run.passes or ()), run.generations][stage : stage + 2]
        if len(ends) == 2 and ends[0] < ends[1]:
            generations = ends[0] + 1 + places * (ends[1] - ends[0] - 1)
            row[:] = np.interp(generations, run.history["generation"], run.history[column])
    return Curve(places, *statistics.mean_and_margin(values))


def group_score(run: Summary) -> str:
    """The column that stages are followed by: the first record, or else the first objective."""
    return "mean." + [*run.board.names[len(run.board.objectives) :], run.board.names[0]][0]


def with_curriculum(groups: Sequence[Group]) -> list[Group]:
    return [group for group in groups if all(run.passes is not None for run in group.runs)]


def pass_generations(runs: Sequence[Summary], stage: int) -> Floats:
    """When each run passed `stage`, counting from the run's start; infinity if it never did."""
    return np.array([[*(run.passes or ())[stage:], inf][0] for run in runs], np.float64)


def stage_differences(groups: Sequence[Group]) -> list[StageDifference]:
    """The tests of the 2008 paper. Holm's correction is over all stages and pairs of groups."""
    tests, speeds, counts = [], [], []
    for first, second in combinations(with_curriculum(groups), 2):
        for stage, name in enumerate(first.runs[0].game.stages):
            times = [pass_generations(group.runs, stage) for group in (first, second)]
            below, chi_squared, p, phi = statistics.median_test(*times)
            tests.append((name, first.label, second.label, *below, chi_squared, phi))
            speeds.append(p)
            counts.append(statistics.fisher(*(np.isfinite(each).tolist() for each in times)))
    p_values = zip(speeds, statistics.holm(speeds), counts, statistics.holm(counts))
    return [StageDifference(*test, *each) for test, each in zip(tests, p_values)]

"""Who passed a curriculum's stages, and how soon: the tests of the 2008 paper."""

from collections.abc import Sequence
from itertools import combinations
from math import inf
from typing import NamedTuple

import numpy as np

from modewright.analysis import statistics
from modewright.analysis.comparison import Group
from modewright.contract.objectives import Floats
from modewright.studies.summary import Summary


class StageDifference(NamedTuple):
    """Each `holm` is corrected over all stages and pairs of groups."""

    stage: str
    first: str
    second: str
    speed: statistics.MedianTest
    speed_holm: float
    count_p: float
    count_holm: float


def climbers(groups: Sequence[Group]) -> list[Group]:
    """The groups whose runs had a curriculum."""
    return [group for group in groups if all(run.passes is not None for run in group.runs)]


def pass_generations(runs: Sequence[Summary], stage: int) -> Floats:
    """When each run passed `stage`, counting from the run's start; infinity if it never did."""
    return np.array([[*(run.passes or ())[stage:], inf][0] for run in runs], np.float64)


def stage_differences(groups: Sequence[Group]) -> list[StageDifference]:
    """A median test of when, and Fisher's test of whether, each pair of groups passed."""
    places, speeds, counts = [], [], []
    for first, second in combinations(climbers(groups), 2):
        for stage, name in enumerate(first.runs[0].game.stages):
            times = [pass_generations(group.runs, stage) for group in (first, second)]
            places.append((name, first.label, second.label))
            speeds.append(statistics.median_test(*times))
            counts.append(statistics.fisher(*(np.isfinite(each).tolist() for each in times)))
    if not places:
        return []
    speeds_holm = statistics.holm([test.p for test in speeds])
    rows = zip(places, speeds, speeds_holm, counts, statistics.holm(counts))
    return [StageDifference(*place, *tests) for place, *tests in rows]  # type: ignore[arg-type]

"""Means over the course of runs, with their 95% intervals. History is in training scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modewright.analysis.statistics import mean_and_margin
from modewright.contract.objectives import Floats
from modewright.studies.summary import Summary

_POINTS_A_STAGE = 21


class Curve(NamedTuple):
    places: Floats
    means: Floats
    margins: Floats


def course(runs: Sequence[Summary], column: str, along: str = "generation") -> Curve:
    """A column of the history, along `generation` or `trials`. A run that has ended holds on."""
    places = np.array(max((run.history[along] for run in runs), key=lambda each: each[-1]))
    values = [np.interp(places, run.history[along], run.history[column]) for run in runs]
    return Curve(places, *mean_and_margin(values))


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
    return Curve(places, *mean_and_margin(values))

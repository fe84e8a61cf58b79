"""Hard limits on scores: how far a brain is from them, and how much room luck calls for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modewright.contract.objectives import Floats, Goal
from modewright.search.selection import Order
from modewright.search.state import Pool

# A limit should hold by this many standard errors, so that it holds on other trials too.
STANDARD_ERRORS = 2


def direction(goal: Goal) -> int:
    return 1 if ">" in goal.comparison else -1


def shortfall(goals: Sequence[Goal], scores: Floats, population: Floats) -> Floats:
    """How far each row is from meeting the goals, in shares of the population's range.

    Goals on a task that was not played do not count.
    """
    total = np.zeros(len(scores))
    for goal in goals:
        gaps = abs(scores[:, goal.column] - goal.value) / (np.ptp(population[:, goal.column]) or 1)
        total += np.where(goal.met_by(scores) | np.isnan(gaps), 0, np.maximum(gaps, 1e-12))
    return total


def by_shortfall(goals: Sequence[Goal], scores: Floats, order: Order) -> Order:
    """Deb's (2000) rule: those that meet the goals keep their `order`, then come the nearest."""
    return order[np.argsort(shortfall(goals, scores, scores)[order], kind="stable")]


def nearest(goals: Sequence[Goal], pool: Pool) -> Pool:
    """Those that meet the goals by their training scores, or else those that come nearest."""
    gaps = shortfall(goals, pool.scores, pool.scores)
    return pool.only(np.flatnonzero(gaps == gaps.min()).tolist())


def tightened(goals: Sequence[Goal], trials: Floats, count: int) -> list[Goal]:
    """With room for the luck of `count` trials that vary as `trials[trial, column]` do."""
    room = STANDARD_ERRORS * trials.std(axis=0) / np.sqrt(count)
    return [replace(goal, value=goal.value + direction(goal) * room[goal.column]) for goal in goals]

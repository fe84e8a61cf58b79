"""Judging sets of trade-offs, as section V of the 2012 paper does.

Each set is an array `[point, objective]` in which more is better: see `Scoreboard.gains`.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from math import prod

import moocore
import numpy as np
import scipy
from numpy.typing import NDArray

from modewright.contract.objectives import Bounds, Floats

_MOST_PAIRINGS = 10_000


def front(points: Floats) -> Floats:
    """The distinct points that no other dominates."""
    distinct: Floats = np.unique(points, axis=0)
    if distinct.shape[1] == 1:
        return distinct[-1:]
    return distinct[np.asarray(moocore.is_nondominated(distinct, maximise=True), np.bool_)]


def super_front(sets: Iterable[Floats]) -> Floats:
    return front(np.concatenate(list(sets)))


def own_fronts(populations: Sequence[Floats]) -> list[Floats]:
    """Each one's front. Specialists are NaN in the other tasks' objectives, and stay so."""
    # A flat column changes no front, and the sum puts the NaNs back.
    return [front(np.nan_to_num(each)) + 0 * each[0] for each in populations]


def can_list(specialists: Sequence[Floats]) -> bool:
    return len(specialists) == 1 or prod(map(len, specialists)) <= _MOST_PAIRINGS


def pairings(specialists: Sequence[Floats], bounds: Bounds) -> Floats:
    """Multinetwork's front, from its tasks' `own_fronts`: every way to take one from each.

    Of too many to list, gives each specialist paired with the other tasks' most successful.
    """
    if can_list(specialists):
        return np.fmax.reduce(list(product(*specialists)), axis=1)
    best = np.fmax.reduce([each[most_successful(bounds.scaled(each))[0]] for each in specialists])
    return super_front(np.where(np.isnan(each), best, each) for each in specialists)


def shortfall(populations: Sequence[Floats], reference: Floats) -> float:
    """The additive epsilon of all a run's pairings, which is that of its worst task."""
    owned = [(each, ~np.isnan(each[0])) for each in populations]
    return max(additive_epsilon(each[:, own], reference[:, own]) for each, own in owned)


def shortfall_from_pairings(points: Floats, specialists: Sequence[Floats], least: float) -> float:
    """The additive epsilon against all pairings, without listing them, or `least` if that is more.

    An integer program finds a pairing that all `points` miss by more than so far, until none is.
    """
    gaps = np.nanmax(np.concatenate(specialists)[:, None] - points, axis=2)  # [specialist, point]
    one_a_task = (scipy.linalg.block_diag(*(np.ones(len(each)) for each in specialists)), 1, 1)
    while True:
        all_miss = (1.0 * (gaps > least).T, 1, np.inf)
        found = scipy.optimize.milp(
            np.zeros(len(gaps)), integrality=1, constraints=[one_a_task, all_miss]
        )
        if not found.success:
            return least
        least = float(gaps[found.x > 0.5].max(axis=0).min())


def additive_epsilon(points: Floats, reference: Floats) -> float:
    """What must be added to `points` for them to cover `reference`. 0 is best."""
    return float(moocore.epsilon_additive(points, ref=reference, maximise=True))


def success_counts(scaled: Floats, thresholds: Floats) -> NDArray[np.int64]:
    """How many points reach each threshold in every objective."""
    counts: NDArray[np.int64] = (scaled.min(axis=1)[:, None] >= thresholds).sum(axis=0)
    return counts


def most_successful(scaled: Floats) -> tuple[int, float, int]:
    """The point whose worst objective is best: its row, that threshold, and that objective."""
    row = int(np.lexsort((np.nansum(scaled, axis=1), np.nanmin(scaled, axis=1)))[-1])
    return row, float(np.nanmin(scaled[row])), int(np.nanargmin(scaled[row]))

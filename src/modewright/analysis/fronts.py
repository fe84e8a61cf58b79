"""Judging sets of trade-offs, as section V of the 2012 paper does.

Each set is an array `[point, objective]` in which more is better: see `Scoreboard.gains`.
"""

from collections.abc import Iterable, Sequence

import moocore
import numpy as np
from numpy.typing import NDArray

from modewright.contract.objectives import Floats
from modewright.search.selection import pairings


def front(points: Floats) -> Floats:
    """The distinct points that no other dominates."""
    distinct: Floats = np.unique(points, axis=0)
    if distinct.shape[1] == 1:
        return distinct[-1:]
    return distinct[np.asarray(moocore.is_nondominated(distinct, maximise=True), np.bool_)]


def super_front(sets: Iterable[Floats]) -> Floats:
    return front(np.concatenate(list(sets)))


def combined_front(specialists: Sequence[Floats]) -> Floats:
    """Multinetwork's front: every pairing of the tasks' own fronts.

    Each set is NaN in the other tasks' objectives.
    """
    owned = [~np.isnan(each[0]) for each in specialists]
    fronts = [front(each[:, own]) for each, own in zip(specialists, owned)]
    rows = pairings(fronts)
    points = np.empty((len(rows), len(owned[0])))
    for each, own, chosen in zip(fronts, owned, rows.T):
        points[:, own] = each[chosen]
    return points


def additive_epsilon(points: Floats, reference: Floats) -> float:
    """What must be added to `points` for them to cover `reference`. 0 is best."""
    return float(moocore.epsilon_additive(points, ref=reference, maximise=True))


def multiplicative_epsilon(points: Floats, reference: Floats) -> float:
    """What `points` must be multiplied by to cover `reference`. 1 is best. All must be above 0."""
    return float(moocore.epsilon_mult(points, ref=reference, maximise=True))


def success_counts(scaled: Floats, thresholds: Floats) -> NDArray[np.int64]:
    """How many points reach each threshold in every objective."""
    counts: NDArray[np.int64] = (scaled.min(axis=1)[:, None] >= thresholds).sum(axis=0)
    return counts


def most_successful(scaled: Floats) -> tuple[int, float, int]:
    """The point whose worst objective is best: its row, that threshold, and that objective."""
    row = int(np.lexsort((scaled.sum(axis=1), scaled.min(axis=1)))[-1])
    return row, float(scaled[row].min()), int(scaled[row].argmin())

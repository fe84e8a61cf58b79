"""Ways to order a population, best first, and the hypervolume by which a whole one is judged.

Each order takes `gains[brain, objective]`, in which more is better, and returns row numbers. Rows
that tie keep their order, so shuffle them first to break ties at random.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from modewright.contract.objectives import Floats, Scoreboard
from modewright.search.state import Pool

Order = NDArray[np.intp]

TUG_STEP = 0.15
# Added to a scaled score in a product, to keep rows apart that all fail one objective.
FLOOR = 0.01
# Beyond this, one exact hypervolume costs more than a generation's trials.
MOST_OBJECTIVES = 8


def pareto_ranks(gains: Floats) -> Order:
    """0 for the rows that nothing dominates, 1 for the front behind them, and so on."""
    if gains.shape[1] == 1:
        return np.unique(-gains[:, 0], return_inverse=True)[1]
    import moocore  # Slow to import, and not needed for one objective.

    return np.asarray(moocore.pareto_rank(gains, maximise=True), np.intp)


def crowding(gains: Floats, ranks: Order) -> Floats:
    """Each row's crowding distance within its front.

    An objective on which a whole front is equal adds nothing, and makes no infinite ends.
    """
    distances = np.zeros(len(gains))
    sizes = np.bincount(ranks)
    lasts = np.cumsum(sizes) - 1
    firsts = lasts - sizes + 1
    for values in gains.T:
        order = np.lexsort((values, ranks))
        ordered = values[order]
        gaps = np.zeros(len(gains))
        gaps[1:-1] = ordered[2:] - ordered[:-2]
        gaps[firsts] = gaps[lasts] = np.inf
        spread = (ordered[lasts] - ordered[firsts])[ranks[order]]
        distances[order] += np.divide(gaps, spread, out=np.zeros(len(gains)), where=spread > 0)
    return distances


def nsga2(gains: Floats) -> Order:
    ranks = pareto_ranks(gains)
    return np.lexsort((-crowding(gains, ranks), ranks))


def priority(gains: Floats) -> Order:
    """The 2008 paper's: each front is ordered by dropping the last objective, again and again."""
    if not gains.shape[1] or len(gains) == 1:
        return np.arange(len(gains))
    ranks = pareto_ranks(gains)
    fronts = (np.flatnonzero(ranks == rank) for rank in range(ranks.max() + 1))
    return np.concatenate([front[priority(gains[front, :-1])] for front in fronts])


def z_score(gains: Floats, weights: Floats) -> Order:
    """By the weighted sum of standard scores. An objective on which all are equal adds nothing."""
    varies = np.ptp(gains, axis=0) > 0
    standard = (gains[:, varies] - gains[:, varies].mean(axis=0)) / gains[:, varies].std(axis=0)
    return np.argsort(-(standard * weights[varies]).sum(axis=1), kind="stable")


def tug(gains: Floats, worst: Floats, targets: Floats | None) -> tuple[Order, Floats]:
    """Targeting Unachieved Goals: NSGA-II on the objectives whose goals are not yet held.

    `targets` is each objective's goal and running average, as the last call returned them.
    """
    goals, averages = (worst, worst) if targets is None else targets
    means = gains.mean(axis=0)
    averages = averages + TUG_STEP * (means - averages)
    held = (means > goals) & (averages > goals)
    if held.all():
        goals, averages = goals + TUG_STEP * (gains.max(axis=0) - goals), worst
        held = ~held
    return nsga2(gains[:, ~held]), np.array([goals, averages])


def balance(scaled: Floats) -> Floats:
    """How well each row does on all objectives at once: the product of its scaled scores."""
    return np.prod(np.maximum(scaled, 0) + FLOOR, axis=-1)


def hypervolume(scaled: Floats) -> float:
    """The volume between the origin and `scaled[point, objective]`, in which more is better."""
    points = scaled[(scaled > 0).all(axis=1)]
    if not len(points):
        return 0.0
    if points.shape[1] == 1:
        return float(points.max())
    import moocore  # Slow to import, and not needed for one objective.

    return float(moocore.hypervolume(points, ref=np.zeros(points.shape[1]), maximise=True))


def hypervolume_of_pools(board: Scoreboard, pools: Sequence[Pool]) -> float | None:
    """On the game's declared scales, or None without them.

    Specialists combine in every way, so the whole is the product of each pool's own volume.
    """
    if not board.declared.is_complete or len(board.objectives) > MOST_OBJECTIVES:
        return None
    return prod(hypervolume(board.scaled(pool.scores, pool.task)) for pool in pools)

"""Hypervolume: the one number by which a front is followed and judged."""

from collections.abc import Sequence
from math import prod

import numpy as np

from modewright.contract.objectives import Floats, Scoreboard
from modewright.search.state import Pool

# Beyond this, one exact hypervolume costs more than a generation's trials.
MOST_OBJECTIVES = 8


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

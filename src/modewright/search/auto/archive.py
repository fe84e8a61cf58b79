"""The best trade-offs found so far, whose scores grow surer as they are played again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from modewright.brain import Brain, Team
from modewright.contract.objectives import Floats, Scoreboard
from modewright.search.selection import balance, nsga2, pareto_ranks
from modewright.search.state import FloatArray, IntArray, Pool, State

_WELL_TRIED, _ABOUT_AS_GOOD = 90, 0.005


class Archive(State):
    """The best-balanced brain stands first. `trials` counts those behind each row of scores."""

    pool: Pool
    trials: FloatArray
    is_learnt: IntArray  # by policy gradient, and not evolved

    @classmethod
    def empty(cls, board: Scoreboard, task: int | None) -> Self:
        pool = Pool([], np.zeros((0, len(board.names))), task)
        return cls(pool=pool, trials=np.zeros(0), is_learnt=np.zeros(0, np.bool_))

    @property
    def best_evolved(self) -> int:
        return int(self.is_learnt.argmin())

    @property
    def is_best_learnt(self) -> bool:
        return bool(self.is_learnt[:1].any())

    def next_to_replay(self, enough: int, enough_for_the_best: int) -> int:
        """The first member that may owe its place to luck, or else the least tried."""
        doubted = self.trials < np.array([enough_for_the_best, *[enough] * (len(self.trials) - 1)])
        return int(doubted.argmax() if doubted.any() else self.trials.argmin())

    def replayed(self, row: int, scores: Floats, trials: int) -> Self:
        means, counts = self.pool.scores.copy(), self.trials.copy()
        counts[row] += trials
        means[row] += (scores - means[row]) * trials / counts[row]
        return self.replace(pool=replace(self.pool, scores=means), trials=counts)

    def joined_by(
        self, brains: Sequence[Brain | Team], scores: Floats, trials: int, is_learnt: bool = False
    ) -> Self:
        pool = Pool(
            [*self.pool.brains, *brains], np.concatenate([self.pool.scores, scores]), self.pool.task
        )
        return self.replace(
            pool=pool,
            trials=np.append(self.trials, [trials] * len(brains)),
            is_learnt=np.append(self.is_learnt, [is_learnt] * len(brains)),
        )

    def cut_to(self, capacity: int, scaled: Floats) -> Self:
        """A quarter of the places go to the best-balanced, and then the front has first call.

        `scaled` is the members' objectives, from 0 to 1. Learnt brains are large and much alike, so
        they get few places, and none where a well-tried evolved one is about as good.
        """
        # Of brains that score the same, an evolved one stays, then the most tried, then the oldest.
        by_trials = np.lexsort((-self.trials, self.is_learnt))
        rows = by_trials[np.sort(np.unique(scaled[by_trials], axis=0, return_index=True)[1])]
        rivals = scaled[~self.is_learnt & (self.trials >= _WELL_TRIED)] + _ABOUT_AS_GOOD
        is_needless = self.is_learnt & (rivals[:, None] >= scaled).all(axis=2).any(axis=0)
        rows = rows[~is_needless[rows]]
        balanced = rows[np.lexsort((-scaled[rows].sum(axis=1), -balance(scaled[rows])))].tolist()
        front = rows[pareto_ranks(scaled[rows]) == 0]
        order = [*balanced[: 1 + capacity // 4], *front[nsga2(scaled[front])].tolist(), *balanced]
        rows = np.array([*dict.fromkeys(order)])
        is_learnt = self.is_learnt[rows]
        kept = rows[~is_learnt | (is_learnt.cumsum() <= 1 + capacity // 10)][:capacity]
        return self.replace(
            pool=self.pool.only(kept), trials=self.trials[kept], is_learnt=self.is_learnt[kept]
        )

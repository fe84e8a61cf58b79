"""The best trade-offs found so far, whose scores grow surer as they are played again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from modewright.brain import Brain, Team
from modewright.contract.objectives import Floats, Scoreboard
from modewright.search.selection import balance, nsga2, pareto_ranks
from modewright.search.state import FloatArray, Pool, State


class Archive(State):
    """The best-balanced brain stands first. `trials` counts those behind each row of scores."""

    pool: Pool
    trials: FloatArray

    @classmethod
    def empty(cls, board: Scoreboard, task: int | None) -> Self:
        return cls(pool=Pool([], np.zeros((0, len(board.names))), task), trials=np.zeros(0))

    def next_to_replay(self, enough: int, enough_for_the_best: int) -> int:
        """The first member that may owe its place to luck, or else the least tried."""
        doubted = self.trials < np.array([enough_for_the_best, *[enough] * (len(self.trials) - 1)])
        return int(doubted.argmax() if doubted.any() else self.trials.argmin())

    def replayed(self, row: int, scores: Floats, trials: int) -> Self:
        means, counts = self.pool.scores.copy(), self.trials.copy()
        counts[row] += trials
        means[row] += (scores - means[row]) * trials / counts[row]
        return self.replace(pool=replace(self.pool, scores=means), trials=counts)

    def joined_by(self, brains: Sequence[Brain | Team], scores: Floats, trials: int) -> Self:
        pool = Pool(
            [*self.pool.brains, *brains], np.concatenate([self.pool.scores, scores]), self.pool.task
        )
        return self.replace(pool=pool, trials=np.append(self.trials, [trials] * len(brains)))

    def cut_to(self, capacity: int, scaled: Floats) -> Self:
        """A quarter of the places go to the best-balanced, and then the front has first call.

        `scaled` is the members' objectives, from 0 to 1.
        """
        # Of brains that score the same, the most tried stays, and then the oldest.
        by_trials = np.argsort(-self.trials, kind="stable")
        rows = by_trials[np.sort(np.unique(scaled[by_trials], axis=0, return_index=True)[1])]
        balanced = rows[np.lexsort((-scaled[rows].sum(axis=1), -balance(scaled[rows])))].tolist()
        front = rows[pareto_ranks(scaled[rows]) == 0]
        order = [*balanced[: 1 + capacity // 4], *front[nsga2(scaled[front])].tolist(), *balanced]
        kept = list(dict.fromkeys(order))[:capacity]
        brains = [self.pool.brains[row] for row in kept]
        pool = Pool(brains, self.pool.scores[kept], self.pool.task)
        return self.replace(pool=pool, trials=self.trials[kept])

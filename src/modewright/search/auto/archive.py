"""The best trade-offs found so far, judged with an allowance for luck."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modewright.brain import Brain
from modewright.contract.objectives import Floats, Scoreboard
from modewright.search.method import Pool
from modewright.search.selection import Order, balance, nsga2, pareto_ranks

# Standard errors that a score is marked down by. A newcomer is the luckiest of many.
_CAUTION = 2.0
_NOISE_STEP = 0.1


class Ledger(NamedTuple):
    """In how many generations each member has played, and each objective's variance in one."""

    plays: Floats
    noise: Floats


class Archive(NamedTuple):
    board: Scoreboard
    pool: Pool
    ledger: Ledger

    @classmethod
    def empty(cls, board: Scoreboard, task: int | None) -> "Archive":
        pool = Pool([], np.zeros((0, len(board.names))), task)
        return cls(board, pool, Ledger(np.zeros(0), np.zeros(len(board.objectives))))

    def due(self, count: int) -> dict[int, Brain]:
        """The members to play again, by row: the leader's nearest rival, then the least played."""
        if not self.pool.brains:
            return {}
        plays = self.ledger.plays
        scaled = self.board.scaled(self.pool.scores, self.pool.task)
        by_promise = np.lexsort((-plays, -balance(scaled)))
        rows = [
            *by_promise[by_promise > 0][:1].tolist(),
            *np.argsort(plays, kind="stable").tolist(),
        ]
        return {row: self.pool.brains[row] for row in list(dict.fromkeys(rows))[:count]}

    def replayed(self, rows: list[int], scores: Floats) -> "Archive":
        if not rows:
            return self
        means, plays, noise = self.pool.scores.copy(), self.ledger.plays.copy(), self.ledger.noise
        surprise = scores - means[rows]
        variances = np.nan_to_num(self.board.gains(surprise)) ** 2 / (1 + 1 / plays[rows, None])
        noise = noise + _NOISE_STEP * (variances.mean(axis=0) - noise)
        plays[rows] += 1
        means[rows] += surprise / plays[rows, None]
        pool = Pool(self.pool.brains, means, self.pool.task)
        return Archive(self.board, pool, Ledger(plays, noise))

    def joined_by(
        self, brains: Sequence[Brain], scores: Floats, capacity: int, rungs: int = 0
    ) -> "Archive":
        """Half the places go to the best-balanced brains, and the rest to the front and `rungs`."""
        board, task, noise = self.board, self.pool.task, self.ledger.noise
        plays = np.concatenate([self.ledger.plays, np.ones(len(brains))])
        brains, scores = [*self.pool.brains, *brains], np.concatenate([self.pool.scores, scores])
        doubted = (board.gains(scores) - _CAUTION * np.sqrt(noise / plays[:, None])) * board.signs
        scaled = board.scaled(doubted, task)
        # Of brains that score the same, the one that has been here longest stays.
        rows = np.sort(np.unique(scaled, axis=0, return_index=True)[1])
        balanced = rows[np.lexsort((-scaled[rows].sum(axis=1), -balance(scaled[rows])))].tolist()
        front = rows[pareto_ranks(scaled[rows]) == 0]
        spread = [*front[nsga2(scaled[front])], *rows[_ladder(scaled[rows], rungs)]]
        order = [*balanced[: -(-capacity // 2)], *map(int, spread), *balanced]
        kept = list(dict.fromkeys(order))[:capacity]
        pool = Pool([brains[row] for row in kept], scores[kept], task)
        return Archive(board, pool, Ledger(plays[kept], noise))


def _ladder(scaled: Floats, rungs: int) -> Order:
    """At each of `rungs` levels of the first objective, the row that does best on the others.

    A lucky newcomer can hide most of the front for a while, but displaces only its own rung.
    """
    if not rungs or scaled.shape[1] < 2:
        return np.zeros(0, np.intp)
    best_first = np.argsort(-balance(scaled[:, 1:]), kind="stable")
    first = scaled[best_first, 0]
    levels = np.digitize(first, np.linspace(first.min(), first.max(), rungs + 1)[1:-1])
    return best_first[np.unique(levels, return_index=True)[1]]

"""What the search on a task aims at, and the one number by which it compares brains."""

from typing import NamedTuple

import numpy as np

from modewright.contract.game import GameSpec
from modewright.contract.objectives import Bounds, Floats
from modewright.search.selection import FLOOR

# A goal's urgency grows while the leader misses it and fades while it is met, within limits.
_MISSED, _MET = 1.1, 0.97
_LEAST_URGENCY, _MOST_URGENCY = 0.5, 10.0


class Scalarisation(NamedTuple):
    """The geometric mean of the scaled gains, so that no objective can be given up altogether."""

    bounds: Bounds
    emphasis: Floats

    def __call__(self, gains: Floats) -> Floats:
        if len(self.emphasis) == 1:
            return gains[..., 0]
        logs = np.log(np.maximum(self.bounds.scaled(gains), 0) + FLOOR)
        mean = (logs * self.emphasis).sum(axis=-1) / self.emphasis.sum()
        # In 32 bits, since the last bit of a logarithm differs between maths libraries.
        return np.asarray(np.exp(mean), np.float32).astype(np.float64)


class Aims:
    """A task's objectives, and after them any recorded score that a stage has a goal for.

    Gains have an entry for each aim, in which more is better.
    """

    def __init__(self, game: GameSpec, task: int) -> None:
        board = game.scoreboard
        self._goals = [
            [goal for goal in map(board.goal, stage.goals) if goal.column in board.columns_of(task)]
            for stage in game.stages
        ]
        objectives = board.objectives_of(task).tolist()
        signs = {g.column: 1 if ">" in g.comparison else -1 for each in self._goals for g in each}
        signs |= {column: board.signs[column] for column in objectives}
        self._columns, self.objectives = sorted(signs), len(objectives)
        self._signs = np.array([signs[column] for column in self._columns], np.float64)
        ends = [(board.measures[c].worst, board.measures[c].best) for c in self._columns]
        self._declared = np.array(ends, np.float64).T * self._signs

    def __len__(self) -> int:
        return len(self._columns)

    def gains(self, scores: Floats) -> Floats:
        return scores[..., self._columns] * self._signs

    def bounds(self, seen: Floats) -> Bounds:
        """As declared, but wide enough for the least and greatest gains `seen`."""
        return Bounds(np.fmin(seen[0], self._declared[0]), np.fmax(seen[1], self._declared[1]))

    def urgency(self, earlier: Floats, stage: int, leaders_scores: Floats) -> Floats:
        urgency = earlier.copy()
        for goal in self._goals[stage]:
            factor = _MET if goal.met_by(leaders_scores) else _MISSED
            urgency[self._columns.index(goal.column)] *= factor
        return np.clip(urgency, _LEAST_URGENCY, _MOST_URGENCY)

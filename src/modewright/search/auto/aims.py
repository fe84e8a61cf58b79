"""What the search on a task aims at, and the one number by which it compares brains."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from modewright.contract.game import GameSpec
from modewright.contract.objectives import Bounds, Floats
from modewright.search.requirements import direction, tightened
from modewright.search.selection import FLOOR

# A goal's urgency grows while the leader misses it and fades while it is met, within limits.
_MISSED, _MET = 1.1, 0.97
_LEAST_URGENCY, _MOST_URGENCY = 0.5, 10.0
# Likewise for the penalty on a hard limit, which must be able to outweigh all else.
_BEYOND, _WITHIN = 1.04, 0.96
_LEAST_PENALTY, _MOST_PENALTY = 0.05, 200.0
# Among brains that are beyond a limit, how much more the nearness to it counts than the objectives.
_NEARNESS = 100
# As if judged on so few trials. That is more room than picking asks for, or the best brain, which
# stands at the very edge, would fail there half the time.
_JUDGED = 35


class Scalarisation(NamedTuple):
    """The geometric mean of the scaled gains, so that no objective can be given up altogether.

    The last gains are those of hard limits, if it has `floors`: their `emphasis` is the penalty for
    falling short.
    """

    bounds: Bounds
    emphasis: Floats
    floors: Floats = np.zeros(0)

    def __call__(self, gains: Floats) -> Floats:
        if not len(self.floors):
            return self.balance(gains)
        aims = len(self.emphasis) - len(self.floors)
        unit = 1 if aims > 1 else (self.bounds.high[0] - self.bounds.low[0]) or 1
        penalty = (self.shortfalls(gains) * self.emphasis[aims:]).sum(axis=-1)
        return np.asarray(self.balance(gains) - unit * penalty)

    def slopes(self, gains: Floats) -> Floats:
        spans = self.bounds.high - self.bounds.low
        steps = np.where(spans, spans, 1) / 50
        return np.asarray((self(gains + np.diag(steps)) - self(gains)) / steps)

    def linear_near(self, gains: Floats) -> "Fitness":
        """Its tangent at the mean of `gains`, which tells apart even those beyond the bounds."""
        slopes = self.slopes(np.maximum(gains.mean(axis=0), self.bounds.low))
        return lambda gains: (gains * slopes).sum(axis=-1)

    def shortfalls(self, gains: Floats) -> Floats:
        """For each hard limit, as a share of its score's range."""
        own = slice(len(self.emphasis) - len(self.floors), None)
        spans = (self.bounds.high - self.bounds.low)[own]
        return np.asarray(np.maximum(self.floors - gains[..., own], 0) / np.where(spans, spans, 1))

    def demotions(self, gains: Floats) -> Floats:
        """A column to take from scaled objectives, which puts brains beyond a limit behind all."""
        total = self.shortfalls(gains).sum(axis=-1, keepdims=True)
        return np.asarray((total > 0) * 2 + _NEARNESS * total)

    def balance(self, gains: Floats) -> Floats:
        aims = len(self.emphasis) - len(self.floors)
        if aims == 1:
            return gains[..., 0]
        logs = np.log(np.maximum(self.bounds.scaled(gains)[..., :aims], 0) + FLOOR)
        mean = (logs * self.emphasis[:aims]).sum(axis=-1) / self.emphasis[:aims].sum()
        # In 32 bits, since the last bit of a logarithm differs between maths libraries.
        return np.asarray(np.exp(mean), np.float32).astype(np.float64)


Fitness = Scalarisation | Callable[[Floats], Floats]


class Aims:
    """A task's objectives, any recorded score that a stage has a goal for, and its hard `limits`.

    Gains have an entry for each aim, in which more is better.
    """

    def __init__(self, game: GameSpec, task: int, required: Sequence[str] = ()) -> None:
        board = game.scoreboard
        self._goals = [
            [goal for goal in map(board.goal, stage.goals) if goal.column in board.columns_of(task)]
            for stage in game.stages
        ]
        objectives = board.objectives_of(task).tolist()
        signs = {g.column: 1 if ">" in g.comparison else -1 for each in self._goals for g in each}
        signs |= {column: board.signs[column] for column in objectives}
        self._columns, self.objectives = sorted(signs), len(objectives)
        self.limits = [g for g in map(board.goal, required) if g.column in board.columns_of(task)]
        ways = [*(signs[column] for column in self._columns), *map(direction, self.limits)]
        self._signs = np.array(ways, np.float64)
        ends = [(board.measures[c].worst, board.measures[c].best) for c in self._columns]
        self._columns += [goal.column for goal in self.limits]
        ends += [(None, None)] * len(self.limits)
        self._fields, self._field_count = board.column_fields[self._columns], len(board.fields)
        self._declared = np.array(ends, np.float64).T * self._signs
        self.has_ceiling = not np.isnan(self._declared[1]).any()

    def __len__(self) -> int:
        return len(self._columns)

    def gains(self, scores: Floats) -> Floats:
        return scores[..., self._columns] * self._signs

    def bounds(self, seen: Floats) -> Bounds:
        """As declared, but wide enough for the least and greatest gains `seen`."""
        return Bounds(np.fmin(seen[0], self._declared[0]), np.fmax(seen[1], self._declared[1]))

    def ceiling(self, seen: Floats) -> Floats:
        """The best gains there can be, or NaN where the game does not say."""
        return np.asarray(np.maximum(seen[1], self._declared[1]))

    def worths(self, scalarise: Scalarisation, gains: Floats) -> Floats:
        """How fitness changes with each of the scoreboard's fields near `gains`, in proportion."""
        slopes = scalarise.slopes(gains)
        shares = self._signs * slopes / (slopes.sum() or 1)
        return np.asarray(np.bincount(self._fields, shares, self._field_count))

    def urgency(self, earlier: Floats, stage: int, leaders_scores: Floats) -> Floats:
        urgency = earlier.copy()
        for goal in self._goals[stage]:
            factor = _MET if goal.met_by(leaders_scores) else _MISSED
            urgency[self._columns.index(goal.column)] *= factor
        aims = len(self) - len(self.limits)
        return np.append(np.clip(urgency[:aims], _LEAST_URGENCY, _MOST_URGENCY), urgency[aims:])

    def floors(self, trials: Floats) -> Floats:
        """The limits as gains, with room for luck like that in `trials[trial, column]`."""
        floors = np.array([direction(g) * g.value for g in tightened(self.limits, trials, _JUDGED)])
        is_strict = ["=" not in goal.comparison for goal in self.limits]
        return np.where(is_strict, floors + 1e-9 * (1 + abs(floors)), floors)

    def with_penalties(self, urgency: Floats, leaders_shortfalls: Floats) -> Floats:
        aims = len(self) - len(self.limits)
        penalties = urgency[aims:] * np.where(leaders_shortfalls > 0, _BEYOND, _WITHIN)
        return np.append(urgency[:aims], np.clip(penalties, _LEAST_PENALTY, _MOST_PENALTY))

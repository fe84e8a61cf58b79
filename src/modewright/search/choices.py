"""What a final population offers a user: its brains and teams, their names, and their order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np
from numpy.typing import NDArray

from modewright.brain import Brain, Team, members_of
from modewright.contract.objectives import Floats, Goal, Scoreboard, meets
from modewright.core.errors import ModewrightError, quoted
from modewright.core.seeds import Purpose
from modewright.search.construction import side_by_side
from modewright.search.selection import balance, pareto_ranks
from modewright.search.state import Pool

_MOST_COMBINATIONS = 10_000
_RANDOM_TEAMS = 4


@dataclass(frozen=True)
class Choices:
    """Brains or mixed teams, each with a row of `scores`.

    `rows[choice, member, pool]` says what each is made of. Only a team that was dealt from single
    brains has more than one member here.
    """

    pools: Sequence[Pool]
    rows: NDArray[np.intp]
    scores: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Brain | Team:
        return team_of([assembled(taken(self.pools, rows)) for rows in self.rows[index].tolist()])

    @property
    def task(self) -> int | None:
        """The task, if these are one task's specialists."""
        return self.pools[0].task if len(self.pools) == 1 else None

    def name(self, index: int) -> str:
        [rows, *others] = self.rows[index].tolist()
        return f"team-{index}" if others else "-".join([_noun(self.pools), *map(str, rows)])

    def undominated(self, board: Scoreboard) -> NDArray[np.bool_]:
        """Whether no other choice does as well on every objective, and better on one."""
        if self.rows.shape[1] > 1:
            return np.asarray(pareto_ranks(board.gains(self.scores)) == 0)
        ranks = [_ranks(board, pool)[rows] for pool, rows in zip(self.pools, self.rows[:, 0].T)]
        return np.asarray(np.max(ranks, axis=0) == 0)


def holds_teams(pools: Sequence[Pool]) -> bool:
    return isinstance(pools[0].brains[0], Team)


def can_list_all(pools: Sequence[Pool]) -> bool:
    return prod(len(pool.brains) for pool in pools) <= _MOST_COMBINATIONS


def combinations(pools: Sequence[Pool], board: Scoreboard) -> Choices:
    """Every brain of one pool, or every way to take one specialist from each pool.

    Where those ways are too many, choice k takes each task's k-th best specialist. The
    best-balanced way is then the first, and every specialist has a place.
    """
    sizes = [len(pool.brains) for pool in pools]
    if len(pools) == 1 or can_list_all(pools):
        rows = np.array(list(product(*map(range, sizes))))
    else:
        orders = [
            np.lexsort((-balance(board.scaled(pool.scores, pool.task)), _ranks(board, pool)))
            for pool in pools
        ]
        rows = np.column_stack([np.resize(order, max(sizes)) for order in orders])
    scores = np.fmax.reduce([pool.scores[column] for pool, column in zip(pools, rows.T)])
    return Choices(pools, rows[:, None], scores)


def dealt_teams(brains: Choices, board: Scoreboard, size: int, seed: int) -> Choices:
    """Teams worth trying: the best-balanced members, the best at each objective, and random ones.

    Each team's scores are its members' mean, which only play can confirm.
    """
    ranked = np.array(best_first(board, brains.scores, task=brains.task))
    gains = board.gains(brains.scores)[ranked][:, board.objectives_of(brains.task)]
    random = np.random.default_rng([seed, Purpose.PICK])
    orders = [
        np.arange(len(ranked)),
        *np.argsort(-gains.T, kind="stable"),
        *(random.permutation(min(len(ranked), 2 * size)) for _ in range(_RANDOM_TEAMS)),
    ]
    table = np.array([ranked[np.sort(np.resize(order, size))] for order in orders])
    return replace(brains, rows=brains.rows[table, 0], scores=brains.scores[table].mean(axis=1))


def named(pools: Sequence[Pool], name: str) -> Brain | Team:
    """The inverse of `Choices.name`, for any combination, listed or not."""
    noun, *rows = name.split("-")
    known = [list(map(str, range(len(pool.brains)))) for pool in pools]
    is_whole = noun == _noun(pools) and len(rows) == len(pools)
    if is_whole and all(row in own for row, own in zip(rows, known)):
        return assembled(taken(pools, list(map(int, rows))))
    first, last = ("-".join([_noun(pools), *(own[end] for own in known)]) for end in (0, -1))
    raise ModewrightError(
        f"unknown name {quoted(name)}. Give champion, a name that watch shows, or one from {first} "
        f"to {last}{', with a number for each task' * (len(pools) > 1)}."
    )


def best_first(
    board: Scoreboard, scores: Floats, goals: Sequence[Goal] = (), task: int | None = None
) -> list[int]:
    """The rows that meet the goals, the best-balanced first: in all tasks, or in one."""
    order = np.argsort(-balance(board.scaled(scores, task)), kind="stable")
    return order[meets(goals, scores)[order]].tolist()


def assembled(specialists: Sequence[Brain | Team]) -> Brain | Team:
    """One brain or team for all tasks, from one for each."""
    if len(specialists) == 1:
        return specialists[0]
    return team_of([side_by_side(each) for each in zip(*map(members_of, specialists), strict=True)])


def taken(pools: Sequence[Pool], rows: Sequence[int]) -> list[Brain | Team]:
    """One from each pool."""
    return [pool.brains[row] for pool, row in zip(pools, rows)]


def team_of(parts: Sequence[Brain | Team]) -> Brain | Team:
    return parts[0] if len(parts) == 1 else Team(sum(map(members_of, parts), ()))


def _noun(pools: Sequence[Pool]) -> str:
    return "team" if holds_teams(pools) else "brain"


def _ranks(board: Scoreboard, pool: Pool) -> NDArray[np.intp]:
    return pareto_ranks(board.gains(pool.scores)[:, board.objectives_of(pool.task)])

"""Scoring brains on trials that no run has trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modewright.backends.backend import Backend
from modewright.backends.batch import Batch, Lineup
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.core.seeds import Purpose, fresh_seeds


@dataclass(frozen=True)
class FreshScores:
    trials: Floats  # [lineup, trial, column of the scoreboard]: means over the team
    members: Floats  # [lineup, npc, column]: means over the trials
    usage: NDArray[np.int64]  # [lineup, brain in it, task, mode]

    @property
    def means(self) -> Floats:
        return np.asarray(self.trials.mean(axis=1))


def lineup_for(team: Brain | Team, game: GameSpec) -> Lineup:
    """A brain or a mixed team, ready to play `game`."""
    members = members_of(team)
    if len(members) not in (1, game.team_size):
        raise ModewrightError(
            f"the team has {len(members)} brains, but {game.name} has {game.team_size} NPCs."
        )
    return tuple(brain.fitted_to(game.interface) for brain in members)


def score_fresh(
    backend: Backend,
    lineups: Sequence[Lineup],
    trials: int | range,
    seed: int,
    purpose: Purpose = Purpose.REPORT,
    tasks: Sequence[int] | None = None,
    stage: int | None = None,
) -> FreshScores:
    """Every lineup plays the same `trials` of each task: the first so many, or those in a range.

    Columns of tasks left out are NaN.
    """
    trials = trials if isinstance(trials, range) else range(trials)
    game, board = backend.game, backend.game.scoreboard
    batches = [
        Batch(
            lineups,
            task,
            np.tile(fresh_seeds(seed, purpose, task, trials.stop)[trials], (len(lineups), 1)),
            stage,
        )
        for task in (game.trial_tasks if tasks is None else tasks)
    ]
    outcomes = backend.play(batches)
    by_trial = np.full((len(lineups), len(trials), len(board.names)), np.nan)
    by_member = np.full((len(lineups), game.team_size, len(board.names)), np.nan)
    for batch, outcome in zip(batches, outcomes):
        columns = board.columns_of(batch.task)
        fields = board.column_fields[columns]
        by_trial[..., columns] = outcome.scores.mean(axis=3)[..., fields]
        by_member[..., columns] = outcome.scores.mean(axis=1)[:, fields].swapaxes(1, 2)
    return FreshScores(by_trial, by_member, np.sum([each.usage for each in outcomes], axis=0))

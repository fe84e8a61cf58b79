"""Who plays which trials in a generation, and what each brain scored in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import Batch, Outcome
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core.seeds import Purpose, draw_seeds

# The stages to play in; (None,) for the game's rules as they are.
Stages = Sequence[int | None]


class Results(NamedTuple):
    by_stage: Floats  # [stage, brain, column]; NaN in the columns of tasks not played
    usage: NDArray[np.int64]  # [brain, task, mode]

    @property
    def scores(self) -> Floats:
        means: Floats = self.by_stage.mean(axis=0)
        return means


class Matches:
    """`trials` plays of each task, in each stage, for each brain.

    With `mixed`, brains are dealt into new teams for every trial; if they do not divide evenly,
    some play twice to fill the last team. With `same_seeds`, all meet the same trials.
    """

    def __init__(
        self,
        game: GameSpec,
        brains: Sequence[Brain],
        tasks: Sequence[int],
        stages: Stages,
        trials: int,
        random: Generator,
        *,
        mixed: bool = False,
        same_seeds: bool = False,
        purpose: Purpose = Purpose.TRAIN,
    ) -> None:
        self._game, self._count, self._stages = game, len(brains), list(stages)
        self.batches: list[Batch] = []
        self._seats: list[NDArray[np.intp]] = []
        for stage in stages:
            for task in tasks:
                seats = self._deal(trials, random) if mixed else np.arange(len(brains))[:, None]
                shape = (len(seats), 1 if mixed else trials)
                shared = same_seeds and not mixed
                seeds = draw_seeds(random, purpose, shape[1:] if shared else shape)
                lineups = [tuple(brains[seat] for seat in row) for row in seats.tolist()]
                self.batches.append(Batch(lineups, task, np.broadcast_to(seeds, shape), stage))
                self._seats.append(seats)

    def results(self, outcomes: Sequence[Outcome]) -> Results:
        board = self._game.scoreboard
        scores = np.full((len(self._stages), self._count, len(board.names)), np.nan)
        usage = np.zeros((self._count, *outcomes[0].usage.shape[2:]), np.int64)
        for batch, seats, outcome in zip(self.batches, self._seats, outcomes):
            by_npc = outcome.scores.mean(axis=1).swapaxes(1, 2)
            by_seat = by_npc if seats.shape[1] > 1 else by_npc.mean(axis=1, keepdims=True)
            totals = np.zeros((self._count, len(board.fields)))
            np.add.at(totals, seats, by_seat)
            np.add.at(usage, seats, outcome.usage)
            means = totals / np.bincount(seats.ravel())[:, None]
            columns = board.columns_of(batch.task)
            stage = self._stages.index(batch.stage)
            scores[stage][:, columns] = means[:, board.column_fields[columns]]
        return Results(scores, usage)

    def _deal(self, trials: int, random: Generator) -> NDArray[np.intp]:
        size = self._game.team_size
        teams = -(-self._count // size)
        deals = [np.resize(random.permutation(self._count), (teams, size)) for _ in range(trials)]
        return np.concatenate(deals)


def results_of(all_matches: Sequence[Matches], outcomes: Sequence[Outcome]) -> list[Results]:
    """Hand each of several `Matches` its share of `outcomes`, which answer all their batches."""
    waiting = iter(outcomes)
    return [each.results([next(waiting) for _ in each.batches]) for each in all_matches]

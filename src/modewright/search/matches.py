"""Who plays which trials in a generation, and what each brain scored in them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import Batch, Outcome
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import Conditions, GameSpec, Varied
from modewright.contract.objectives import Floats, Scoreboard
from modewright.core.seeds import Purpose, draw_seeds

# The stages to play in; (None,) for the game's rules as they are.
Stages = Sequence[int | None]


def with_varied(stages: Sequence[Any]) -> list[Conditions]:
    """Each stage under the game's varied conditions, and then as it is."""
    return [*map(Varied, stages), *stages]


class Results(NamedTuple):
    by_stage: Floats  # [stage, brain, column]; NaN in the columns of tasks not played
    usage: NDArray[np.int64]  # [brain, task, mode]

    @property
    def scores(self) -> Floats:
        means: Floats = self.by_stage.mean(axis=0)
        return means


class Matches:
    """`trials` plays of each task, in each stage, for each brain or whole mixed team.

    With `mixed`, brains are dealt into new teams for every trial; if they do not divide evenly,
    some play twice to fill the last team. With `same_seeds`, all meet the same trials.
    """

    def __init__(
        self,
        game: GameSpec,
        brains: Sequence[Brain | Team],
        tasks: Sequence[int],
        stages: Sequence[Conditions],
        trials: int,
        random: Generator,
        *,
        mixed: bool = False,
        same_seeds: bool = False,
        purpose: Purpose = Purpose.TRAIN,
    ) -> None:
        self._game, self._count, self._stages = game, len(brains), list(stages)
        self.batches: list[Batch] = []
        # For each batch, [lineup, place in it]: the row in `brains` of whoever plays there.
        self._rows: list[NDArray[np.intp]] = []
        members = [members_of(brain) for brain in brains]
        for stage in stages:
            for task in tasks:
                rows = self._deal(trials, random) if mixed else np.arange(len(brains))[:, None]
                shape = (len(rows), 1 if mixed else trials)
                shared = same_seeds and not mixed
                seeds = draw_seeds(random, purpose, shape[1:] if shared else shape)
                lineups = [sum((members[row] for row in team), ()) for team in rows.tolist()]
                self.batches.append(Batch(lineups, task, np.broadcast_to(seeds, shape), stage))
                self._rows.append(rows)

    def results(self, outcomes: Sequence[Outcome]) -> Results:
        board = self._game.scoreboard
        scores = np.full((len(self._stages), self._count, len(board.names)), np.nan)
        usage = np.zeros((self._count, *outcomes[0].usage.shape[2:]), np.int64)
        for batch, rows, outcome in zip(self.batches, self._rows, outcomes):
            by_npc, steps = outcome.scores.mean(axis=1).swapaxes(1, 2), outcome.usage
            if rows.shape[1] == 1:
                by_npc, steps = by_npc.mean(axis=1, keepdims=True), steps.sum(axis=1, keepdims=True)
            totals = np.zeros((self._count, len(board.fields)))
            np.add.at(totals, rows, by_npc)
            np.add.at(usage, rows, steps)
            means = totals / np.bincount(rows.ravel())[:, None]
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


def mean_scores(
    board: Scoreboard, stages: Stages, batches: Sequence[Batch], outcomes: Sequence[Outcome]
) -> Floats:
    """[stage, column], over all the whole trials played; NaN where there were none."""
    shape = len(stages), board.column_tasks.max() + 1, len(board.fields)
    totals, counts = np.zeros((2, *shape))
    for batch, outcome in zip(batches, outcomes):
        if batch.stage in stages and not batch.has_horizon:
            place = stages.index(batch.stage), batch.task
            totals[place] += outcome.scores.sum(axis=(0, 1, 3))
            counts[place] += batch.seeds.size * outcome.scores.shape[3]
    means = totals / np.where(counts, counts, np.nan)
    return np.asarray(means[:, board.column_tasks, board.column_fields])

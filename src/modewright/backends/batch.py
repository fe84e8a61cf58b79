"""A request for trials, and its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain import Brain
from modewright.contract.game import GameSpec

# One brain that the whole team shares, or one for each NPC. They must be `fitted_to` the game.
Lineup = tuple[Brain, ...]


@dataclass(frozen=True)
class Batch:
    """Each lineup plays `task` once for each of its `seeds[lineup, trial]`.

    All lineups are equally long. `stage` picks the rules of one of the game's stages.
    """

    lineups: Sequence[Lineup]
    task: int
    seeds: NDArray[np.int64]
    stage: int | None = None
    traced: bool = False


class Trace(NamedTuple):
    """What each NPC met in one trial. The first index is the step."""

    sensors: NDArray[np.float32]  # [step, sensor, npc]
    alive: NDArray[np.bool_]  # [step, npc]
    forgetting: NDArray[np.bool_]  # [step, npc]: memory was cleared before this step
    tasks: NDArray[np.int64]


@dataclass(frozen=True)
class Outcome:
    scores: NDArray[np.float64]  # [lineup, trial, field of the scoreboard, npc]
    steps: NDArray[np.int64]  # [lineup, trial]
    usage: NDArray[np.int64]  # [lineup, brain in it, task, mode]: NPC steps
    traces: list[Trace] = field(default_factory=list)  # for a traced batch, by lineup and trial

    @classmethod
    def blank(cls, game: GameSpec, batch: Batch) -> "Outcome":
        count, brains = len(batch.lineups), len(batch.lineups[0])
        modes = max(len(brain.modes) for lineup in batch.lineups for brain in lineup)
        return cls(
            np.zeros((*batch.seeds.shape, len(game.scoreboard.fields), game.team_size)),
            np.zeros(batch.seeds.shape, np.int64),
            np.zeros((count, brains, len(game.tasks), modes), np.int64),
        )


class Chunk(NamedTuple):
    """The part of a batch that one worker plays in one go."""

    batch: int
    lineups: slice
    trials: slice


def split(batches: Sequence[Batch], workers: int, most_trials: int) -> Iterator[Chunk]:
    """Chunks that shrink towards the end, so that all workers finish together."""
    left = sum(batch.seeds.size for batch in batches)
    for index, batch in enumerate(batches):
        count, trials = batch.seeds.shape
        lineup = 0
        while lineup < count:
            size = most_trials if workers == 1 else min(most_trials, left // (2 * workers))
            taken = min(max(1, size // trials), count - lineup)
            for trial in range(0, trials, most_trials):
                yield Chunk(index, slice(lineup, lineup + taken), slice(trial, trial + most_trials))
            lineup += taken
            left -= taken * trials


def halves(batches: Sequence[Batch]) -> Iterator[Chunk]:
    """Every other trial or lineup, and then the rest. Neighbours tend to take equally long."""
    whole = slice(None)
    for index, batch in enumerate(batches):
        count, trials = batch.seeds.shape
        by_trials = count == 1 or trials % 2 == 0
        for first in range(min(2, trials if by_trials else count)):
            half = slice(first, None, 2)
            yield Chunk(index, whole, half) if by_trials else Chunk(index, half, whole)

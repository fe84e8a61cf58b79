"""One number for how well a brain plays: 0 for random play, and 1 for the champion."""

from typing import NamedTuple, Self

import numpy as np

from modewright.backends.batch import RANDOM, Lineup
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.search.champion import SECOND_LOOK, Picker, is_better


class Strength(NamedTuple):
    """Linear in the scores. An objective counts by how clearly the champion leads in it."""

    weights: Floats
    zero: Floats

    @classmethod
    def of(cls, picker: Picker, champion: Lineup) -> Self:
        board, trials = picker.backend.game.scoreboard, 4 * SECOND_LOOK * picker.trials
        ours, randoms = picker.play([champion, RANDOM], range(trials), None, None).trials
        if not is_better(board, ours, randoms):
            raise ModewrightError("the brain does not beat random play. Evolve a better one first.")
        leads = np.maximum(board.gains(ours.mean(axis=0) - randoms.mean(axis=0)), 0)
        spreads = board.gains(np.concatenate([ours, randoms])).std(axis=0)
        weights = (leads > 0) / np.where(spreads > 0, spreads, np.inf)
        weights *= board.signs / (weights * leads).sum()
        return cls(weights, randoms.mean(axis=0)[: len(weights)])

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(((scores[..., : len(self.zero)] - self.zero) * self.weights).sum(axis=-1))

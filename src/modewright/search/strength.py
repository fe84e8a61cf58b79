"""One number for how well a brain plays: 0 for random play, and 1 for the champion."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import RANDOM, Lineup
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.search.champion import SECOND_LOOK, Picker, is_better

# An objective counts if the champion's lead in it, in deviations, is this share of its largest.
_CLEAR_LEAD = 0.4
# The most strength that the other objectives can add to that in the first.
_MOST_TRADED = 0.3


class Strength(NamedTuple):
    """Goes by the objectives in which the champion clearly leads random play."""

    columns: NDArray[np.intp]
    firsts: NDArray[np.intp]  # those of them that stand first in their tasks
    champion: Floats
    random: Floats

    @classmethod
    def of(cls, picker: Picker, champion: Lineup) -> Self:
        board, trials = picker.backend.game.scoreboard, 4 * SECOND_LOOK * picker.trials
        ours, randoms = picker.play([champion, RANDOM], range(trials), None, None).trials
        if not is_better(board, ours, randoms):
            raise ModewrightError("the brain does not beat random play. Evolve a better one first.")
        means = ours.mean(axis=0), randoms.mean(axis=0)
        spreads = board.gains(np.concatenate([ours, randoms])).std(axis=0)
        leads = board.gains(means[0] - means[1]) / np.where(spreads > 0, spreads, np.inf)
        clear = np.flatnonzero(leads >= _CLEAR_LEAD * leads.max())
        return cls(clear, clear[np.unique(board.column_tasks[clear], return_index=True)[1]], *means)

    def overall(self, scores: Floats) -> Floats:
        """For a style, which may trade one objective for another, but not give the first up."""
        mean = self._share_of_lead(scores, self.columns)
        return np.minimum(mean, self.foremost(scores) + _MOST_TRADED)

    def foremost(self, scores: Floats) -> Floats:
        """For a ladder. By all objectives, to be safe and harmless would count as half strong."""
        return self._share_of_lead(scores, self.firsts)

    def _share_of_lead(self, scores: Floats, columns: NDArray[np.intp]) -> Floats:
        lead = (self.champion - self.random)[columns]
        shares = (scores[..., columns] - self.random[columns]) / np.where(lead, lead, 1)
        return np.asarray(shares.mean(axis=-1))

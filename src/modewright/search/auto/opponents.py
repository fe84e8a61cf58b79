"""How one learner fares against each opponent, and so whom it meets next."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.random import Generator

from modewright.contract.objectives import Floats
from modewright.search.state import FloatArray, State

# Places among the fixed opponents.
RANDOM, IDLE = 0, 1
_PRIORITY_RATE, _LEAST_PRIORITY = 0.3, 0.05
# The odds of favouring random play where seeds change nothing.
_RANDOM_ODDS = 15
# A fixed opponent is favoured at even odds when the shortfall against it is this far above its
# lowest. The lowest has so many standard errors added, since it is the luckiest of many tests.
_FORGETTING, _ERRORS = 0.1, 3

# A side and one of its opponents: the fixed ones come first, and then the archive's.
Place = tuple[int, int]
# How far each trial fell short of the best fitness, as a share of its range.
Shortfalls = Mapping[Place, Floats]


class Results(State):
    # By place, the samples' shortfall. An opponent that all of them beat has nothing to teach.
    priorities: FloatArray
    # By fixed place, the shortfall of the learner's own brain, which can fail where most samples
    # succeed: as last tested, and the lowest since the range last grew.
    tested: FloatArray
    lowest: FloatArray

    @classmethod
    def unknown(cls, sides: int, fixed: int) -> Self:
        worst = np.ones((sides, fixed))
        return cls(priorities=worst, tested=worst, lowest=worst)

    @property
    def in_archive(self) -> Floats:
        """The priorities by [side, row of the archive]."""
        return self.priorities[:, self.tested.shape[1] :]

    def drawn(self, side: int, is_noisy: bool, random: Generator) -> tuple[int, bool]:
        """An opponent, and whether it is a fixed one that is being favoured."""
        odds = np.maximum(self.tested[side] - self.lowest[side], 0) / _FORGETTING
        fixed = len(odds)
        if not is_noisy:
            # Two brains only ever play one game, and would learn it by heart.
            odds = _RANDOM_ODDS * (np.arange(fixed) == RANDOM)
        if (index := _draw(np.append(odds, 1), random)) < fixed:
            return index, True
        # Prioritised fictitious self-play. The fixed opponents weigh as much as the archive.
        chances = self.priorities[side] + _LEAST_PRIORITY
        chances[:fixed] *= max(1, len(chances) / fixed - 1)
        return _draw(chances, random), False

    def after(self, sampled: Shortfalls, tested: Shortfalls, has_new_range: bool) -> Self:
        priorities, latest = self.priorities.copy(), self.tested.copy()
        lowest = np.ones_like(self.lowest) if has_new_range else self.lowest.copy()
        for place, each in sampled.items():
            priorities[place] += _PRIORITY_RATE * (np.mean(each) - priorities[place])
        for place, each in tested.items():
            latest[place], error = np.mean(each), np.std(each) / np.sqrt(len(each))
            lowest[place] = min(lowest[place], latest[place] + _ERRORS * error)
        return self.replace(priorities=priorities, tested=latest, lowest=lowest)

    def with_new_opponent(self, dropped_rows: Sequence[int]) -> Self:
        fixed = self.tested.shape[1]
        kept = np.delete(self.priorities, [fixed + row for row in dropped_rows], axis=1)
        return self.replace(priorities=np.pad(kept, [(0, 0), (0, 1)], constant_values=1))


def _draw(chances: Floats, random: Generator) -> int:
    return int(random.choice(len(chances), p=chances / chances.sum()))

"""Several strategies on one task. Where one ends up is mostly luck, so the laggards are dropped."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from modewright.contract.objectives import Floats
from modewright.search.auto.merit import Scale
from modewright.search.auto.strategy import Strategy

# Shares of the race: nobody is dropped before the first, and one is left at the second.
_FIRST_DROP, LAST_DROP = 0.25, 0.8
_FORM_STEP = 0.15
_LEAST_PATIENCE = 60
_FLAT_GENERATIONS = 8
_LEAST_PROGRESS = 0.01


class Runner(NamedTuple):
    strategy: Strategy
    hidden: int
    emphasis: Floats
    # A running mean of its better samples' gains, and that mean when it last improved.
    form: Floats
    record: Floats
    age: int = 0
    record_age: int = 0
    # Generations in a row in which most of its samples tied for the best.
    flat: int = 0

    @classmethod
    def new(cls, mean: Floats, hidden: int, emphasis: Floats) -> "Runner":
        unknown = np.zeros(len(emphasis))
        return cls(Strategy.around(mean), hidden, emphasis, unknown, unknown)

    def after(self, noise: Floats, gains: Floats, scale: Scale, emphasis: Floats) -> "Runner":
        merit = scale.merit(gains, self.emphasis * emphasis)
        better = np.argsort(-merit, kind="stable")[: max(2, len(merit) // 2)]
        form = gains[better].mean(axis=0)
        if self.age:
            form = self.form + _FORM_STEP * (form - self.form)
        now, then = scale.merit(np.array([form, self.record]), self.emphasis)
        improved = not self.age or now > then + _LEAST_PROGRESS
        return self._replace(
            strategy=self.strategy.after(noise, merit),
            form=form,
            record=form if improved else self.record,
            age=self.age + 1,
            record_age=self.age if improved else self.record_age,
            flat=self.flat + 1 if np.mean(merit == merit.max()) >= 0.75 else 0,
        )

    @property
    def is_stuck(self) -> bool:
        patience = max(_LEAST_PATIENCE, self.record_age)
        return self.flat >= _FLAT_GENERATIONS or self.age - self.record_age > patience

    def refreshed(self) -> "Runner":
        """The same weights with a clean slate, for when the game has changed under it."""
        return self._replace(age=0, record_age=0, flat=0)


def ranked(runners: Sequence[Runner], scale: Scale) -> list[Runner]:
    return sorted(runners, key=lambda each: -scale.merit(each.form) if each.age else np.inf)


def field_size(starters: int, share_run: float) -> int:
    left = (LAST_DROP - share_run) / (LAST_DROP - _FIRST_DROP)
    return min(starters, max(1, 1 + ceil((starters - 1) * left * abs(left))))


def random_emphasis(objectives: int, random: Generator) -> Floats:
    """A trade-off for a later runner to aim at, so that the front fills out."""
    return random.dirichlet(np.ones(objectives)) * objectives

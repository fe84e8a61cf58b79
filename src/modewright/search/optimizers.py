"""Optimisers, which know only vectors. Each is its own state, so `tell` gives a new one.

None uses a linear algebra library, whose rounding would differ between processors.
"""

from functools import cache
from math import log, sqrt
from typing import Self

import numpy as np
from numpy.random import Generator

from modewright.contract.objectives import Floats
from modewright.search.state import FloatArray, State

# A few samples that stand out from many ties may move the mean this much further than their rank.
_MOST_BOOST = 3.0
# Shorter vectors adapt their proportions as slowly as one of this length, or noise would rule them.
_SLOWEST_ADAPTATION = 60
_PROPORTION_LIMITS = (0.05, 5.0)
_PARENTS, _MUTATION_SIZES, _MUTATION_RATES = 8, (0.3, 1.0, 3.0, 10.0), (0.05, 0.2, 1.0)


class EvolutionStrategy(State):
    """A separable (mu/mu_w, lambda) strategy with weight decay, whose step size the caller sets.

    Under noisy scores an adapted step size drifts, and weights that do not matter wander without
    limit. Decay draws those back to 0, and keeps the rest within reach of a step. Only the steps'
    proportions adapt, as in the matrix adaptation strategy (Beyer and Sendhoff, 2017).
    """

    mean: FloatArray
    step_size: float
    decay: float
    # Each number's share of the step, with a root mean square of 1.
    proportions: FloatArray
    # The recent direction of travel, in steps.
    path: FloatArray

    @classmethod
    def around(cls, mean: Floats) -> Self:
        ones = np.ones(len(mean))
        return cls(mean=mean, step_size=1, decay=0, proportions=ones, path=0 * ones)

    def ask(self, count: int, random: Generator) -> Floats:
        """In mirrored pairs, one after the other."""
        half = random.standard_normal((-(-count // 2), len(self.mean)), np.float32)
        noise = np.hstack([half, -half]).reshape(-1, len(self.mean))[:count]
        return self.mean + self.step_size * self.proportions * noise

    def tell(
        self, vectors: Floats, fitness: Floats, by_rank: float = 1, by_size: float = 0
    ) -> Self:
        """The samples pull by these shares of a move: by their order, and by their fitness.

        Order alone cannot tell a rare disaster from a small loss.
        """
        _, ranks, ties = np.unique(-fitness, return_inverse=True, return_counts=True)
        if len(ties) == 1:
            return self
        in_order, size = _recombination_weights(len(fitness)), len(self.mean)
        weights = (np.add.reduceat(in_order, np.cumsum(ties) - ties) / ties)[ranks]
        effective, length = 1 / (in_order**2).sum(), sqrt((weights**2).sum())
        leads = (fitness - fitness.mean()) / np.ptp(fitness)
        weights = by_rank * weights + by_size * length / sqrt((leads**2).sum()) * leads
        weights *= min(_MOST_BOOST, 1 / sqrt(effective) / length)
        steps = self.step_size * self.proportions
        noise = (vectors - self.mean) / steps
        weighted = weights[:, None] * noise
        move = weighted.sum(axis=0)

        path_rate = (effective + 2) / (size + effective + 5)
        path = (1 - path_rate) * self.path + sqrt(path_rate * (2 - path_rate) * effective) * move
        rate = 1 / (3 * max(size, _SLOWEST_ADAPTATION))
        growth = rate * (path * path - 1 + (effective - 2) * (weighted * noise).sum(axis=0))
        proportions = np.clip(self.proportions * (1 + growth), *_PROPORTION_LIMITS)
        return self.replace(
            mean=(1 - self.decay * (by_rank + by_size)) * self.mean + steps * move,
            proportions=proportions / sqrt((proportions**2).mean()),
            path=path,
        )


class GeneticAlgorithm(State):
    """Truncation selection, and Gaussian mutation of a few weights or of all.

    The best parent is tried again, unchanged.
    """

    parents: FloatArray  # the best first

    def ask(self, count: int, random: Generator) -> Floats:
        children = self.parents[random.integers(len(self.parents), size=count)]
        sizes = random.choice(_MUTATION_SIZES, (count, 1))
        changed = random.random(children.shape) < random.choice(_MUTATION_RATES, (count, 1))
        children += sizes * changed * random.standard_normal(children.shape, np.float32)
        children[0] = self.parents[0]
        return children

    def tell(self, vectors: Floats, fitness: Floats) -> Self:
        return self.replace(parents=vectors[np.argsort(-fitness, kind="stable")[:_PARENTS]])


@cache
def _recombination_weights(count: int) -> Floats:
    """Logarithmic in rank over the better half, less their mean, so that ties move nothing."""
    # Rounded, since the last bit of a logarithm differs between maths libraries.
    weights = np.array([max(0, round(log((count + 1) / (2 * n + 2)), 9)) for n in range(count)])
    return np.asarray(weights / weights.sum() - 1 / count)

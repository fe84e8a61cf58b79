"""An evolution strategy with mirrored samples (Salimans et al., 2017), for one role's brain.

The two samples of a pair lie either side of the mean and meet the same trial. What the noise costs
both of them cancels, and so does the noise of any other role that is sampled in that trial.
"""

from math import sqrt
from typing import Self

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Variants
from modewright.brain import Brain
from modewright.contract.objectives import Floats
from modewright.search.auto.alignment import offset_groups
from modewright.search.auto.encoding import Encoding, sensor_statistics
from modewright.search.auto.opponents import Results
from modewright.search.auto.topology import Network
from modewright.search.state import FloatArray, State

# At a run's start and at its end: how far each number of the mean moves in a generation that has as
# many unequal pairs as there are numbers. Fewer pairs say less, and move it less.
_RATES = (0.6, 0.2)
# For a move of 1. It grows with the square, as does the wandering of numbers that do not matter.
_DECAY = 0.04
# The share of its life that its running means reach back over.
_AVERAGED_SHARE = 0.1
# Slow, since one generation shows only what is sensed against a few opponents.
_STATISTICS_RATE = 0.1


class Learner(State):
    encoding: Encoding
    mean: FloatArray
    # The recent means, averaged. That is less noisy than the last, and is what plays.
    average: FloatArray
    results: Results
    statistics: FloatArray | None = None  # of the sensors
    validated: FloatArray | None = None  # the average's gains, as a running mean
    age: int = 0
    validations: int = 0

    @classmethod
    def on(cls, network: Network, results: Results) -> Self:
        encoding, mean = Encoding.of(network, None)
        return cls(encoding=encoding, mean=mean, average=mean, results=results)

    @property
    def brain(self) -> Brain:
        return self.encoding.variants(self.average[None])[0][0]

    def noise(self, count: int, random: Generator) -> Floats:
        """None on the outputs' gains, so that growing weights can outgrow all of it."""
        brain, outputs = self.encoding.brain, self.encoding.outputs
        noise = random.standard_normal((count, len(self.mean)), np.float32).astype(np.float64)
        noise[:, len(outputs) :] = 0
        if (groups := offset_groups(brain.interface)).any():
            sources = brain.links["source"]
            links = np.flatnonzero((sources < len(groups)) & (outputs >= 0))
            own = groups[sources[links], outputs[links]]
            links, own = links[own > 0], own[own > 0]
            shared = random.standard_normal((count, groups.max() + 1), np.float32)
            noise[:, links] = (noise[:, links] + shared[:, own]) / sqrt(2)
        if self.encoding.ties.size:
            noise[::2] = self.encoding.symmetric(noise[::2])
        return noise

    def samples(self, noise: Floats) -> Variants:
        """One for each row of `noise`, and then the mirror image of each."""
        return self.encoding.variants(self.mean + np.concatenate([noise, -noise]))

    def after(self, noise: Floats, leads: Floats, share_used: float) -> Self:
        if self.statistics is None:
            return self  # Its samples did not yet suit the sensors' ranges.
        mean, gradient = self.mean, (leads[:, None] * noise).sum(axis=0)
        if gradient.any():
            pairs = abs(leads).sum() ** 2 / (leads * leads).sum()
            rate = _RATES[0] + min(share_used, 1) * (_RATES[1] - _RATES[0])
            move = rate * sqrt(min(1, pairs / len(mean)))
            mean = mean + move * (gradient / sqrt((gradient**2).mean()) - _DECAY * move * mean)
        average = _running_mean(self.average, mean, self.age)
        return self.replace(mean=mean, average=average, age=self.age + 1)

    def with_validation(self, gains: Floats) -> Self:
        earlier = gains if self.validated is None else self.validated
        validated = _running_mean(earlier, gains, self.validations)
        return self.replace(validated=validated, validations=self.validations + 1)

    def refitted(self, observed: Floats) -> Self:
        """The same brains in an encoding that fits what they now sense."""
        statistics = sensor_statistics(observed, self.statistics, _STATISTICS_RATE)
        vectors = np.array([self.mean, self.average])
        new, (mean, average) = self.encoding.refitted(statistics, vectors)
        return self.replace(encoding=new, statistics=statistics, mean=mean, average=average)


def leads_of(fitness: Floats) -> Floats:
    """Each sample's rank in its batch, less its mirror image's, so that no outlier rules a move."""
    _, places, ties = np.unique(fitness, return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(ties) - ties / 2) / len(fitness))[places]
    return np.asarray(np.subtract(*ranks.reshape(2, -1)))


def _running_mean(earlier: Floats, newest: Floats, count: int) -> Floats:
    return earlier + (newest - earlier) / (1 + _AVERAGED_SHARE * count)

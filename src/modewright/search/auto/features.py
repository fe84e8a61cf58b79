"""Two fixed neurons for each sensor, which tell the policy gradient its sign and its trend.

A small network is slow to learn a sharp edge, as between "just left" and "just right", and slower
still to learn a rate of change. Each is `tanh` of a gain times the reading, or times its change.
"""

from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from modewright.brain.network import LINK
from modewright.contract.objectives import Floats
from modewright.jit.addresses import disjoint_arguments
from modewright.jit.approximations import tanh
from modewright.jit.kernel import Kernel
from modewright.search.auto.encoding import running_mean
from modewright.search.auto.topology import FROM_DELAY
from modewright.search.state import FloatArray, State

# With more sensors, features would nearly double the time that learning takes.
_MOST_SENSORS = 64
# These shares of the readings, and of the changes, lie within a neuron's steep part. 0s aside.
_SHARES = (0.1, 0.3)
# Less than this is only rounding: as a share of a sensor's usual size, and at all.
_ROUNDING, _TINY = 1e-5, 1e-9
# A neuron that seldom moves must not drown the others when it does.
_LEAST_DEVIATION = 0.15
# Gains are fitted to one row in so many, which is quicker.
_EVERY = 13


def feature_count(sensors: int) -> int:
    """The first sensor is the bias, which has none."""
    return 2 * (sensors - 1) if sensors - 1 <= _MOST_SENSORS else 0


class Features(State):
    """The signs come first, and then the trends."""

    gains: FloatArray  # 0 until there has been something to see
    moments: FloatArray  # their values' mean and mean square

    @classmethod
    def unseen(cls, sensors: int) -> Self:
        count = feature_count(sensors)
        return cls(gains=np.zeros(count), moments=np.zeros((2, count)))

    def inputs(self, readings: NDArray[np.float32], starts: NDArray[np.intp]) -> Any:
        """By [row, feature], for lives that begin in the rows `starts`."""
        readings = readings[:, 1 : 1 + len(self.gains) // 2]
        inputs = np.hstack([readings, readings])
        changes = inputs[:, readings.shape[1] :]
        changes[1:] -= readings[:-1]
        changes[starts] = readings[starts]
        return inputs

    def standardisation(self) -> tuple[Floats, Floats]:
        mean, mean_square = self.moments
        return mean, np.sqrt(np.maximum(mean_square - mean * mean, _LEAST_DEVIATION**2))

    def fill_in(self, table: NDArray[np.float32], inputs: NDArray[np.float32]) -> None:
        """Put their standardised values in the last columns of each row."""
        gains, centres, deviations = np.array([self.gains, *self.standardisation()], np.float32)
        _kernel()(table, np.ascontiguousarray(inputs), gains, centres, deviations)

    def links(self, sensors: int, first_delay: int) -> NDArray[Any]:
        """Into a brain's first neurons, and into a delay for each trend, which must come later."""
        count = len(self.gains) // 2
        own, delays = np.arange(count), first_delay + np.arange(count)
        links = np.zeros(4 * count, LINK)
        links["source"] = np.concatenate([1 + own, 1 + own, sensors + delays, 1 + own])
        links["target"] = np.concatenate([own, count + own, count + own, delays])
        held = self.gains[count:] / -FROM_DELAY
        links["weight"] = np.concatenate([self.gains, np.full(count, FROM_DELAY), held])
        return links

    def refitted(self, inputs: NDArray[np.float32], rate: float) -> Self:
        """No batch moves a gain by more than the share `rate`, since it may have few changes."""
        few, count = inputs[::_EVERY], len(self.gains) // 2
        sizes, columns = np.sort(abs(few), axis=0).astype(np.float64), np.arange(2 * count)
        least = np.tile(np.maximum(_ROUNDING * sizes[len(few) // 2, :count], _TINY), 2)
        counts = (sizes > least).sum(axis=0)
        places = len(few) - 1 - (counts * (1 - np.repeat(_SHARES, count))).astype(np.intp)
        fitting = np.where(counts, 1 / np.maximum(sizes[places, columns], least), self.gains)
        gains = running_mean(self.gains, np.minimum(fitting, 2 * self.gains), rate)
        gains = np.where(self.gains, gains, fitting)
        values = tanh(few * gains.astype(np.float32)).astype(np.float64)
        moments = np.array([values.mean(axis=0), (values * values).mean(axis=0)])
        moments = np.where(self.gains, running_mean(self.moments, moments, rate), moments)
        return self.replace(gains=gains, moments=moments)


@cache
def _kernel() -> Kernel:
    return Kernel(_standardise, "learning by gradient")


def _standardise(table: Any, inputs: Any, gains: Any, centres: Any, deviations: Any) -> None:
    disjoint_arguments()
    for row in range(len(inputs)):
        own, values = inputs[row], table[row, table.shape[1] - len(gains) :]
        for at in range(len(gains)):
            values[at] = (tanh(own[at] * gains[at]) - centres[at]) / deviations[at]

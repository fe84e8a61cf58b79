"""A network's weights as an optimiser's vector."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import MAXIMUM, MEAN, MEAN_SQUARE, MINIMUM, Variants
from modewright.brain import Interface
from modewright.contract.objectives import Floats
from modewright.core.limits import MAGNITUDE
from modewright.search.auto.symmetry import slot_ties, ties
from modewright.search.auto.topology import BIAS, CELL_RANGE, Network
from modewright.search.state import FloatArray, IntArray, State, StoredBrain

# A sensor that seldom moves has a tiny deviation, and must not drown the others when it does.
_MOST_DEVIATIONS_IN_RANGE = 10
# A step of 1 in a gain's number changes the gain by about this share.
_GAIN_STEP = 0.15
_STATISTICS_RATE = 0.4
_NONE = -1


def running_mean(earlier: Floats | None, newest: Floats, rate: float) -> Floats:
    return newest if earlier is None else earlier + rate * (newest - earlier)


def sensor_statistics(
    observed: Floats, earlier: Floats | None = None, rate: float = _STATISTICS_RATE
) -> Floats:
    """`Outcome.sensors` over all its trials, moving the `earlier` means towards it."""
    trials = observed.reshape(-1, *observed.shape[-2:])
    now = trials.mean(axis=0)
    known = now if earlier is None else earlier
    now = running_mean(known, now, rate)
    now[MINIMUM] = np.minimum(known[MINIMUM], trials[:, MINIMUM].min(axis=0))
    now[MAXIMUM] = np.maximum(known[MAXIMUM], trials[:, MAXIMUM].max(axis=0))
    return now


def standardisation(interface: Interface, statistics: Floats | None) -> tuple[Floats, Floats]:
    """The mean and the deviation of each sensor, as a brain reads it."""
    centres, deviations = np.zeros((2, len(interface.sensors)))
    if statistics is not None:
        offsets, scales = interface.scalings.T
        spans = statistics[MAXIMUM] - statistics[MINIMUM]
        seen = np.sqrt(np.maximum(statistics[MEAN_SQUARE] - statistics[MEAN] ** 2, 0))
        seen = np.maximum(seen, spans / _MOST_DEVIATIONS_IN_RANGE) * (spans > 0)
        centres[1:] = ((statistics[MEAN] - offsets) * scales)[1:]
        deviations = seen * abs(scales)
    # Smaller differences are only the rounding of a 32-bit sensor.
    moves = deviations > np.maximum(1e-5 * abs(centres), 1e-6)
    return centres, np.where(moves, deviations, np.maximum(1, abs(centres)))


def shifted(links: NDArray[Any], weights: Floats, centres: Floats) -> Floats:
    """Add, in place, what each source gives at its centre to the bias, a neuron's first link."""
    biases = np.flatnonzero(links["source"] == BIAS)
    weights[..., biases] += np.add.reduceat(weights * centres, biases, axis=-1)
    return weights


class Encoding(State):
    """Vectors whose numbers all matter about equally, whatever the sensors' units.

    A number is a weight on a sensor with a mean of 0 and a deviation of 1, shared out among the
    neuron's links. The last numbers are gains: each scales all links to one output, in every mode.
    The vector 0 stands for `brain`, with weights only on links to self and into fixed neurons.
    """

    brain: StoredBrain
    members: int
    outputs: IntArray  # by link: the output that it feeds, if any
    units: FloatArray  # by link: its number's worth if sensors were standard; 0 if it is fixed
    scales: FloatArray  # by link
    centres: FloatArray
    ties: IntArray  # as `symmetry.ties` gives them
    slot_ties: IntArray = np.zeros(0, np.intp)

    @classmethod
    def of(
        cls, network: Network, statistics: Floats | None, outputs_only: bool = False
    ) -> tuple[Self, Floats]:
        """The encoding, and the vector that stands for `network`."""
        sensors, outputs = len(network.interface.sensors), np.full(len(network.linked), _NONE)
        for mode in network.modes:
            outputs[list(mode.outputs)] = range(len(mode.outputs))
        is_fixed = outputs == _NONE if outputs_only else network.fixed()
        targets, sources = np.nonzero(network.linked)
        weights = network.weights[:, targets, sources]
        brain = network.brain()
        brain.links["weight"] = weights[0] * (is_fixed[targets] | (sources == targets + sensors))
        sizes = np.append(np.ones(sensors), np.where(network.cells(), CELL_RANGE / 2, 1))
        units = ~is_fixed[targets] / (sizes[sources] * np.sqrt(np.bincount(targets))[targets])
        encoding = cls(
            brain=brain,
            members=len(weights),
            outputs=outputs[targets],
            units=units,
            scales=units,
            centres=0 * units,
            ties=ties(brain),
            slot_ties=slot_ties(brain),
        )._fitted(statistics)
        return encoding, encoding.vector(weights)

    def refitted(self, statistics: Floats, vectors: Floats) -> tuple[Self, Floats]:
        """An encoding that fits what is now sensed, and the vectors for the same brains in it."""
        new = self._fitted(statistics)
        pairs = zip(self.weights(vectors), vectors[:, -self._gain_count :])
        return new, np.array([new.vector(weights, gains) for weights, gains in pairs])

    def weights(self, vectors: Floats) -> Floats:
        """By [vector, member, link]."""
        numbers = vectors[:, : -self._gain_count].reshape(len(vectors), self.members, -1)
        weights = numbers * (self.scales * self._gains(vectors[:, -self._gain_count :]))[:, None]
        return shifted(self.brain.links, weights, -self.centres) + self.brain.links["weight"]

    def vector(self, weights: Floats, gains: Floats | None = None) -> Floats:
        """The inverse, for one `[member, link]`, and with these last numbers."""
        gains = np.zeros(self._gain_count) if gains is None else gains
        scales = np.where(self.units, self.scales * self._gains(gains), np.inf)
        links = self.brain.links
        return np.append(shifted(links, weights - links["weight"], self.centres) / scales, gains)

    def symmetric(self, steps: Floats) -> Floats:
        """Steps from a vector, changed so that they treat both axes of a plane alike."""
        return self._tied(steps, *self.ties)

    def alike_in_slots(self, steps: Floats) -> Floats:
        return self._tied(steps, self.slot_ties, 1)

    def _tied(self, steps: Floats, links: Any, factors: Any) -> Floats:
        numbers = steps[:, : -self._gain_count].reshape(len(steps), self.members, -1)
        numbers = (numbers[..., links] * factors).reshape(len(steps), -1)
        return np.hstack([numbers, steps[:, -self._gain_count :]])

    def variants(self, vectors: Floats) -> Variants:
        weights = np.clip(self.weights(vectors), -MAGNITUDE, MAGNITUDE)
        return Variants(self.brain, weights if self.members > 1 else weights[:, 0])

    @property
    def _gain_count(self) -> int:
        return self.brain.interface.output_count

    def _fitted(self, statistics: Floats | None) -> Self:
        centres, deviations = standardisation(self.brain.interface, statistics)
        neurons = np.ones(self.brain.neuron_count)
        centres, deviations = np.append(centres, 0 * neurons), np.append(deviations, neurons)
        sources = self.brain.links["source"]
        return self.replace(scales=self.units / deviations[sources], centres=centres[sources])

    def _gains(self, numbers: Floats) -> Floats:
        """By link. They are nearly exponential, without `exp`, whose last bit is not portable."""
        gains = np.ones((*numbers.shape[:-1], numbers.shape[-1] + 1))
        small = numbers * (_GAIN_STEP / 4)
        gains[..., :-1] = np.square(np.square(small + np.sqrt(1 + small * small)))
        return gains[..., self.outputs]

"""Dense topologies, the mutations that grow them, and their weights as an optimiser's vector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import MAXIMUM, MEAN, MEAN_SQUARE, MINIMUM, Variants
from modewright.brain import Brain, Interface, Mode, Team, members_of
from modewright.brain.network import LINK
from modewright.contract.objectives import Floats
from modewright.core.limits import MAGNITUDE
from modewright.search.state import FloatArray, State, StoredBrain

# A neuron that reads itself this strongly holds its sign until an input overcomes it.
_LATCH = 2.5
# A sensor that seldom moves has a tiny deviation, and must not drown the others when it does.
_MOST_DEVIATIONS_IN_RANGE = 10
_BIAS = 0


@dataclass(frozen=True)
class Network:
    """A brain, or a mixed team of one topology, as matrices. Growth leaves its behaviour as it is.

    Sources count the sensors and then the neurons. Every neuron has a link from the bias.
    """

    interface: Interface
    modes: tuple[Mode, ...]
    linked: NDArray[np.bool_]  # [neuron, source]
    weights: Floats  # [member, neuron, source]

    @classmethod
    def linear(cls, interface: Interface, tasks: Sequence[int | None]) -> Self:
        """A mode for each of `tasks`, whose neurons read every sensor with a weight of 0."""
        sensors, outputs = len(interface.sensors), interface.output_count
        neurons = np.arange(outputs * len(tasks)).reshape(len(tasks), outputs)
        linked = np.zeros((neurons.size, sensors + neurons.size), np.bool_)
        linked[:, :sensors] = True
        modes = tuple(Mode(tuple(own), task) for own, task in zip(neurons.tolist(), tasks))
        return cls(interface, modes, linked, np.zeros((1, *linked.shape)))

    @classmethod
    def of(cls, team: Brain | Team) -> Self:
        """Members with other neurons than the first's become copies of it."""
        first, *others = members = members_of(team)
        if any((b.neuron_count, b.modes) != (first.neuron_count, first.modes) for b in others):
            members = (first,)
        shape = (first.neuron_count, first.sensor_count + first.neuron_count)
        linked, weights = np.zeros(shape, np.bool_), np.zeros((len(members), *shape))
        linked[:, _BIAS] = True
        for own, links in zip(weights, (brain.links for brain in members)):
            linked[links["target"], links["source"]] = True
            np.add.at(own, (links["target"], links["source"]), links["weight"])
        are_copies = (weights == weights[0]).all()
        return cls(first.interface, first.modes, linked, weights[:1] if are_copies else weights)

    @property
    def size(self) -> int:
        return len(self.weights) * int(self.linked.sum())

    def with_hidden(self, count: int, latches: bool = False) -> Self:
        """More neurons between the sensors and the modes. `latches` also read one another."""
        sensors = len(self.interface.sensors)

        def grown(matrix: NDArray[Any]) -> NDArray[Any]:
            return np.insert(
                np.insert(matrix, [0] * count, 0, axis=-2), [sensors] * count, 0, axis=-1
            )

        linked, weights = grown(self.linked), grown(self.weights)
        modes = tuple(mode.renumbered(range(count, len(linked))) for mode in self.modes)
        new = slice(sensors, sensors + count)
        linked[:count, :sensors] = True
        linked[[neuron for mode in modes for neuron in mode.neurons], new] = True
        if latches:
            linked[:count, new], weights[:, :count, new] = True, _LATCH * np.eye(count)
        return replace(self, modes=modes, linked=linked, weights=weights)

    def with_recurrence(self) -> Self:
        """Each mode's neurons also read one another and themselves."""
        linked = self.linked.copy()
        for mode in self.modes:
            own = np.array(mode.neurons)
            linked[np.ix_(own, own + len(self.interface.sensors))] = True
        return replace(self, linked=linked)

    def with_mode(self, index: int) -> Self:
        """Mode Mutation by duplication. The copy ties with mode `index` until the two part ways."""
        network, mode = self, self.modes[index]
        if mode.preference is None:
            network = self._with_copies([mode.outputs[0]])
            network.weights[:, -1] = 0
            mode = mode._replace(preference=len(self.linked))
        *outputs, preference = range(len(network.linked), len(network.linked) + len(mode.neurons))
        modes = (*self.modes[:index], mode, *self.modes[index + 1 :])
        copy = Mode(tuple(outputs), mode.task, preference)
        return replace(network._with_copies(mode.neurons), modes=(*modes, copy))

    def with_members(self, count: int) -> Self:
        """Each NPC of the team gets weights of its own."""
        return replace(self, weights=np.resize(self.weights, (count, *self.linked.shape)))

    def _with_copies(self, neurons: Sequence[int]) -> Self:
        """Links among `neurons` join their copies, which come last."""
        sources = np.add(neurons, len(self.interface.sensors))

        def grown(matrix: NDArray[Any]) -> NDArray[Any]:
            copies = matrix[..., neurons, :]
            copies = np.concatenate([copies, copies[..., sources]], axis=-1)
            copies[..., sources] = 0
            widened = np.concatenate([matrix, np.zeros_like(matrix[..., sources])], axis=-1)
            return np.concatenate([widened, copies], axis=-2)

        return replace(self, linked=grown(self.linked), weights=grown(self.weights))


class Shape(NamedTuple):
    """What to add to a network."""

    modes: int = 0
    hidden: int = 0
    latches: int = 0
    recurrent: bool = False

    def grown_from(self, network: Network, parents: Sequence[int]) -> Network:
        """Each of the modes in `parents` gets the new copies."""
        if self.hidden:
            network = network.with_hidden(self.hidden)
        if self.latches:
            network = network.with_hidden(self.latches, latches=True)
        for parent in [*parents] * self.modes:
            network = network.with_mode(parent)
        return network.with_recurrence() if self.recurrent else network


def sensor_statistics(observed: Floats, earlier: Floats | None = None, rate: float = 1) -> Floats:
    """`Outcome.sensors` over all its trials, moving the `earlier` means by `rate`."""
    trials = observed.reshape(-1, *observed.shape[-2:])
    now = trials.mean(axis=0)
    known = now if earlier is None else earlier
    now = known + rate * (now - known)
    now[MINIMUM] = np.minimum(known[MINIMUM], trials[:, MINIMUM].min(axis=0))
    now[MAXIMUM] = np.maximum(known[MAXIMUM], trials[:, MAXIMUM].max(axis=0))
    return now


class Encoding(State):
    """Vectors whose numbers all matter about equally, whatever the sensors' units.

    A number is a weight on a sensor with a mean of 0 and a deviation of 1, shared out among the
    neuron's links. The vector 0 stands for `brain`, whose only weights are on links to self.
    """

    brain: StoredBrain
    members: int
    scales: FloatArray  # by link
    centres: FloatArray

    @classmethod
    def of(cls, network: Network, statistics: Floats | None) -> tuple["Encoding", Floats]:
        """The encoding, and the vector that stands for `network`."""
        targets, sources = np.nonzero(network.linked)
        weights = network.weights[:, targets, sources]
        links = np.zeros(len(targets), LINK)
        links["source"], links["target"] = sources, targets
        links["weight"] = weights[0] * (sources == targets + len(network.interface.sensors))
        brain = Brain(network.interface, len(network.linked), links, network.modes)
        encoding = cls.fitted(brain, len(weights), statistics)
        return encoding, encoding.vector(weights)

    @classmethod
    def fitted(cls, brain: Brain, members: int, statistics: Floats | None) -> "Encoding":
        centres, deviations = np.zeros((2, brain.sensor_count + brain.neuron_count))
        if statistics is not None:
            offsets, scales = brain.interface.scalings.T
            spans = statistics[MAXIMUM] - statistics[MINIMUM]
            seen = np.sqrt(np.maximum(statistics[MEAN_SQUARE] - statistics[MEAN] ** 2, 0))
            seen = np.maximum(seen, spans / _MOST_DEVIATIONS_IN_RANGE) * (spans > 0)
            centres[1 : len(seen)] = ((statistics[MEAN] - offsets) * scales)[1:]
            deviations[: len(seen)] = seen * abs(scales)
        # Smaller differences are only the rounding of a 32-bit sensor.
        moves = deviations > np.maximum(1e-5 * abs(centres), 1e-6)
        deviations = np.where(moves, deviations, np.maximum(1, abs(centres)))
        sources, targets = brain.links["source"], brain.links["target"]
        scales = 1 / (deviations[sources] * np.sqrt(np.bincount(targets))[targets])
        return cls(brain=brain, members=members, scales=scales, centres=centres[sources])

    def weights(self, vectors: Floats) -> Floats:
        """By [vector, member, link]."""
        weights = vectors.reshape(len(vectors), self.members, -1) * self.scales
        return self._shifted(weights, -1) + self.brain.links["weight"]

    def vector(self, weights: Floats) -> Floats:
        """The inverse, for one `[member, link]`."""
        return (self._shifted(weights - self.brain.links["weight"], 1) / self.scales).ravel()

    def variants(self, vectors: Floats) -> Variants:
        weights = np.clip(self.weights(vectors), -MAGNITUDE, MAGNITUDE)
        return Variants(self.brain, weights if self.members > 1 else weights[:, 0])

    def _shifted(self, weights: Floats, sign: int) -> Floats:
        """Move the sensors' means into each neuron's bias, which is its first link, or back out."""
        biases = np.flatnonzero(self.brain.links["source"] == _BIAS)
        weights[..., biases] += sign * np.add.reduceat(weights * self.centres, biases, axis=-1)
        return weights

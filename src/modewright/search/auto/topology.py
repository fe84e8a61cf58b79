"""Dense topologies, and the mutations that grow them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from modewright.brain import Brain, Interface, Mode, Team, members_of
from modewright.brain.network import LINK
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core import limits

# A neuron that reads itself this strongly holds its sign until an input overcomes it.
_LATCH = 2.5
# A memory cell keeps its value this small, where tanh is so straight that it hardly fades.
CELL_RANGE = 0.04
# How far a shut gate drives a cell's two valves, each way, into the flat parts of tanh.
_SHUT = 4.0
_CELLS_A_GATE = 2
# A magnitude's neurons are known by these weights. Its bias, for one sensor and for two, puts its
# least value at the first of its range.
_HALF_BIAS, _FROM_HALF, _MAGNITUDE_BIASES = -1.0, 1.125, (0.875, 2.589)
_MAGNITUDE_RANGE = (-0.685, 0.0, 0.8)
# A delay holds a reading this many times smaller, where tanh is straight. A trend subtracts it.
FROM_DELAY = -(2.0**30)
BIAS = 0
# A shape with more weights than this is not tried.
MOST_WEIGHTS = 4000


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
    def first_for(cls, game: GameSpec) -> Self:
        """The linear network that every shape grows from. A game with too many links is refused."""
        tasks = range(len(game.tasks)) if game.task_changes else [None]
        links = len(tasks) * game.interface.output_count * len(game.interface.sensors)
        limits.require_within("links for auto", links, limits.LINKS // 2)
        return cls.linear(game.interface, tasks)

    @classmethod
    def of(cls, team: Brain | Team) -> Self:
        """Members with other neurons than the first's become copies of it."""
        first, *others = members = members_of(team)
        if any((b.neuron_count, b.modes) != (first.neuron_count, first.modes) for b in others):
            members = (first,)
        shape = (first.neuron_count, first.sensor_count + first.neuron_count)
        linked, weights = np.zeros(shape, np.bool_), np.zeros((len(members), *shape))
        linked[:, BIAS] = True
        for own, links in zip(weights, (brain.links for brain in members)):
            linked[links["target"], links["source"]] = True
            np.add.at(own, (links["target"], links["source"]), links["weight"])
        are_copies = (weights == weights[0]).all()
        return cls(first.interface, first.modes, linked, weights[:1] if are_copies else weights)

    @property
    def size(self) -> int:
        return len(self.weights) * int(self.linked.sum())

    def brain(self) -> Brain:
        """Its topology, with every weight 0 and the links in the order of `linked`."""
        links = np.zeros(self.linked.sum(), LINK)
        links["target"], links["source"] = np.nonzero(self.linked)
        return Brain(self.interface, len(self.linked), links, self.modes)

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

    def with_cells(self, count: int) -> Self:
        """Gated memory cells, which hold a quantity where a latch holds only a sign.

        Gates and candidates learn, and `cell_wiring` is fixed.
        """
        sensors, gate_count = len(self.interface.sensors), -(-count // _CELLS_A_GATE)
        added = gate_count + 4 * count
        network = self.with_hidden(added)
        linked, weights = network.linked, network.weights
        gates, parts = np.arange(count) % gate_count, np.arange(gate_count, added).reshape(4, count)
        _, up, _, cells = parts
        linked[up[0] : added, 1:] = linked[:, sensors : sensors + cells[0]] = False
        linked[: up[0], sensors + cells] = True
        for own in (sensors + np.array([gates, *parts])).T.tolist():
            for source, node, weight in cell_wiring(*own):
                linked[node - sensors, source], weights[:, node - sensors, source] = True, weight
        return network

    def with_magnitudes(self, gains: Mapping[tuple[int, ...], float]) -> Self:
        """A fixed neuron for each sensor or pair of them, which rises with their distance from 0.

        tanh is odd, so it reads two halves for each sensor: neurons that rise on either side.
        """
        sensors, halves = len(self.interface.sensors), 2 * sum(map(len, gains))
        network, half = self.with_hidden(halves + len(gains)), 0
        linked, weights = network.linked, network.weights
        linked[: halves + len(gains), 1:] = linked[:, sensors : sensors + halves] = False
        for neuron, (group, gain) in enumerate(gains.items(), halves):
            weights[:, neuron, BIAS] = _MAGNITUDE_BIASES[len(group) - 1]
            for sensor, weight in product(group, (gain, -gain)):
                own = [half, half, neuron], [BIAS, sensor, sensors + half]
                linked[own], weights[:, *own] = True, (_HALF_BIAS, weight, _FROM_HALF)
                half += 1
        return network

    def magnitudes(self) -> dict[int, tuple[int, ...]]:
        """Each neuron that is one, with its sensors."""
        sensors, reads = len(self.interface.sensors), self._halves_read()
        return {
            neuron: tuple(np.flatnonzero(self.linked[reads[neuron], :sensors].any(0))[1:].tolist())
            for neuron in np.flatnonzero(reads.any(axis=1)).tolist()
        }

    def cells(self) -> NDArray[np.bool_]:
        """By neuron: whether it is a memory cell."""
        return np.asarray((self._among.diagonal() == 1) & (self._among == 0.5).any(axis=1))

    def in_memory(self) -> NDArray[np.bool_]:
        """By neuron: whether it is a memory cell or its valve, or a trend or its delay."""
        is_cell, delays = self.cells(), self._among == FROM_DELAY
        is_valve = (self._among[is_cell] == 0.5).any(axis=0)
        return np.asarray(is_cell | is_valve | delays.any(axis=0) | delays.any(axis=1))

    def fixed(self) -> NDArray[np.bool_]:
        """By neuron: whether it is a part of a memory or a magnitude that does not learn."""
        reads = self._halves_read()
        return np.asarray(self.in_memory() | reads.any(axis=0) | reads.any(axis=1))

    def ranges(self) -> Floats:
        """The least, the usual and the greatest value of each neuron."""
        ranges = np.array([[-1.0], [0], [1]]) * np.where(self.cells(), CELL_RANGE, 1)
        ranges.T[list(self.magnitudes())] = _MAGNITUDE_RANGE
        return np.asarray(ranges)

    def shrunk(self, factor: float) -> Self:
        return replace(self, weights=self.weights * np.where(self.fixed(), 1, factor)[:, None])

    def shifted(self, output: int, amount: float) -> Self:
        """With more, or less, of one action or choice in every mode."""
        weights = self.weights.copy()
        weights[:, [mode.outputs[output] for mode in self.modes], BIAS] += amount
        return replace(self, weights=weights)

    def with_recurrence(self, preferences_only: bool = False) -> Self:
        """Each mode's neurons also read one another and themselves."""
        linked = self.linked.copy()
        for mode in self.modes:
            own = np.array([mode.preference] if preferences_only else mode.neurons)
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

    @property
    def _among(self) -> Floats:
        return self.weights[0, :, len(self.interface.sensors) :]

    def _halves_read(self) -> NDArray[np.bool_]:
        """By [magnitude, half]."""
        return np.asarray((self._among == _FROM_HALF) & (self.weights[0, :, BIAS] == _HALF_BIAS))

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
    cells: int = 0

    def grown_from(self, network: Network, parents: Sequence[int]) -> Network:
        """Each of the modes in `parents` gets the new copies."""
        if self.hidden:
            network = network.with_hidden(self.hidden)
        if self.latches:
            network = network.with_hidden(self.latches, latches=True)
        if self.cells:
            network = network.with_cells(self.cells)
        for parent in [*parents] * self.modes:
            network = network.with_mode(parent)
        return network.with_recurrence() if self.recurrent else network


def cell_wiring(
    gate: int, candidate: int, up: int, down: int, cell: int
) -> list[tuple[int, int, float]]:
    """A memory cell's fixed links: source, target and weight, with both ends counted as sources.

    Two valves read the candidate less the cell. An open gate leaves them linear, and the cell adds
    their mean. A shut one drives them to 1 and -1, which cancel.
    """
    links = []
    for valve, shut in ((up, _SHUT / 2), (down, -_SHUT / 2)):
        weights = {BIAS: shut, gate: -shut, candidate: CELL_RANGE, cell: -1.0}
        links += [(source, valve, weight) for source, weight in weights.items()]
    return [*links, (BIAS, cell, 0.0), (up, cell, 0.5), (down, cell, 0.5), (cell, cell, 1.0)]

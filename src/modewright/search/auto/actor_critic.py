"""The network that learns by gradient, and the loss of proximal policy optimisation.

The actor is an ordinary brain. Its first layer reads the sensors, their features and the gated
memory cells, and says what the cells keep. Its second layer reads the first and the cells, and its
outputs read that and the sensors.

The critic, which no brain keeps, reads the sensors, the cells and the clock.
"""

from functools import cache
from itertools import accumulate, cycle, pairwise
from math import sqrt
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.brain import Brain, Discrete, Mode
from modewright.brain.network import LINK
from modewright.brain.ports import ZEROS
from modewright.contract.objectives import Floats
from modewright.core.limits import MAGNITUDE
from modewright.jit.approximations import exp, tanh
from modewright.jit.kernel import Kernel
from modewright.jit.lanes import load, maximum, minimum, store, where
from modewright.search.auto.backprop import LANES, Unrolled
from modewright.search.auto.experience import Experience
from modewright.search.auto.features import Features, feature_count
from modewright.search.auto.topology import BIAS, CELL_RANGE, Network, cell_wiring

_FIRST, _CELLS, _SECOND, _CRITIC = 24, 8, 16, 24
_PARTS = 5  # of a cell, as `cell_wiring` takes them
_FIRST_WEIGHTS, _INTO_OUTPUTS = 0.7, 0.02
# From the first cell to the last, which then remember for about fifty steps and for one.
_GATE_BIASES = (-0.3, 0.9)
# The first columns of a table of experience after the sensors. Three for each output follow,
# and then the features.
CLOCK, ADVANTAGE, TARGET, _COLUMNS = range(4)
_ZERO, _HALF, _ONE, _CLIP, _BARRED = map(np.float32, [0, 0.5, 1, 0.2, -1e6])
# Beyond this sum a continuous action hardly changes, and could not learn.
_SATURATED = np.float32(2)
# A teacher's continuous action counts as this share of itself, which a finite sum can reach.
_REACHABLE = np.float32(0.97)


class ActorCritic:
    """With the sensors, outputs and tasks of `linear`. Its inputs are the columns of a table.

    For each output, one column says what was taken: 0 or `_BARRED` for a choice, and the noisy sum
    for a continuous action. The next is 1 over the likelihood of that, or 0 if it was not taken.
    The last is what a teacher would do: 1 for its choice, or its action from -1 to 1.
    """

    def __init__(self, linear: Network, feature_scale: float = 1) -> None:
        interface = self.interface = linear.interface
        self.sensors, outputs = len(interface.sensors), len(linear.linked)
        self.first_feature = self.sensors + _COLUMNS + 3 * outputs
        self.inputs = self.first_feature + feature_count(self.sensors)
        ends = accumulate([self.inputs, _FIRST, _PARTS * _CELLS, _SECOND, outputs, _CRITIC, 1])
        first, memory, second, self.outputs, critic, value = (range(*e) for e in pairwise(ends))
        gates, candidates, *_, cells = by_part = np.reshape(memory, (_PARTS, _CELLS)).tolist()
        sensors, clock = range(self.sensors), self.sensors + CLOCK
        layers = [
            (first, [*sensors, *range(self.first_feature, self.inputs), *cells], _FIRST_WEIGHTS),
            (gates + candidates, [BIAS, *first], _FIRST_WEIGHTS),
            (second, [BIAS, *first, *cells], _FIRST_WEIGHTS),
            (self.outputs, [*sensors, *second], _INTO_OUTPUTS),
            (critic, [*sensors, clock, *cells], _FIRST_WEIGHTS),
            (value, [BIAS, clock, *critic], 0),
        ]
        reads = {node: (own, size) for nodes, own, size in layers for node in nodes}
        learnt = [(source, node, 0) for node, (own, _) in reads.items() for source in own]
        fixed = [link for parts in zip(*by_part) for link in cell_wiring(*parts)]
        self.links = np.array(sorted([*learnt, *fixed], key=itemgetter(1)), LINK)
        sources, nodes = self.links["source"], self.links["target"].copy()
        self.links["target"] -= self.inputs
        is_gate_bias = np.isin(nodes, gates) & (sources == BIAS)
        self.links["weight"][is_gate_bias] = np.linspace(*_GATE_BIASES, _CELLS)
        sizes = {node: size / sqrt(len(own)) for node, (own, size) in reads.items()}
        self._sizes = np.array([sizes.get(node, 0) for node in nodes], np.float32)
        learns = np.isin(nodes, [*reads])
        # A weight is its link's own, plus its scale times what has been learnt.
        self.scales = learns / np.where(np.isin(sources, cells), np.float32(CELL_RANGE), _ONE)
        self.scales[(sources >= self.first_feature) & (sources < self.inputs)] *= feature_scale
        self.is_prunable = learns & (sources != BIAS) & (nodes < self.outputs.stop)
        self.memory = slice(cells[0] - self.inputs, memory.stop - self.inputs)
        start = self.outputs.start - self.first_feature
        self._modes = tuple(Mode(tuple(start + n for n in m.outputs), m.task) for m in linear.modes)
        parts = [*zip(interface.actions, interface.output_slices)]
        # For each action in each task: its outputs' range, and whether it is discrete.
        self._heads = np.array(
            [
                (mode.outputs[0] + part.start, mode.outputs[0] + part.stop, isinstance(a, Discrete))
                for mode in linear.modes
                for a, part in parts
            ]
        )

    def first_weights(self, random: Generator) -> NDArray[Any]:
        return random.standard_normal(len(self.links), np.float32) * self._sizes

    def in_links(self, weights: Floats) -> Floats:
        """The links' weights, from those that have been learnt."""
        return np.asarray(self.links["weight"] + self.scales * weights)

    def brain(
        self, weights: Floats, centres: Floats, deviations: Floats, features: Features
    ) -> Brain:
        """The actor, for sensors that are not standardised. The features are its first neurons."""
        neurons, count = self.outputs.stop - self.first_feature, len(features.gains)
        links = self.links[self.links["target"] < neurons - count]
        sources = links["source"]
        sources[sources >= self.first_feature] -= self.first_feature - self.sensors
        centres, deviations = np.hstack([(centres, deviations), features.standardisation()])
        weights = self.in_links(weights)[: len(links)]
        weights = weights / np.append(deviations, np.ones(neurons))[sources]
        shifts = weights * np.append(centres, np.zeros(neurons))[sources]
        weights[sources == BIAS] -= np.bincount(links["target"], shifts)
        links["weight"] = np.clip(weights, -MAGNITUDE, MAGNITUDE)
        links["target"] += count
        links = np.append(features.links(self.sensors, neurons), links)
        links = links[np.argsort(links["target"], kind="stable")]
        return Brain(self.interface, neurons + count // 2, links, self._modes)

    def fill_in_actions(self, table: Any, seen: Experience, sums: Any, spread: float) -> None:
        """From the `sums[output, row]` of the network that played."""
        taken, inverses, _ = self._by_output(table)
        for first, end, is_discrete in self._heads.tolist():
            task, at = divmod(first, self.interface.output_count)
            own, in_mode = slice(first, end), slice(at, at + end - first)
            noise, acts = seen.noise.T[in_mode], seen.tasks == task if self._modes[1:] else True
            if is_discrete:
                barred = ~seen.allowed.T[in_mode] * _BARRED if seen.allowed.size else _ZERO
                logits = sums[own] + barred
                odds = exp(logits - logits.max(axis=0))
                is_taken = (logits + noise).argmax(axis=0) == np.arange(len(odds))[:, None]
                taken[own], inverses[own] = barred, is_taken * acts * odds.sum(axis=0) / odds
            else:
                standard = noise / spread
                taken[own], inverses[own] = sums[own] + noise, acts / exp(-standard * standard / 2)

    def fill_in_teachers(self, table: Any, actions: Any) -> None:
        """From a teacher's `actions[row, action]`."""
        *_, wanted = self._by_output(table)
        heads = zip(self._heads.tolist(), cycle(zip(self.interface.actions, actions.T)))
        for (first, end, _), (action, values) in heads:
            if isinstance(action, Discrete):
                wanted[first:end] = values == np.arange(end - first)[:, None]
            else:
                wanted[first] = _REACHABLE * (values - action.centre) / (action.half_range or 1)

    def fill_in_errors(
        self, network: Unrolled, spread: float, entropy: float, imitation: float
    ) -> None:
        """After a forward pass. The last two weigh uncertain actions, and those of a teacher."""
        places = self.sensors, self.outputs.start, len(self.outputs)
        arrays = network.values, network.sums, network.errors
        _kernel()(self._heads, places, *map(np.float32, (spread, entropy, imitation)), *arrays)

    def _by_output(self, table: Any) -> list[Any]:
        """Each kind of column that an output has, by [output, row]."""
        return np.split(table[:-1, self.sensors + _COLUMNS : self.first_feature].T, 3)


@cache
def _kernel() -> Kernel:
    return Kernel(_loss, "learning by gradient")


def _loss(
    heads: Any,
    places: Any,
    spread: Any,
    entropy: Any,
    imitation: Any,
    values: Any,
    sums: Any,
    errors: Any,
) -> None:
    (nodes, steps, windows), (sensors, first_output, outputs) = values.shape, places
    stride = steps * windows
    for at in range(windows, stride - windows, LANES):
        advantage = load(values, (sensors + ADVANTAGE) * stride + at, LANES)
        target = load(values, (sensors + TARGET) * stride + at, LANES)
        critic = (nodes - 1) * stride + at
        # The bias is 0 in the steps that only fill a window.
        store(
            errors, critic, _HALF * (load(sums, critic, LANES) - target) * load(values, at, LANES)
        )
        for head in range(len(heads)):
            first, count = heads[head, 0], heads[head, 1] - heads[head, 0]
            own = (first_output + first) * stride + at
            taken = (sensors + _COLUMNS + first) * stride + at
            inverse, wanted = taken + outputs * stride, taken + 2 * outputs * stride
            if heads[head, 2]:
                choices = own, taken, inverse, wanted, count * stride, stride
                _choice_errors(values, sums, errors, choices, advantage, entropy, imitation)
                continue
            total = load(sums, own, LANES)
            standard = (load(values, taken, LANES) - total) / spread
            ratio = load(values, inverse, LANES) * exp(-_HALF * standard * standard)
            gain, bonus = _clipped(advantage, ratio), where(ratio > _ZERO, entropy, _ZERO)
            excess = total - minimum(maximum(total, -_SATURATED), _SATURATED)
            miss = where(ratio > _ZERO, tanh(total) - load(values, wanted, LANES), _ZERO)
            store(
                errors, own, bonus * excess - gain * standard / spread + imitation * miss / spread
            )


def _choice_errors(
    values: Any, sums: Any, errors: Any, choices: Any, advantage: Any, entropy: Any, imitation: Any
) -> None:
    """A choice's error holds its odds until their total is known."""
    own, barred, inverse, wanted, end, stride = choices
    highest = load(sums, own, LANES) + load(values, barred, LANES)
    for at in range(stride, end, stride):
        highest = maximum(highest, load(sums, own + at, LANES) + load(values, barred + at, LANES))
    total = mean = ratio = load(ZEROS, 0, LANES)
    for at in range(0, end, stride):
        logit = load(sums, own + at, LANES)
        odds = exp(logit + load(values, barred + at, LANES) - highest)
        store(errors, own + at, odds)
        total, mean = total + odds, mean + odds * logit
        ratio += odds * load(values, inverse + at, LANES)
    ratio, mean = ratio / total, mean / total
    gain, bonus = _clipped(advantage, ratio), where(ratio > _ZERO, entropy, _ZERO)
    for at in range(0, end, stride):
        chance = load(errors, own + at, LANES) / total
        surprise = where(load(values, inverse + at, LANES) > _ZERO, _ONE, _ZERO) - chance
        certainty = chance * (load(sums, own + at, LANES) - mean)
        miss = where(ratio > _ZERO, chance - load(values, wanted + at, LANES), _ZERO)
        store(errors, own + at, bonus * certainty - gain * surprise + imitation * miss)


def _clipped(advantage: Any, ratio: Any) -> Any:
    """Nothing more is gained from a step whose action has already changed enough in likelihood."""
    change = where(advantage > _ZERO, ratio - _ONE, _ONE - ratio)
    return where(change < _CLIP, advantage * minimum(ratio, _ONE + _ONE + _ONE), _ZERO)

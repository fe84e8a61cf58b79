"""Training a gate from traces of play, by backpropagation through time.

The labels are the tasks' names, so one trial teaches far more than its score could.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import Trace
from modewright.contract.objectives import Floats
from modewright.jit.approximations import tanh
from modewright.jit.kernel import Kernel
from modewright.search.auto.gate import SURE, Gate
from modewright.search.state import FloatArray, State

_UPDATES, _LIVES, _WINDOW = 48, 48, 8
_MOMENTUM, _SQUARES_KEPT = 0.9, 0.99
# The steps of a life that set the sensors' units, and the most of those in a sensor's range.
_OPENING, _MOST_DEVIATIONS_IN_RANGE = 4, 30
_ONE = np.float32(1)


class Adam(State):
    """A gate's weights, and Adam's running means of their gradients and squared gradients."""

    weights: FloatArray
    slope: FloatArray
    squares: FloatArray

    @classmethod
    def around(cls, weights: Floats) -> "Adam":
        return cls(weights=weights, slope=weights * 0, squares=weights * 0)

    def after(self, gradient: Floats, rate: float) -> "Adam":
        slope = _MOMENTUM * self.slope + (1 - _MOMENTUM) * gradient
        squares = _SQUARES_KEPT * self.squares + (1 - _SQUARES_KEPT) * gradient * gradient
        weights = self.weights - rate * slope / (np.sqrt(squares) + 1e-6)
        return Adam(weights=weights, slope=slope, squares=squares)


class Life(NamedTuple):
    """What one NPC sensed from one clearing of its memory to the next."""

    sensors: NDArray[np.float32]
    tasks: NDArray[np.int64]


def lives_in(traces: Sequence[Trace]) -> list[Life]:
    lives = []
    for trace in traces:
        for npc in range(trace.alive.shape[1] if len(trace.tasks) else 0):
            alive, forgetting = trace.alive[:, npc], trace.forgetting[:, npc]
            edges = [*np.flatnonzero(forgetting | ~alive).tolist(), len(alive)]
            lives += [
                Life(trace.sensors[start:end, :, npc], trace.tasks[start:end])
                for start, end in pairwise(edges)
                if alive[start]
            ]
    return lives


def trained(
    gate: Gate, adam: Adam, lives: Sequence[Life], rate: float, lasso: float, random: Generator
) -> Adam:
    """Play a few lives abreast, a window of time for each update, and new ones when those end.

    `lasso` is the penalty on the length of each sensor's weights, in standard units.
    """
    sensors, sources = len(gate.interface.sensors), gate.links["source"]
    lengths = np.array([len(life.tasks) for life in lives])
    starts, tasks = lengths.cumsum() - lengths, np.concatenate([life.tasks for life in lives])
    # As many from each task, or the task with shorter lives would seem the likelier.
    chances = 1 / np.bincount(tasks[starts])[tasks[starts]]
    # By step, with the lives end to end. The last row stands for any step past a life's end.
    labels = np.where(tasks[:, None] == np.arange(len(gate.verdicts)), _ONE, -_ONE)
    labels = np.pad(labels, [(0, 1), (0, 0)])
    readings, centres, deviations = _standardised(gate, lives)
    centres, deviations = centres[sources], deviations[sources]
    adam = adam.replace(weights=_shifted(gate, adam.weights, centres) * deviations)
    pull, updates = lasso * ((sources > 0) & (sources < sensors)), 0
    while updates < _UPDATES:
        chosen = random.choice(len(lives), _LIVES, p=chances / chances.sum())
        values = np.zeros((_WINDOW + 1, sensors + gate.verdicts.stop, _LIVES), np.float32)
        learning = np.ones(_LIVES, np.float32)
        for start in range(0, lengths[chosen].max(), _WINDOW):
            steps = np.arange(start, start + _WINDOW)[:, None]
            rows = np.where(steps < lengths[chosen], starts[chosen] + steps, -1)
            values[0], values[1:, :sensors] = values[-1], readings[rows].swapaxes(1, 2)
            wanted = np.ascontiguousarray(labels[rows].swapaxes(1, 2))
            gradient = gradient_of(gate, adam.weights, values, wanted, learning)
            norms = np.sqrt(np.bincount(sources, adam.weights * adam.weights))[sources]
            adam = adam.after(gradient + pull * adam.weights / (norms + 1e-9), rate)
            updates += 1
            # Too few lives are still undecided to be worth another window.
            if learning.mean() < 0.25 or updates >= 4 * _UPDATES:
                break
    return adam.replace(weights=_shifted(gate, adam.weights / deviations, -centres))


def _standardised(gate: Gate, lives: Sequence[Life]) -> tuple[Any, Floats, Floats]:
    """The readings in standard units and a row of zeros, and each node's centre and deviation.

    Those are of the lives' openings, where a cue may be a hundredth of its sensor's range.
    """
    offsets, scales = gate.interface.scalings.T
    readings = (np.concatenate([life.sensors for life in lives]) - offsets) * scales
    openings = np.concatenate([life.sensors[:_OPENING] for life in lives], dtype=np.float64)
    openings, sensors = (openings - offsets) * scales, len(scales)
    seen = np.maximum(openings.std(axis=0), np.ptp(readings, axis=0) / _MOST_DEVIATIONS_IN_RANGE)
    centres, deviations = np.zeros(sensors), np.where(seen > 1e-6, seen, 1)
    centres[1:] = openings.mean(axis=0)[1:]
    readings = np.pad(((readings - centres) / deviations).astype(np.float32), [(0, 1), (0, 0)])
    neurons = np.ones(gate.verdicts.stop)
    return readings, np.append(centres, 0 * neurons), np.append(deviations, neurons)


def _shifted(gate: Gate, weights: Floats, centres: Floats) -> Floats:
    """With what the sensors' centres add to a neuron moved into its bias, its first link."""
    shifted, biases = weights.copy(), np.flatnonzero(gate.links["source"] == 0)
    shifted[biases] += np.add.reduceat(weights * centres, biases)
    return shifted


def gradient_of(gate: Gate, weights: Floats, values: Any, labels: Any, learning: Any) -> Floats:
    """The logistic loss's gradient over one window, which fills in `values[step, node, life]`.

    Row 0 of `values` is the step before, and the other rows come with their sensors. A label is 1
    for the task, -1 for the others, and 0 past a life's end. A life that locks stops `learning`.
    """
    first_links = np.searchsorted(gate.links["target"], np.arange(gate.verdicts.stop + 1))
    by_life = np.zeros((len(weights), values.shape[2]), np.float32)
    sure = np.float32(tanh(np.float32(SURE)) if gate.locks else np.inf)
    sources = np.ascontiguousarray(gate.links["source"])
    network = (sources, first_links, weights.astype(np.float32))
    _kernel()(*network, values, labels, learning, sure, np.zeros_like(values), by_life)
    return np.asarray(by_life.sum(axis=1, dtype=np.float64) / values.shape[2])


@cache
def _kernel() -> Kernel:
    return Kernel(_backpropagate, "the gate's training")


def _backpropagate(
    sources: Any,
    first_links: Any,
    weights: Any,
    values: Any,
    labels: Any,
    learning: Any,
    sure: float,
    errors: Any,
    gradients: Any,
) -> None:
    steps, tasks, lives = labels.shape
    nodes = values.shape[1]
    first_neuron, first_verdict = nodes - (len(first_links) - 1), nodes - tasks
    for step in range(1, steps + 1):
        for node in range(first_neuron, nodes):
            total = values[step, node]
            for life in range(lives):
                total[life] = 0
            neuron = node - first_neuron
            for link in range(first_links[neuron], first_links[neuron + 1]):
                source = values[step - (sources[link] >= node), sources[link]]
                weight = weights[link]
                for life in range(lives):
                    total[life] += weight * source[life]
            for life in range(lives):
                total[life] = tanh(total[life])
        for life in range(lives):
            counts = learning[life]
            for task in range(tasks):
                value = values[step, first_verdict + task, life]
                label = labels[step - 1, task, life]
                errors[step, first_verdict + task, life] = (value - label) * abs(label) * counts
                if value > sure or label == 0:
                    learning[life] = 0
    for step in range(steps, 0, -1):
        for node in range(nodes - 1, first_neuron - 1, -1):
            value, error = values[step, node], errors[step, node]
            if node < first_verdict:
                for life in range(lives):
                    error[life] *= _ONE - value[life] * value[life]
            neuron = node - first_neuron
            for link in range(first_links[neuron], first_links[neuron + 1]):
                when = step - (sources[link] >= node)
                weight, gradient = weights[link], gradients[link]
                source, earlier = values[when, sources[link]], errors[when, sources[link]]
                for life in range(lives):
                    gradient[life] += error[life] * source[life]
                if sources[link] >= first_neuron:
                    for life in range(lives):
                        earlier[life] += error[life] * weight

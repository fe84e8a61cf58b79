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


def trained(gate: Gate, adam: Adam, lives: Sequence[Life], rate: float, random: Generator) -> Adam:
    """Play a few lives abreast, a window of time for each update, and new ones when those end."""
    # As many from each task, or the task with shorter lives would seem the likelier.
    firsts = np.array([life.tasks[0] for life in lives])
    chances = 1 / np.bincount(firsts)[firsts]
    learning = np.zeros(_LIVES, np.float32)
    updates = 0
    while updates < _UPDATES:
        chosen = [
            lives[row] for row in random.choice(len(lives), _LIVES, p=chances / chances.sum())
        ]
        values = np.zeros(
            (_WINDOW + 1, len(gate.interface.sensors) + gate.verdicts.stop, _LIVES), np.float32
        )
        learning[:] = 1
        for start in range(0, max(len(life.tasks) for life in chosen), _WINDOW):
            labels = _load_window(gate, chosen, start, values)
            adam = adam.after(gradient_of(gate, adam.weights, values, labels, learning), rate)
            updates += 1
            # Too few lives are still undecided to be worth another window.
            if learning.mean() < 0.25 or updates >= 4 * _UPDATES:
                break
    return adam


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


def _load_window(gate: Gate, lives: Sequence[Life], start: int, values: Any) -> Any:
    sensors, tasks = gate.interface.sensors, np.arange(len(gate.verdicts))
    raw = np.zeros((len(lives), _WINDOW, len(sensors)), np.float32)
    current = np.full((len(lives), _WINDOW, 1), -1)
    for index, life in enumerate(lives):
        part = life.tasks[start : start + _WINDOW]
        raw[index, : len(part)] = life.sensors[start : start + _WINDOW]
        current[index, : len(part), 0] = part
    offset, scale = gate.interface.scalings.T
    values[0] = values[-1]
    values[1:, : len(sensors)] = ((raw - offset) * scale).transpose(1, 2, 0)
    labels = np.where(current == tasks, 1, -1) * (current >= 0)
    return np.ascontiguousarray(labels.transpose(1, 2, 0), np.float32)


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

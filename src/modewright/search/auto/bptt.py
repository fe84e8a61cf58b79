"""Training a gate from traces of play, by backpropagation through time.

The labels are the tasks' names, so one trial teaches far more than its score could.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import Trace
from modewright.contract.objectives import Floats
from modewright.jit.approximations import tanh
from modewright.search.auto.backprop import Adam, Unrolled
from modewright.search.auto.encoding import shifted
from modewright.search.auto.gate import SURE, Gate

_UPDATES, _LIVES, _WINDOW = 48, 48, 8
# The steps of a life that set the sensors' units, and the most of those in a sensor's range.
_OPENING, _MOST_DEVIATIONS_IN_RANGE = 4, 30
_ONE = np.float32(1)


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
    adam = adam.replace(weights=shifted(gate.links, adam.weights.copy(), centres) * deviations)
    pull, updates = lasso * ((sources > 0) & (sources < sensors)), 0
    network = Unrolled(gate.links, sensors, _WINDOW, _LIVES)
    verdicts = slice(sensors + gate.verdicts.start, None), slice(1, -1)
    while updates < _UPDATES:
        chosen = random.choice(len(lives), _LIVES, p=chances / chances.sum())
        network.memory[:], learning = 0, np.ones(_LIVES, np.bool_)
        for start in range(0, lengths[chosen].max(), _WINDOW):
            steps = np.arange(start, start + _WINDOW)[:, None]
            rows = np.where(steps < lengths[chosen], starts[chosen] + steps, -1)
            network.forward(adam.weights, readings, rows)
            found = network.values[verdicts]
            network.errors[verdicts], learning = _errors(gate, found, labels.T[:, rows], learning)
            gradient = network.gradient() / _LIVES
            network.memory[:] = network.values[sensors:, -2]
            norms = np.sqrt(np.bincount(sources, adam.weights * adam.weights))[sources]
            adam = adam.after(gradient + pull * adam.weights / (norms + 1e-9), rate)
            updates += 1
            # Too few lives are still undecided to be worth another window.
            if learning.mean() < 0.25 or updates >= 4 * _UPDATES:
                break
    return adam.replace(weights=shifted(gate.links, adam.weights / deviations, -centres))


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


def _errors(gate: Gate, verdicts: Any, labels: Any, learning: Any) -> tuple[Any, Any]:
    """The logistic loss's derivatives by [task, step, life], and the lives that learn on.

    A label is 1 for the task, -1 for the others, and 0 past a life's end. A life that locks stops.
    """
    sure = tanh(np.float32(SURE)) if gate.locks else np.inf
    goes_on = ~((verdicts > sure) | (labels == 0)).any(axis=0)
    counts = np.logical_and.accumulate([learning, *goes_on])
    return (verdicts - labels) * abs(labels) * counts[:-1], counts[-1]

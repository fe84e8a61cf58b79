"""Steps per CPU second for many weight vectors of one dense topology.

python benchmarks/dense.py [GAME]...
"""

import sys
import time
from pathlib import Path

import numpy as np

from modewright import load_game
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch, Variants
from modewright.brain import Brain, Mode
from modewright.brain.network import LINK

GAMES = [Path(__file__).parents[1] / "examples" / "cart_pole.py", "ramming"]
# Hidden neurons and modes.
SIZES = [(0, 2), (8, 3), (16, 8)]
VECTORS, TRIALS = 128, 2


def dense_brain(interface, hidden, mode_count):
    sensors, size = len(interface.sensors), interface.output_count + 1
    neurons = hidden + mode_count * size
    links = [
        (source, neuron, 0)
        for neuron in range(neurons)
        for source in range(sensors if neuron < hidden else sensors + hidden)
    ]
    modes = tuple(
        Mode(tuple(range(first + 1, first + size)), preference=first)
        for first in range(hidden, neurons, size)
    )
    return Brain(interface, neurons, np.array(links, LINK), modes)


def rate(backend, batch):
    began = time.process_time()
    [outcome] = backend.play([batch])
    return outcome.steps.sum() / (time.process_time() - began)


if __name__ == "__main__":
    for game in map(load_game, sys.argv[1:] or GAMES):
        with open_backend(game, workers=1) as backend:
            for hidden, modes in SIZES:
                brain = dense_brain(game.interface, hidden, modes)
                weights = np.random.default_rng(0).normal(0, 0.4, (VECTORS, len(brain.links)))
                batch = Batch(Variants(brain, weights), 0, np.tile(range(TRIALS), (VECTORS, 1)))
                best = max(rate(backend, batch) for _ in range(4))
                print(
                    f"{game.name}: {hidden} hidden, {modes} modes, {len(brain.links)} links: "
                    f"{best / 1e6:.1f} million steps per CPU second"
                )

"""How fast games play in their engines: `python benchmarks/engines.py [ENGINE...]`.

Each starter game is played three ways. Alone, it gets one brain and long requests, and so hardly
waits. Evolving, it gets a generation of weight vectors at a time, on one worker and on two.
The cheap games also get larger generations, which take as long as a costlier game's would.

The ways take turns, and each figure is a median. CPU time counts Python and the engines together.
Wall time means something only on an idle machine.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import psutil

import modewright
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch, Variants
from modewright.brain import Brain, Mode
from modewright.brain.network import LINK

GENERATION, LARGE, HIDDEN, ROUNDS = 64, 1024, 4, 5
# Generations that take a fraction of a second.
GENERATIONS = {"c": 96, "js": 32, "csharp": 32, "godot": 1}


def layered_brain(game):
    sensors, outputs = len(game.interface.sensors), game.interface.output_count
    pairs = [(source, target) for target in range(HIDDEN) for source in range(sensors)]
    pairs += [(s, HIDDEN + t) for t in range(outputs) for s in range(sensors + HIDDEN)]
    weights = np.random.default_rng(0).normal(size=len(pairs))
    links = np.array([(*pair, weight) for pair, weight in zip(pairs, weights)], LINK)
    modes = (Mode(tuple(range(HIDDEN, HIDDEN + outputs))),)
    return Brain(game.interface, HIDDEN + outputs, links, modes)


def alone(game, trials):
    return [Batch([(layered_brain(game),)], 0, np.arange(trials)[None])]


def evolving(game, generations, size):
    brain, noise = layered_brain(game), np.random.default_rng(1)
    shape, seeds = (generations, size, len(brain.links)), np.arange(size)[:, None]
    vectors = brain.links["weight"] + noise.normal(0, 0.1, shape)
    return [Batch(Variants(brain, each), 0, seeds) for each in vectors]


def play(backend, batches):
    for batch in batches:
        backend.play([batch])


def clocks():
    engines = psutil.Process().children(recursive=True)
    cpu = time.process_time() + sum(sum(each.cpu_times()[:2]) for each in engines)
    return np.array([cpu, time.perf_counter()])


def seconds(ways):
    """For each named function, its CPU time and its wall time. A first round warms them up."""
    times = {name: [] for name in ways}
    for _ in range(1 + ROUNDS):
        for name, way in ways.items():
            began = clocks()
            way()
            times[name].append(clocks() - began)
    return {name: np.median(each[1:], axis=0) for name, each in times.items()}


def show(label, rate, ratio=None, unit="trials"):
    ratios = "" if ratio is None else "  ({:.2f}x, {:.2f}x)".format(*ratio)
    print(f"  {label:24}{rate[0]:10,.0f} {unit} a CPU second, {rate[1]:10,.0f} a second{ratios}")


def main():
    for engine in sys.argv[1:] or GENERATIONS:
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            folder, count = modewright.new(Path(scratch, engine), engine), GENERATIONS[engine]
            game, trials = modewright.load_game(f"engine:{folder}"), count * GENERATION
            one, two = (stack.enter_context(open_backend(game, workers)) for workers in (1, 2))
            sizes = [size for size in (GENERATION, LARGE) if size <= trials]
            ways = {"alone": partial(play, one, alone(game, trials))}
            for size, (workers, backend) in product(sizes, enumerate((one, two), 1)):
                ways[size, workers] = partial(play, backend, evolving(game, trials // size, size))
            times = seconds(ways)
        show(f"{engine}, alone", trials / times["alone"])
        for size in sizes:
            single, double = times[size, 1], times[size, 2]
            show(f"{size} a generation", trials / single, times["alone"] / single)
            show("  on two workers", trials / double, single / double)


if __name__ == "__main__":
    main()

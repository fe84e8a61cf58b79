"""A brain's step as docs/reference.md words it, and random brains to try it on."""

import numpy as np

from modewright.brain import Continuous, Discrete, Interface, Sensor
from modewright.jit.approximations import tanh
from modewright.search import mutation
from modewright.search.construction import sparse_brain

INTERFACE = Interface(
    (Sensor("bias"), Sensor("a"), Sensor("b", offset=1, scale=0.5), Sensor("c")),
    (Continuous("push", low=0, high=4), Discrete("pick", ("x", "y"))),
    ("one", "two"),
)
GROWTH = (mutation.perturb_weight, mutation.add_link, mutation.add_link, mutation.splice_neuron)
NEW_MODES = (mutation.add_mode_from_previous, mutation.add_random_mode, mutation.add_duplicate_mode)


def mutants(seed, count=40):
    """A chain of mutations, from a first brain of a kind that depends on the seed."""
    random = np.random.default_rng(seed)
    tasks, prefers = [((None,), False), ((0, 1), False), ((None,), True)][min(seed % 4, 2)]
    brain = sparse_brain(INTERFACE, random, tasks, prefers)
    choices = [*GROWTH, *GROWTH, *NEW_MODES, delete_any_mode] if prefers else GROWTH
    for _ in range(count):
        brain = choices[random.integers(len(choices))](brain, random)
        yield brain


def delete_any_mode(brain, random):
    return mutation.delete_least_used_mode(brain, random.integers(3, size=len(brain.modes)))


def actions_of(brain, readings, tasks):
    """The actions in each step, for a brain on `INTERFACE`."""
    first = brain.sensor_count
    values, sums = np.zeros((2, first + brain.neuron_count), np.float32)
    for reading, task in zip(readings, tasks):
        for row, sensor in enumerate(brain.interface.sensors):
            values[row] = (reading[sensor.name] - sensor.offset) * sensor.scale
        for neuron in range(brain.neuron_count):
            sums[neuron] = 0
            for source, _, weight in brain.links[brain.links["target"] == neuron]:
                sums[neuron] += values[source] * weight
            values[first + neuron] = tanh(sums[neuron])
        mode = brain.modes[task if brain.is_told_task else 0]
        if brain.has_preferences:
            mode = max(brain.modes, key=lambda each: sums[each.preference])
        push, *picks = sums[list(mode.outputs)]
        yield {"push": float(2 + 2 * tanh(push)), "pick": int(np.argmax(picks))}

"""A brain's step as docs/reference.md words it, and random brains to try it on."""

import numpy as np

from modewright.brain import Brain, Continuous, Discrete, Interface, Mode, Sensor
from modewright.brain.network import LINK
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


def layered(seed):
    """A dense brain: memory neurons, hidden ones, and modes that may have tasks and preferences."""
    random = np.random.default_rng(seed)
    memory, hidden = random.integers(6, size=2)
    tasks = [[None], [None] * 3, [0, 1], [1, 0, 1, 1]][seed % 4]
    inner = 4 + memory + hidden
    sources = [range(4 + memory)] * memory
    sources += [[*range(4), *[node] * (node % 2)] for node in range(4 + memory, inner)]
    modes = []
    for task in tasks:
        first, has_rivals = len(sources), tasks.count(task) > 1
        modes.append(Mode((first, first + 1, first + 2), task, first + 3 if has_rivals else None))
        sources += [range(inner)] * len(modes[-1].neurons)
    links = [(s, target, random.normal()) for target, each in enumerate(sources) for s in each]
    return Brain(INTERFACE, len(sources), np.array(links, LINK), tuple(modes))


def actions_of(brain, readings, tasks):
    """The actions in each step, for a brain on `INTERFACE`."""
    first = brain.sensor_count
    values, sums = np.zeros((2, first + brain.neuron_count), np.float32)
    for reading, task in zip(readings, tasks):
        for row, sensor in enumerate(brain.interface.sensors):
            value = (reading[sensor.name] - sensor.offset) * sensor.scale
            values[row] = value if abs(value) <= 1e20 else 0
        for neuron in range(brain.neuron_count):
            sums[neuron] = 0
            for source, _, weight in brain.links[brain.links["target"] == neuron]:
                sums[neuron] += values[source] * weight
            values[first + neuron] = tanh(sums[neuron])
        rivals = [mode for mode in brain.modes if mode.task in (task, None)]
        mode = max(rivals, key=lambda each: sums[each.preference or 0])
        push, *picks = sums[list(mode.outputs)]
        yield {"push": float(2 + 2 * tanh(push)), "pick": int(np.argmax(picks))}

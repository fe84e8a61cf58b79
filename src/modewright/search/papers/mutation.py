"""The mutations of both papers, and MM(D). Each returns a new brain and leaves the old one be."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from modewright.brain import Brain, Mode
from modewright.brain.network import LINK, Links
from modewright.core import limits


def perturb_weight(brain: Brain, random: Generator) -> Brain:
    """Add a standard normal value to one link's weight."""
    if not len(brain.links):
        return brain
    links = brain.links.copy()
    links["weight"][random.integers(len(links))] += np.float32(random.standard_normal())
    return Brain(brain.interface, brain.neuron_count, links, brain.modes)


def add_link(brain: Brain, random: Generator) -> Brain:
    """Link a random neuron to a sensor or neuron that it does not read yet; recurrent links too."""
    target = int(random.integers(brain.neuron_count))
    free = np.ones(brain.sensor_count + brain.neuron_count, np.bool_)
    free[brain.links["source"][brain.links["target"] == target]] = False
    sources = free.nonzero()[0]
    if not len(sources):
        return brain
    return _grown(brain, [(sources[random.integers(len(sources))], target, _new_weight(random))])


def splice_neuron(brain: Brain, random: Generator) -> Brain:
    """Replace a link by a neuron, with weight 1 in and the old weight out.

    It goes right after its source in the order, but before the output neurons.
    """
    if not len(brain.links):
        return brain
    index = int(random.integers(len(brain.links)))
    source, target, weight = brain.links[index].tolist()
    new, sensors = brain.neuron_count, brain.sensor_count
    grown = _grown(brain, [(source, new, 1.0), (sensors + new, target, weight)], 1, without=index)
    if grown is brain:
        return brain
    place = min(max(source - sensors + 1, 0), _first_output(brain))
    return grown.keeping([*range(place), new, *range(place, new)])


def add_mode_from_previous(brain: Brain, random: Generator) -> Brain:
    """MM(P): each new neuron reads its twin in the newest mode, with weight 1."""
    twins = brain.modes[-1].neurons
    return _with_mode(brain, [[(brain.sensor_count + twin, 1.0)] for twin in twins])


def add_random_mode(brain: Brain, random: Generator) -> Brain:
    """MM(R): each new neuron gets one random link, from a sensor or a hidden neuron."""
    return _with_mode(brain, [[_random_input(brain, random)] for _ in brain.modes[0].neurons])


def add_duplicate_mode(brain: Brain, random: Generator) -> Brain:
    """MM(D): a copy of a random mode's action neurons, with a new random preference."""
    mode = brain.modes[random.integers(len(brain.modes))]
    # Links among the mode's own action neurons join their copies, so that the copy acts the same.
    copy_of = {
        brain.sensor_count + neuron: brain.sensor_count + brain.neuron_count + index
        for index, neuron in enumerate(mode.outputs)
    }
    inputs = [
        [
            (copy_of.get(source, source), weight)
            for source, _, weight in brain.links[brain.links["target"] == neuron].tolist()
        ]
        for neuron in mode.outputs
    ]
    return _with_mode(brain, [*inputs, [_random_input(brain, random)]])


def delete_least_used_mode(brain: Brain, usage: Sequence[int]) -> Brain:
    """Remove the mode that acted least, the oldest on a tie, with its neurons and their links."""
    if len(brain.modes) == 1:
        return brain
    modes = list(brain.modes)
    removed = set(modes.pop(int(np.argmin(usage))).neurons)
    removed -= {neuron for mode in modes for neuron in mode.neurons}
    return brain.keeping([n for n in range(brain.neuron_count) if n not in removed], modes)


def _with_mode(brain: Brain, inputs: list[list[tuple[int, float]]]) -> Brain:
    """`inputs` holds the links into each action neuron, and last the preference neuron."""
    *outputs, preference = new = range(brain.neuron_count, brain.neuron_count + len(inputs))
    links = [(source, n, weight) for n, each in zip(new, inputs) for source, weight in each]
    return _grown(brain, links, len(new), [Mode(tuple(outputs), None, preference)])


def _grown(
    brain: Brain,
    links: Sequence[tuple[int, int, float]],
    neurons: int = 0,
    modes: Sequence[Mode] = (),
    without: int | None = None,
) -> Brain:
    """The brain with these additions, or the same brain if that would pass a limit of the file."""
    if (
        len(brain.links) + len(links) > limits.LINKS
        or brain.neuron_count + neurons > limits.NEURONS
        or len(brain.modes) + len(modes) > limits.MODES
    ):
        return brain
    kept: Links = brain.links if without is None else np.delete(brain.links, without)
    # Filled by hand: concatenating records is several times slower.
    joined = np.empty(len(kept) + len(links), LINK)
    joined[: len(kept)], joined[len(kept) :] = kept, links
    return Brain(brain.interface, brain.neuron_count + neurons, joined, (*brain.modes, *modes))


def _first_output(brain: Brain) -> int:
    return min(neuron for mode in brain.modes for neuron in mode.neurons)


def _random_input(brain: Brain, random: Generator) -> tuple[int, float]:
    return int(random.integers(brain.sensor_count + _first_output(brain))), _new_weight(random)


def _new_weight(random: Generator) -> float:
    return random.uniform(-1, 1)

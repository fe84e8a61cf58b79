"""First brains, and brains put together from others."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from modewright.brain import Brain, Interface, Mode
from modewright.brain.network import LINK, Links


def sparse_brain(
    interface: Interface,
    random: np.random.Generator,
    tasks: Sequence[int | None] = (None,),
    preference: bool = False,
) -> Brain:
    """A mode for each of `tasks`, with one link from a random sensor into each of its neurons."""
    outputs = interface.output_count
    size = outputs + preference
    modes = tuple(
        Mode(tuple(range(start, start + outputs)), task, start + outputs if preference else None)
        for start, task in zip(range(0, size * len(tasks), size), tasks)
    )
    links = np.empty(size * len(tasks), LINK)
    links["source"] = random.integers(len(interface.sensors), size=len(links))
    links["target"] = np.arange(len(links))
    links["weight"] = random.uniform(-1, 1, len(links))
    return Brain(interface, len(links), links, modes)


def side_by_side(specialists: Sequence[Brain]) -> Brain:
    """One brain that is told its task, from a brain for each task.

    A specialist's modes all become modes of its task, and keep their preferences.
    """
    links, starts = laid_end_to_end(specialists)
    modes = tuple(
        mode.renumbered(range(start, start + brain.neuron_count))._replace(task=task)
        for task, (brain, start) in enumerate(zip(specialists, starts))
        for mode in brain.modes
        if mode.task in (None, task)
    )
    return Brain(specialists[0].interface, starts[-1], links, modes)


def laid_end_to_end(brains: Sequence[Brain]) -> tuple[Links, list[int]]:
    """The links of all, with each brain's neurons after the last one's; and where each starts."""
    starts = list(accumulate((brain.neuron_count for brain in brains), initial=0))
    # Filled by hand: concatenating records is several times slower.
    links, at = np.empty(sum(len(brain.links) for brain in brains), LINK), 0
    for brain, start in zip(brains, starts):
        own = links[at : (at := at + len(brain.links))]
        own[:] = brain.links
        if start:
            own["source"] += np.where(own["source"] >= brain.sensor_count, start, 0)
            own["target"] += start
    return links, starts

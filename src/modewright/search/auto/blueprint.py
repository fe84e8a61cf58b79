"""A fixed wiring, which turns a vector of weights into a brain."""

from collections.abc import Sequence

import numpy as np

from modewright.brain import Brain, Interface, Mode
from modewright.brain.network import LINK
from modewright.contract.objectives import Floats
from modewright.core import limits


class Blueprint:
    """Every neuron reads every sensor, the hidden neurons, and the outputs of its own mode.

    Links from the neuron itself and from later ones are the brain's memory.
    """

    def __init__(self, interface: Interface, hidden: int, tasks: Sequence[int | None]) -> None:
        self._interface, self.hidden = interface, hidden
        sensors, outputs = len(interface.sensors), interface.output_count
        self._neurons = hidden + outputs * len(tasks)
        limits.require_within(
            "links for auto", self._neurons * (sensors + hidden + outputs), limits.LINKS // 2
        )
        groups = [range(start, start + outputs) for start in range(hidden, self._neurons, outputs)]
        self._modes = tuple(Mode(tuple(group), task) for group, task in zip(groups, tasks))
        shared = range(sensors + hidden)
        links = [(source, target, 0) for target in range(hidden) for source in shared]
        for group in groups:
            sources = [*shared, *(sensors + neuron for neuron in group)]
            links += [(source, target, 0) for target in group for source in sources]
        self._links = np.array(links, LINK)

    def __len__(self) -> int:
        return len(self._links)

    def brain(self, weights: Floats) -> Brain:
        links = self._links.copy()
        links["weight"] = weights
        return Brain(self._interface, self._neurons, links, self._modes)

    def weights_of(self, brain: Brain) -> Floats | None:
        """The vector that gives `brain`, if it has this wiring."""
        ends = ["source", "target"]
        if brain.modes != self._modes or not np.array_equal(brain.links[ends], self._links[ends]):
            return None
        return brain.links["weight"].astype(np.float64)

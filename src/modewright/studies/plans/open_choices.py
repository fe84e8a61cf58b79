"""`control` or `mm-r`, with other choices than ours where the 2012 paper leaves one open."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.search import Generation, mutation, setting
from modewright.search.papers.methods import Control, Mutation, PapersSettings

Choice = Literal["links", "counts", "ties", "weights", "first", "order"]
BIAS, SMALL_STEP = 0, 0.3


class ChoiceSettings(PapersSettings):
    like: Literal["control", "mm-r"] = setting("mm-r", "the method whose choices are changed")
    changed: list[Choice] = setting([], "the choices that are made the other way")


class OpenChoices(Control):
    Settings = ChoiceSettings

    def __init__(self, game: GameSpec, settings: ChoiceSettings) -> None:
        super().__init__(game, settings)
        self.changed = set(settings.changed)
        if settings.like == "mm-r":
            self.add_mode, self.deletes_modes = self._add_mode, True

    def ask(self, generation: Generation) -> list[Batch]:
        # Each set of changes draws its own numbers, so that runs of one seed are independent.
        jumps = sum(2**bit for bit, name in enumerate(get_args(Choice)) if name in self.changed)
        random = Generator(generation.random.bit_generator.jumped(jumps))  # type: ignore[attr-defined]
        return super().ask(generation._replace(random=random))

    def tell(self, outcomes: Sequence[Outcome]) -> Floats:
        if "counts" in self.changed:
            # "The previous evaluation" is that of the last task alone.
            outcomes = [*(replace(o, usage=0 * o.usage) for o in outcomes[:-1]), outcomes[-1]]
        means, usage = super().tell(outcomes), self.state.usage
        if "ties" in self.changed and usage is not None:
            # The oldest mode now stands last, and must still be the one to go on a tie.
            self.state = self.state.replace(usage=usage - np.linspace(0, 0.5, usage.shape[1]))
        return means

    def first_brain(self, random: Generator) -> Brain:
        brain = super().first_brain(random)
        if "first" not in self.changed:
            return brain
        more = brain.links[brain.links["source"] != BIAS]
        more["source"], more["weight"] = BIAS, random.uniform(-1, 1, len(more))
        return replace(brain, links=np.concatenate([brain.links, more]))

    def mutations(self) -> list[tuple[Mutation, float]]:
        swaps: dict[Mutation, Mutation] = {}
        if "weights" in self.changed:
            swaps[mutation.perturb_weight] = perturb_every_weight
        if "order" in self.changed:
            swaps[mutation.splice_neuron] = splice_last
        return [(swaps.get(mutate, mutate), rate) for mutate, rate in super().mutations()]

    def _add_mode(self, brain: Brain, random: Generator) -> Brain:
        child = mutation.add_random_mode(brain, random)
        links, modes = child.links.copy(), child.modes
        if "links" in self.changed:
            # A low, constant preference, so that the new mode seldom acts at once.
            links[-1] = BIAS, modes[-1].preference, -1
        if "ties" in self.changed:
            modes = (modes[-1], *modes[:-1])  # The first mode wins a tie.
        return brain if child is brain else replace(child, links=links, modes=modes)


def perturb_every_weight(brain: Brain, random: Generator) -> Brain:
    links = brain.links.copy()
    links["weight"] += random.normal(0, SMALL_STEP, len(links))
    return replace(brain, links=links)


def splice_last(brain: Brain, random: Generator) -> Brain:
    """Hidden neurons are updated oldest first, so a link into an older one is a step late."""
    child = mutation.splice_neuron(brain, random)
    if child is brain:
        return brain
    new, order = int(child.links["target"][-2]), list(range(child.neuron_count))
    order.insert(min(mode.outputs[0] for mode in brain.modes), order.pop(new))
    return child.keeping(order)


METHOD = OpenChoices

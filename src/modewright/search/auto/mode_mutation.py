"""Mode Mutation by the thousand: many brains that each have one more mode, and a race among them.

A strategy's small steps seldom turn a mode that is well trained into another. Here the new mode is
a copy with one or two large changes, or has a few random links. It takes over beyond some value of
one sensor.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import sqrt
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import MAXIMUM, MINIMUM, Variants
from modewright.brain import Brain, Team
from modewright.contract.objectives import Floats
from modewright.core.limits import MAGNITUDE
from modewright.search.auto.encoding import standardisation
from modewright.search.auto.symmetry import planes
from modewright.search.auto.topology import BIAS, Network
from modewright.search.choices import team_of
from modewright.search.state import FloatArray, State, StoredBrain

# A mode is idle if it acts less than this share as often as the most used.
_LEAST_USE = 0.02
# The new preference's rise for each deviation of its sensor. With the first it displaces little but
# its parent, and with the second, all modes.
_SLOPES = (3.0, 25.0)
_FURTHEST_THRESHOLD = 1.5
_SWAP, _NEGATE, _LINK, _ONLY_LINK, _NOTHING = range(5)
_CHANCES_OF_EACH_CHANGE = ((0.4, 0.1, 0.3, 0.2, 0.0), (0.1, 0.0, 0.2, 0.0, 0.7))
_SWAPS = 32
# The share of new modes with random links, their links into each neuron, and those links' sizes.
_RANDOM_SHARE, _RANDOM_LINKS, _RANDOM_SIZES = 0.3, 2.5, (1.3, 5.0)
_ABOVE_ALL = 30.0
# Each round keeps a quarter. The last only tests the winner against its parent.
_TRIALS_BY_ROUND = (1, 2, 6, 16, 48)
_STANDARD_ERRORS = 1.5


class Race(State):
    """Successive halving. The first brain acts as the parent does, and stays to the end."""

    brain: StoredBrain
    weights: FloatArray  # [brain, member, link]
    totals: FloatArray
    round: int = 0

    @classmethod
    def among(
        cls, count: int, team: Sequence[Brain], usage: Floats, seen: Floats, random: Generator
    ) -> Self:
        """`usage` counts the steps of the parent's modes, and `seen` has its sensor statistics."""
        usage, used = _without_idle_modes(team, usage)
        parent = Network.of(used)
        # All in one race must have the same modes, so the new one serves one task.
        task = parent.modes[_drawn(usage, 1, random)[0]].task
        rivals = [index for index, mode in enumerate(parent.modes) if mode.task == task]
        copies = [parent.with_mode(index) for index in rivals]
        rows = list(copies[0].modes[-1].neurons)
        linked = np.any([copy.linked for copy in copies], axis=0)
        linked[rows, : len(parent.interface.sensors)] = True
        read = np.flatnonzero(linked[rows].any(axis=0))
        blocks = np.array([copy.weights[:, rows][..., read] for copy in copies])
        blocks = blocks[_drawn(usage[rivals], count, random)]
        _Mutator(team[0], seen, random).mutate(blocks[1:])

        brain, (targets, sources) = replace(copies[0], linked=linked).brain(), np.nonzero(linked)
        weights = np.tile(copies[0].weights[:, targets, sources].astype(np.float32), (count, 1, 1))
        is_new = targets >= rows[0]
        new = blocks[:, :, targets[is_new] - rows[0], np.searchsorted(read, sources[is_new])]
        weights[:, :, is_new] = np.clip(new, -MAGNITUDE, MAGNITUDE)
        return cls(brain=brain, weights=weights, totals=np.zeros(count))

    @property
    def trials(self) -> int:
        return _TRIALS_BY_ROUND[self.round]

    @property
    def is_in_last_round(self) -> bool:
        return self.round == len(_TRIALS_BY_ROUND) - 1

    @property
    def variants(self) -> Variants:
        is_mixed = self.weights.shape[1] > 1
        return Variants(self.brain, self.weights if is_mixed else self.weights[:, 0])

    def after(self, fitness: Floats, usage: Floats) -> Self:
        """`fitness[brain, trial]` is from the same trials for all; `usage` is by brain and mode."""
        totals = np.where(usage[:, -1], self.totals + fitness.sum(axis=1), -np.inf)
        places = 1 if self.round == len(_TRIALS_BY_ROUND) - 2 else -(-len(totals) // 4)
        kept = [0, *(1 + np.argsort(-totals[1:], kind="stable")[:places])]
        return self.replace(weights=self.weights[kept], totals=totals[kept], round=self.round + 1)

    def winner(self, fitness: Floats, usage: Floats) -> Brain | Team | None:
        """After the last round: the mutant, if it beat its parent by more than luck."""
        leads = fitness[1] - fitness[0]
        is_better = leads.mean() > _STANDARD_ERRORS * leads.std() / sqrt(len(leads))
        return _without_idle_modes(self.variants[1], usage[1])[1] if is_better else None


class _Mutator:
    """Changes new modes in place: `blocks[brain, member, neuron, source]`, the preference last."""

    def __init__(self, brain: Brain, seen: Floats, random: Generator) -> None:
        self._interface, self._random = brain.interface, random
        offsets, scales = brain.interface.scalings.T
        self._lows, self._highs = np.sort((seen[[MINIMUM, MAXIMUM]] - offsets) * scales, axis=0)
        self._centres, self._deviations = (
            own[: len(scales)] for own in standardisation(brain, seen)
        )
        self._moving = np.flatnonzero(self._highs > self._lows)

    def mutate(self, blocks: Floats) -> None:
        self._add_conditions(blocks[:, :, -1])
        random, actions = self._random, self._interface.output_slices
        swaps = analogies(self._interface.sensor_names, _SWAPS, random)
        for chances in _CHANCES_OF_EACH_CHANGE:
            kinds = random.choice(len(chances), len(blocks), p=chances)
            action = random.integers(len(actions), size=len(blocks))
            # Most swaps and negations take in all actions, as a move has both its axes.
            action[(kinds <= _NEGATE) & (random.random(len(blocks)) < 0.7)] = len(actions)
            for index, rows in enumerate([*actions, slice(0, -1)]):
                chosen = np.flatnonzero((action == index) & (kinds != _NOTHING))
                own = blocks[chosen, :, rows, : len(self._centres)]
                self._change(own, kinds[chosen], swaps)
                blocks[chosen, :, rows, : len(self._centres)] = own
        if count := round(_RANDOM_SHARE * len(blocks)):
            self._randomise(blocks[-count:])

    def _randomise(self, blocks: Floats) -> None:
        """Every other one takes over for good, since the parent may have settled for little."""
        random, sensors = self._random, len(self._centres)
        shape = (len(blocks), blocks.shape[2] - 1, sensors)
        weights = random.standard_normal(shape) * (random.random(shape) < _RANDOM_LINKS / sensors)
        weights *= random.choice(_RANDOM_SIZES, (len(blocks), 1, 1)) / self._deviations
        # A sensor with a sign keeps its own 0.
        is_signed = (self._lows < 0) & (self._highs > 0)
        weights[..., BIAS] -= (weights * self._centres * ~is_signed).sum(axis=-1)
        symmetric = weights[len(weights) // 4 :]
        for (to_x, to_y), pairs in planes(self._interface):
            x, y = np.transpose(pairs)
            along, around = symmetric[:, to_x, x], symmetric[:, to_x, y]
            symmetric[:, [to_x, to_y]] = 0
            symmetric[:, to_x, x] = symmetric[:, to_y, y] = along
            symmetric[:, to_x, y], symmetric[:, to_y, x] = around, -around
        blocks[:, :, :-1] = 0
        blocks[:, :, :-1, :sensors] = weights[:, None]
        blocks[::2, :, -1] = 0
        blocks[::2, :, -1, BIAS] = _ABOVE_ALL

    def _add_conditions(self, preferences: Floats) -> None:
        random, count = self._random, len(preferences)
        sensors = random.choice(self._moving, count)
        low, high, deviation = self._lows[sensors], self._highs[sensors], self._deviations[sensors]
        margin = np.minimum(deviation, (high - low) / 2) / 2
        reach = _FURTHEST_THRESHOLD * deviation * random.uniform(-1, 1, count)
        thresholds = np.clip(self._centres[sensors] + reach, low + margin, high - margin)
        slopes = random.choice((-1, 1), count) * random.choice(_SLOPES, count) / deviation
        preferences[np.arange(count), :, sensors] += slopes[:, None]
        preferences[:, :, BIAS] -= (slopes * thresholds)[:, None]

    def _change(self, blocks: Floats, kinds: NDArray[np.intp], swaps: NDArray[np.intp]) -> None:
        """`blocks` has only the links from sensors to the outputs that are to change."""
        random = self._random
        chosen = np.flatnonzero(kinds == _SWAP)
        orders = random.choice(swaps, len(chosen))[:, None, None]
        blocks[chosen] = np.take_along_axis(blocks[chosen], orders, axis=-1)
        blocks[kinds == _NEGATE] *= -1

        chosen = np.flatnonzero(kinds >= _LINK)
        powers = (blocks[chosen, ..., 1:] * self._deviations[1:]) ** 2
        # As strong as all the neuron's other links together, so that it can overrule them.
        sizes = 1.5 * np.sqrt(1 + powers.sum(axis=-1).mean(axis=(1, 2)))
        blocks[kinds == _ONLY_LINK] = 0
        rows = random.integers(blocks.shape[2], size=len(chosen))
        sensors = random.choice(self._moving, len(chosen)) * (random.random(len(chosen)) < 0.75)
        weights = sizes * random.standard_normal(len(chosen)) / self._deviations[sensors]
        blocks[chosen, :, rows, sensors] += weights[:, None]
        blocks[chosen, :, rows, BIAS] -= (weights * self._centres[sensors])[:, None]


def analogies(names: Sequence[str], count: int, random: Generator) -> NDArray[np.intp]:
    """`count` orders of the sensors, each with two words exchanged in all names.

    A mode that steers by `food_x` and `food_y` then steers by `wolf_x` and `wolf_y`.
    """
    alike: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for sensor, name in enumerate(names[1:], 1):
        words = [word.lower() for word in re.findall(r"[A-Z]*[^\W\d_A-Z]+|[A-Z]+|\d+", name)]
        for place, word in enumerate(words):
            alike[*words[:place], "", *words[place + 1 :]][word] = sensor
    groups = [group for group in alike.values() if len(group) > 1]
    orders = np.tile(np.arange(len(names)), (count, 1))
    for order in orders if groups else ():
        words = list(groups[_drawn(np.array(list(map(len, groups))), 1, random)[0]])
        one, other = (words[index] for index in random.permutation(len(words))[:2])
        for group in groups:
            if one in group and other in group:
                order[[group[one], group[other]]] = order[[group[other], group[one]]]
    return orders


def _without_idle_modes(team: Sequence[Brain], usage: Floats) -> tuple[Floats, Brain | Team]:
    """With the usage of those that are left."""
    tasks = [mode.task for mode in team[0].modes]
    most = {task: max(u for u, own in zip(usage, tasks) if own == task) for task in tasks}
    kept = [index for index, task in enumerate(tasks) if usage[index] >= _LEAST_USE * most[task]]
    used = [b.keeping(range(b.neuron_count), [b.modes[m] for m in kept]).pruned() for b in team]
    return usage[kept], team_of(used)


def _drawn(weights: Floats, count: int, random: Generator) -> NDArray[np.intp]:
    return random.choice(len(weights), count, p=weights / weights.sum())

"""Weaker players made from a strong one: the same network, with slower reactions and a wobble.

Early or mutated brains are weak by being wrong. These still know what to do.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from modewright.backends.batch import Lineup
from modewright.brain import Brain
from modewright.brain.interface import MOST_STEPS
from modewright.brain.network import LINK
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.core.seeds import Purpose
from modewright.search.champion import Picker
from modewright.search.strength import Strength

WEAKEST = 0.3
# The longest delay that is added, and the most of a rung's loss of strength that it may cause.
_SLOWEST_SECONDS, _SHARE_OF_DELAY = 0.5, 0.7
_DELAYS = (0, 1, 2, 3, 4, 6, 9, 12, 15, 20, 30)
# A wide range, since the sums of a brain with large weights are hard to sway.
_WOBBLES = np.cumprod(np.full(18, 2.0)) / 64
# For each oscillator, the turn in one step. They take about 9, 15 and 21 steps for a cycle.
_TURNS = (0.7, 0.45, 0.33)
_GAIN, _KICK, _DRIVE = 1.15, 0.03, 0.03
# Successive halving. In each round: how many of the nearest go on, how many join them, the share by
# which their wobbles may differ from the nearest's, and the trials, as a multiple of the picker's.
_FIRST_LOOKS = 4
_ROUNDS = ((0, 8, 0.5, _FIRST_LOOKS), (2, 8, 0.15, 6), (4, 0, 0, 15), (2, 0, 0, 35))


class Handicap(NamedTuple):
    delay: int = 0  # steps, on top of the brain's own
    wobble: float = 0.0
    pattern: int = 0  # picks how the oscillators are mixed into the actions

    def __str__(self) -> str:
        parts = [f"reacts {self.delay} step{'s' * (self.delay > 1)} later"] * bool(self.delay)
        return " and ".join(parts + ["wobbles"] * bool(self.wobble)) or "the champion"

    def on(self, lineup: Lineup) -> Lineup:
        return tuple(self._on(brain, member) for member, brain in enumerate(lineup))

    def _on(self, brain: Brain, member: int) -> Brain:
        limits = brain.interface.limits
        if self.wobble:
            brain = _wobbling(brain, self.wobble, np.random.default_rng([self.pattern, member]))
        return brain.with_limits(
            limits._replace(reaction=min(limits.reaction + self.delay, MOST_STEPS))
        )


class _Scores:
    """No handicap plays a trial twice."""

    def __init__(self, picker: Picker, champion: Lineup, strength: Strength) -> None:
        self._picker, self._champion, self._strength = picker, champion, strength
        self._played: dict[Handicap, list[Floats]] = defaultdict(list)

    def measured(self, tried: Sequence[Handicap], looks: int) -> tuple[Floats, float]:
        """Their strengths, and the usual standard error of those."""
        count, played = looks * self._picker.trials, self._played
        # The champion plays too, since some sets of trials are easier than others.
        everyone, behind = [Handicap(), *tried], defaultdict(list)
        for each in dict.fromkeys(everyone):
            if len(played[each]) < count:
                behind[len(played[each])].append(each)
        for first, group in behind.items():
            lineups = [each.on(self._champion) for each in group]
            fresh = self._picker.play(lineups, range(first, count), None, None)
            for each, trials in zip(group, fresh.trials):
                played[each].extend(trials)
        scores = np.array([played[each][:count] for each in everyone])
        own, theirs = scores[0].mean(axis=0), scores[1:]
        spread = np.median(self._strength.foremost(theirs).std(axis=1))
        levels = self._strength._replace(champion=own).foremost(theirs.mean(axis=1))
        return levels, float(spread / np.sqrt(count))


def handicaps(picker: Picker, champion: Lineup, strength: Strength, count: int) -> list[Handicap]:
    """Evenly spaced in strength, the weakest first. The last is none at all."""
    measured = _Scores(picker, champion, strength).measured

    def level(delay: int, wobble: float = 0.0) -> float:
        return float(measured([Handicap(delay, wobble)], _FIRST_LOOKS)[0][0])

    def first_guess(goal: float) -> Handicap:
        least = 1 - _SHARE_OF_DELAY * (1 - goal)
        # A delay that costs nothing in these trials may cost much against a person.
        most = chosen[0].delay * (1 - goal) / (1 - WEAKEST) if chosen else longest
        *_, delay = takewhile(lambda d: not d or (d <= most and level(d) >= least), _DELAYS)
        crossing = bisect_left(_WOBBLES[:-1], -goal, key=lambda size: -level(delay, size))
        return Handicap(delay, 0.75 * _WOBBLES[crossing])

    longest = max(1, _SLOWEST_SECONDS * picker.backend.game.steps_per_second)
    gap, chosen = (1 - WEAKEST) / (count - 1), list[Handicap]()
    random = np.random.default_rng([picker.seed, Purpose.PICK])
    for goal in np.linspace(WEAKEST, 1, count)[:-1]:
        tried = [first_guess(goal)]
        for kept, added, spread, looks in _ROUNDS:
            delay, wobble, _ = tried[0]
            sizes = wobble * np.linspace(1 - spread, 1 + spread, added)
            patterns = random.integers(2**32, size=added).tolist()
            tried = tried[:kept] + [Handicap(delay, *new) for new in zip(sizes.tolist(), patterns)]
            levels, doubt = measured(tried, looks)
            misses = abs(levels - goal)
            tried = [tried[row] for row in np.argsort(misses, kind="stable")]
            if misses.min() + 2 * doubt < gap / 4:
                break
        if misses.min() >= gap / 2:
            raise ModewrightError(
                f"no slower or clumsier player has {goal:.0%} of the brain's strength: the game's "
                "scores change in larger jumps. Ask for a shorter ladder."
            )
        chosen.append(tried[0])
    return [*chosen, Handicap()]


def _wobbling(brain: Brain, size: float, random: np.random.Generator) -> Brain:
    """Adds slow oscillators to every action's sums. The brain's actions nudge them, so that no two
    NPCs keep in time."""
    sensors, added = brain.sensor_count, 2 * len(_TURNS)
    links = brain.links.copy()
    links["source"] += added * (links["source"] >= sensors)
    links["target"] += added
    modes = tuple(m.renumbered(range(added, added + brain.neuron_count)) for m in brain.modes)
    more: list[tuple[int, int, float]] = []
    for first, turn in zip(range(0, added, 2), _TURNS):
        x, y, nudge = sensors + first, sensors + first + 1, random.choice(modes[0].outputs)
        more += [(0, first, _KICK), (x, first, _GAIN), (y, first, -turn)]
        more += [(sensors + nudge, first, _DRIVE), (x, first + 1, turn), (y, first + 1, 1)]
    mixes = random.standard_normal((brain.interface.output_count, added))
    mixes *= size / np.sqrt((mixes**2).sum(axis=1, keepdims=True))
    by_neuron = {neuron: mix for mode in modes for neuron, mix in zip(mode.outputs, mixes)}
    for mode in modes:
        by_neuron.pop(mode.preference or -1, None)  # It still chooses its modes well.
    more += [
        (sensors + i, n, weight) for n, mix in by_neuron.items() for i, weight in enumerate(mix)
    ]
    links = np.concatenate([links, np.array(more, LINK)])
    return Brain(brain.interface, added + brain.neuron_count, links, modes, origin=brain.origin)

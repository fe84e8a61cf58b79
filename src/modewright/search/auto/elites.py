"""Sparse brains that evolve by Mode Mutation alone, of which the best in each niche are kept.

As in MAP-Elites (Mouret and Clune, 2015), a niche is a way to behave: here a quarter of the range
of one sensor's least, mean or greatest value in a trial, or of its size. A brain that scores little
may so be kept for reaching what no other does, until a mutant finds the use of it.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import MEAN_SQUARE, Variants
from modewright.brain import Brain
from modewright.contract.objectives import Floats
from modewright.core.limits import MAGNITUDE
from modewright.core.seeds import Purpose, draw_seeds
from modewright.search.auto.aims import Scalarisation
from modewright.search.auto.encoding import sensor_statistics
from modewright.search.auto.mode_mutation import (
    RANGE,
    Mutator,
    Rows,
    drawn,
    magnitude_gains,
    sampled,
)
from modewright.search.auto.topology import BIAS, Network, Shape
from modewright.search.state import FloatArray, IntArray, State, StoredBrain

# Every brain has room for this many modes in each task. Those that it lacks have this preference.
MODES, _ABSENT = 6, -1e6
_MOST_MAGNITUDES = 8
_BINS, _RUNNERS_UP, _CAPACITY = 4, 6, 128
# A mutant that would hold a niche goes on to this many trials in all. The elites have played them.
_TRIALS_BY_ROUND = (1, 4, 16)
# The share of parents that are drawn from the best few. Among the rest, the young are preferred.
_BEST_SHARE, _BEST_FALL, _AGEING = 0.45, 0.3, 0.1
_NEW_MODE, _WITHIN, _LOST_MODE, _SECOND_MUTATION = 0.45, 0.3, 0.03, 0.3
_STATISTICS_RATE = 0.1


class Entrants(NamedTuple):
    modes: Floats
    seeds: NDArray[np.int64]


class Elites(State):
    """The elites stand first, the best in front. After them come any mutants still in the race.

    Each generation replaces their oldest trial, so that they cannot fit a few trials for long.
    """

    brain: StoredBrain  # the topology of all, with the weights of its magnitudes
    modes: FloatArray  # [brain, task, mode, neuron, source]
    gains: FloatArray  # [brain, trial, aim], the latest trial first
    behaviours: FloatArray  # [brain, trial, statistic, sensor]
    ages: IntArray  # of the elites alone
    seeds: IntArray
    statistics: FloatArray
    round: int = 0
    age: int = 0

    @classmethod
    def on(cls, linear: Network, statistics: Floats, aims: int, random: Generator) -> Self:
        """None yet, for a game whose first network is `linear`."""
        network = Shape(modes=MODES - 1).grown_from(linear, range(len(linear.modes)))
        gains = [*magnitude_gains(linear.interface, statistics).items()][:_MOST_MAGNITUDES]
        network = network.with_magnitudes(dict(gains)).with_recurrence(preferences_only=True)
        brain, trials = network.brain(), _TRIALS_BY_ROUND[-1]
        brain.links["weight"] = network.weights[0][network.linked]
        sources = brain.sensor_count + len(network.magnitudes()) + 1
        shape = (len(linear.modes), MODES, linear.interface.output_count + 1, sources)
        return cls(
            brain=brain,
            modes=np.zeros((0, *shape), np.float32),
            gains=np.zeros((0, trials, aims)),
            behaviours=np.zeros((0, trials, len(RANGE) + 1, brain.sensor_count), np.float32),
            ages=np.zeros(0, np.int64),
            seeds=draw_seeds(random, Purpose.TRAIN, trials),
            statistics=statistics,
        )

    def entrants(self, mutants: int, random: Generator) -> Entrants:
        """In the first round, the elites and new mutants, on a new trial."""
        if self.round:
            return Entrants(self.modes[len(self.ages) :], self.seeds[self._new_trials])
        network = _network_of(self.brain)
        mutator = Mutator(network, list(network.magnitudes()), self.statistics, random)
        if len(self.ages):
            modes = self._mutants(mutants, mutator, random)
        else:
            modes = np.zeros((mutants, *self.modes.shape[1:]), np.float32)
            modes[:, :, 1:, -1, BIAS] = _ABSENT
            for task in range(modes.shape[1]):
                modes[:, task, 0] = mutator.random_modes(mutants)
        return Entrants(np.concatenate([self.modes, modes]), draw_seeds(random, Purpose.TRAIN, 1))

    def variants(self, modes: Floats) -> Variants:
        places, weights = _places(self.brain), np.tile(self.brain.links["weight"], (len(modes), 1))
        weights[:, -len(places) :] = modes.reshape(len(modes), -1)[:, places]
        return Variants(self.brain, weights)

    def best(self) -> Brain:
        """With only the modes that it has, and the magnitudes that those read."""
        [brain] = self.variants(self.modes[:1])[0]
        present = _mode_order(brain)[_is_present(self.modes[0]).ravel()]
        modes = tuple(brain.modes[index] for index in present)
        kept = replace(brain, modes=modes).without_idle_links().needed_neurons(modes)
        return brain.keeping(kept, modes)

    def donors(self, tasks: Rows, random: Generator) -> Floats:
        """A mode of some elite for each of `tasks`."""
        modes = self.modes[self._any(len(tasks), random), tasks]
        return np.asarray(modes[np.arange(len(tasks)), drawn(_is_present(modes), random)])

    def after(
        self,
        entrants: Entrants,
        gains: Floats,
        observed: Floats,
        usage: Floats,
        scalarise: Scalarisation,
        is_noisy: bool,
    ) -> Self:
        """The next round, given the entrants' `gains` and `observed` by trial, and modes' usage."""
        known = self._with_trials(entrants, gains, observed)
        count, trials = len(self.ages), _TRIALS_BY_ROUND[self.round]
        fitness = scalarise(known.gains[:, :trials].mean(axis=1))
        rows = _holders(fitness, known.behaviours[:, :trials].mean(axis=1))
        mutants = rows[rows >= count]
        if len(mutants) and is_noisy and trials < _TRIALS_BY_ROUND[-1]:
            return known._only(np.append(np.arange(count), mutants)).replace(round=self.round + 1)
        if is_noisy and not len(mutants):
            rows = np.argsort(-scalarise(known.gains[:count].mean(axis=1)), kind="stable")
        modes = known.modes.copy()
        new = modes[count:]
        is_idle = (usage[-len(new) :, _mode_order(self.brain)] == 0).reshape(new.shape[:3])
        _remove(new, is_idle & ~is_idle.all(axis=-1, keepdims=True))
        ages = np.append(self.ages + 1, np.zeros(len(new), np.int64))
        return known.replace(modes=modes, ages=ages[rows], round=0, age=self.age + 1)._only(rows)

    @property
    def _new_trials(self) -> slice:
        """Those that a round after the first adds."""
        return slice(*_TRIALS_BY_ROUND[self.round - 1 : self.round + 1])

    def _with_trials(self, entrants: Entrants, gains: Floats, observed: Floats) -> Self:
        count, new = len(self.ages), (gains, _behaviours(observed))
        if self.round:
            gains, behaviours = self.gains.copy(), self.behaviours.copy()
            gains[count:, self._new_trials], behaviours[count:, self._new_trials] = new
            return self.replace(gains=gains, behaviours=behaviours)
        gains, behaviours = (each.repeat(len(self.seeds), axis=1) for each in new)
        gains[:count, 1:], behaviours[:count, 1:] = self.gains[:, :-1], self.behaviours[:, :-1]
        return self.replace(
            modes=entrants.modes,
            gains=gains,
            behaviours=behaviours,
            seeds=np.append(entrants.seeds, self.seeds[:-1]),
            statistics=sensor_statistics(observed, self.statistics, _STATISTICS_RATE),
        )

    def _only(self, rows: Rows) -> Self:
        return self.replace(
            modes=self.modes[rows], gains=self.gains[rows], behaviours=self.behaviours[rows]
        )

    def _any(self, count: int, random: Generator) -> Rows:
        return sampled(1 / (1 + _AGEING * self.ages), count, random)

    def _mutants(self, count: int, mutator: Mutator, random: Generator) -> Floats:
        best = np.minimum(random.geometric(_BEST_FALL, count), len(self.ages)) - 1
        parents = np.where(random.random(count) < _BEST_SHARE, best, self._any(count, random))
        least, mean, most, _ = np.moveaxis(self.behaviours, 2, 0)
        ranges = np.stack([least.min(axis=1), mean.mean(axis=1), most.max(axis=1)], axis=1)[parents]
        mutants = self.modes[parents]
        for rows in (np.arange(count), np.flatnonzero(random.random(count) < _SECOND_MUTATION)):
            tasks = random.integers(mutants.shape[1], size=len(rows))
            present = _is_present(mutants[rows, tasks])
            places, kinds = drawn(present, random), random.random(len(rows))
            modes, own = mutants[rows, tasks, places], ranges[rows]
            new, old = kinds < _NEW_MODE, kinds >= _NEW_MODE
            donors, rivals = self.donors(tasks[new], random), mutants[rows[new], tasks[new], :, -1]
            modes[new] = mutator.new_modes(modes[new], own[new], donors, rivals, _WITHIN)
            modes[old] = mutator.changed(modes[old], own[old])
            _remove(modes, (kinds > 1 - _LOST_MODE) & (present.sum(axis=1) > 1))
            # A brain with no room for a new mode gives one up.
            places[new] = drawn(~present[new] + 1e-9, random)
            mutants[rows, tasks, places] = np.clip(modes, -MAGNITUDE, MAGNITUDE)
        return np.asarray(mutants)


def _behaviours(observed: Floats) -> Floats:
    """Each sensor's `RANGE`, and its size, which shows an NPC that faces or stays by something."""
    sizes = np.sqrt(observed[:, :, [MEAN_SQUARE]])
    return np.concatenate([observed[:, :, RANGE], sizes], axis=2).astype(np.float32)


def _holders(fitness: Floats, behaviours: Floats) -> Rows:
    """The best in each niche and the best few of all, in order of fitness. The older wins a tie."""
    order = np.argsort(-fitness, kind="stable")
    behaviours = behaviours.reshape(len(order), -1)[order]
    lows, spans = behaviours.min(axis=0), np.ptp(behaviours, axis=0)
    bins = np.minimum(np.floor((behaviours - lows) / np.where(spans, spans, 1) * _BINS), _BINS - 1)
    firsts = (bins == np.arange(_BINS)[:, None, None]).argmax(axis=1)
    return order[np.union1d(firsts, np.arange(min(_RUNNERS_UP, len(order))))[:_CAPACITY]]


def _is_present(modes: Floats) -> NDArray[np.bool_]:
    return np.asarray(modes[..., -1, BIAS] != _ABSENT)


def _remove(modes: Floats, where: NDArray[np.bool_]) -> None:
    modes[where] = 0
    modes[where, -1, BIAS] = _ABSENT


def _mode_order(brain: Brain) -> Rows:
    return np.argsort([mode.task or 0 for mode in brain.modes], kind="stable")


_network_of = lru_cache(maxsize=8)(Network.of)


@lru_cache(maxsize=8)
def _places(brain: Brain) -> Rows:
    """For each link into a mode, which come last: its place in a brain's modes laid end to end."""
    modes = [brain.modes[index] for index in _mode_order(brain)]
    rows = np.argsort([(*mode.outputs, mode.preference) for mode in modes], axis=None)
    links = brain.links[brain.links["target"] >= brain.neuron_count - len(rows)]
    targets = links["target"] - (brain.neuron_count - len(rows))
    # Each neuron has all of a mode's sources in order, but only the preference has the last.
    columns = np.arange(len(links)) - np.searchsorted(targets, targets)
    return np.asarray(rows[targets] * (columns.max() + 1) + columns)

"""The smallest brain that is as good: modes, neurons and links that do nothing are dropped.

Parts are dropped in groups, the least important first, and a group that is missed is halved. Every
candidate is compared with the original, so small losses cannot add up, and the result must then
pass a paired non-inferiority test on trials that played no part in finding it.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from modewright.backends.batch import MEAN, MEAN_SQUARE, RANDOM, Batch, Lineup, Outcome
from modewright.backends.fresh import is_past, lineup_for, share_of_time, trials_in_time
from modewright.brain import Brain, Team
from modewright.contract.objectives import Floats, Goal
from modewright.core.seeds import Purpose, fresh_seeds
from modewright.search.auto.topology import Network
from modewright.search.champion import SECOND_LOOK, Picker
from modewright.search.choices import assembled, team_of

log = logging.getLogger("modewright")

# An objective may lose the larger of: this share of its score or, if less, of its lead over random
# play; and this share of its standard deviation between trials.
TOLERANCE, NOISE_TOLERANCE = 0.01, 0.05
# Standard errors, for 90% confidence on one side.
_CONFIDENCE = 1.28
# Trials of one task. With fewer, a rare failure would go unseen; more would gain little.
_LEAST_BUDGET, _MOST_BUDGET = 300, 50_000
_LEAST_SEARCH_TRIALS = 12

# Links or modes that go together: for each, the team's member and its index there.
Group = list[tuple[int, int]]


def simplified(
    team: Brain | Team, picker: Picker, budget: int, goals: Sequence[Goal] = ()
) -> Brain | Team:
    """`team`, or a smaller one that is as good and meets the same goals, in `budget` trials."""
    game = picker.backend.game
    budget //= len(game.trial_tasks)
    if picker.deadline is not None and budget >= _LEAST_BUDGET:
        budget = min(
            budget, trials_in_time(picker.backend, team, picker.stages[-1], picker.deadline)
        )
    budget = min(budget // len(picker.stages), _MOST_BUDGET)
    if budget < _LEAST_BUDGET:
        return team
    log.info("Dropping the modes, neurons and links that do nothing...")
    lineup = lineup_for(team, game)
    if game.task_changes or not all(map(_is_made_of_specialists, lineup)):
        return team_of(_Search(picker, None, goals, budget, lineup).smallest())
    specialists = []
    for task in game.trial_tasks:
        own = tuple(brain.specialist(task) for brain in lineup)
        deadline = share_of_time(1 / (len(game.tasks) - task), picker.deadline)
        search = _Search(replace(picker, deadline=deadline), task, goals, budget, own)
        specialists.append(team_of(search.smallest()))
    return assembled(specialists)


class _OutOfTime(Exception):
    pass


@dataclass
class _Search:
    """Half of `budget` looks for smaller lineups, and the rest confirms one of them."""

    picker: Picker
    task: int | None
    goals: Sequence[Goal]
    budget: int
    original: Lineup
    # Ever smaller lineups that did well enough on the search's trials.
    found: list[Lineup] = field(default_factory=list)
    spent: int = 0

    def __post_init__(self) -> None:
        board = self.picker.backend.game.scoreboard
        self._objectives = board.objectives_of(self.task)
        # After the trials that picked the original, on which it was lucky.
        first = self.picker.trials * SECOND_LOOK
        self._trials = range(first, first + max(_LEAST_SEARCH_TRIALS, self.budget // 250))
        self._confirming = range(self._trials.stop, self._trials.stop + self.budget // 10)

    def smallest(self) -> Lineup:
        try:
            self._calibrate()
            self._drop_modes(until=self.budget // 6)
            self._drop_links(by_source=True, until=self.budget // 3)
            self._drop_links(by_source=False, until=self.budget // 2)
            if self.found and any(brain.has_preferences for brain in self._current):
                # A mode that has lost its links may never act again.
                self._observed = self._observe()
                self._drop_modes(until=self.spent + self.budget // 20)
            return self._confirmed()
        except _OutOfTime:
            return self.original

    @property
    def _current(self) -> Lineup:
        return self.found[-1] if self.found else self.original

    def _calibrate(self) -> None:
        self._scores = self._play(self.original, self._trials)
        ours, randoms = self._gains(self._scores), self._gains(self._play(RANDOM, self._trials))
        scale = np.minimum(abs(ours.mean(axis=0)), abs((ours - randoms).mean(axis=0)))
        self._tolerance = np.maximum(TOLERANCE * scale, NOISE_TOLERANCE * ours.std(axis=0))
        self._observed = self._observe()

    def _observe(self) -> list[Outcome]:
        picker, trials = self.picker, self._trials
        self.spent += len(trials)
        batches = [
            Batch([self._current], task, seeds[None, trials], stage, observed=True)
            for task in (picker.backend.game.trial_tasks if self.task is None else [self.task])
            for seeds in [fresh_seeds(picker.seed, Purpose.PICK, task, trials.stop)]
            for stage in picker.stages
        ]
        return picker.backend.play(batches)

    def _drop_modes(self, until: int) -> None:
        steps = np.sum([each.usage[0].sum(axis=1) for each in self._observed], axis=0)
        modes = [(m, i) for m, brain in enumerate(self._current) for i in range(len(brain.modes))]
        unused = [[mode] for mode in modes if not steps[mode]]
        used = [[mode] for mode in sorted(modes, key=steps.__getitem__) if steps[mode]]
        self._sweep([used, unused], _without_modes, until)

    def _drop_links(self, by_source: bool, until: int) -> None:
        """A link's importance is its weight times the size of its input.

        A cell's or a trend's own links are not tried: they go with the last link that reads it.
        """
        sensors = np.concatenate([each.sensors[0] for each in self._observed]).mean(axis=0)
        groups: dict[Any, Group] = defaultdict(list)
        importance: dict[Any, float] = defaultdict(float)
        for member, brain in enumerate(self._current):
            network = Network.of(brain)
            sizes = [*_input_sizes(brain, sensors), *network.ranges()[2]]
            is_in_memory = network.in_memory()
            for index, (source, target, weight) in enumerate(brain.links.tolist()):
                if is_in_memory[target]:
                    continue
                # The whole team gives up a sensor together.
                owner = member if source >= brain.sensor_count else -1
                key = (owner, source) if by_source else (member, index)
                groups[key].append((member, index))
                importance[key] += abs(weight) * sizes[source]
        order = sorted(groups, key=importance.__getitem__)
        self._sweep([[groups[key] for key in order]], _without_links, until)

    def _sweep(
        self, waiting: list[list[Group]], without: Callable[[Brain, list[int]], Brain], until: int
    ) -> None:
        """Drop each set of groups on the stack, or else try its halves, until so much is spent."""
        start, dropped = self._current, Group()
        while waiting and self.spent < until:
            tried = waiting.pop()
            parts = dropped + [part for group in tried for part in group]
            lineup = tuple(
                without(brain, [i for m, i in parts if m == member]).without_idle_links().pruned()
                for member, brain in enumerate(start)
            )
            if _size(lineup) < _size(self._current) and self._seems_as_good(lineup):
                self.found.append(lineup)
                dropped = parts
            elif half := len(tried) // 2:
                waiting += [tried[half:], tried[:half]]

    def _seems_as_good(self, lineup: Lineup) -> bool:
        # Most candidates are plainly worse, which a few trials show.
        few = max(4, len(self._trials) // 8)
        scores = self._play(lineup, self._trials[:few])
        if (self._change(scores, self._scores[:few], errors=1.5) < -self._tolerance).any():
            return False
        scores = np.concatenate([scores, self._play(lineup, self._trials[few:])])
        # Half the tolerance, to leave room for the confirmation's doubt.
        close = (self._change(scores, self._scores, errors=0) >= -self._tolerance / 2).all()
        return bool(close) and self._keeps_goals(scores, self._scores)

    def _confirmed(self) -> Lineup:
        if not self.found:
            return self.original
        original, last = self._play(self.original, self._confirming), len(self.found) - 1
        for index in dict.fromkeys([last, last // 2, last // 4, 0]):
            scores = self._play(self.found[index], self._confirming)
            close = (self._change(scores, original, -_CONFIDENCE) >= -self._tolerance).all()
            if close and self._keeps_goals(scores, original):
                return self.found[index]
        return self.original

    def _play(self, lineup: Lineup, trials: range) -> Floats:
        """Scores by `[trial, stage, column]`."""
        picker, scores = self.picker, []
        self.spent += len(trials)
        for stage in picker.stages:
            if is_past(picker.deadline):
                raise _OutOfTime
            fresh = picker.play([lineup], trials, self.task, stage)
            if fresh.count < len(trials):
                raise _OutOfTime
            scores.append(fresh.trials[0])
        return np.stack(scores, axis=1)

    def _gains(self, scores: Floats) -> Floats:
        return self.picker.backend.game.scoreboard.gains(scores)[..., self._objectives]

    def _change(self, scores: Floats, original: Floats, errors: float) -> Floats:
        """The mean gain over the original, plus so many standard errors."""
        gains = self._gains(scores) - self._gains(original)
        error = gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
        return np.asarray(gains.mean(axis=0) + errors * error)

    def _keeps_goals(self, scores: Floats, original: Floats) -> bool:
        """Whether each goal is met, or at least missed by no more than the original misses it."""
        ours, theirs = scores.mean(axis=(0, 1)), original.mean(axis=(0, 1))
        return not any(
            abs(ours[g.column] - g.value) > abs(theirs[g.column] - g.value) * (not g.met_by(theirs))
            for g in self.goals
            if not g.met_by(ours)
        )


def _input_sizes(brain: Brain, statistics: Floats) -> Floats:
    """The root mean square of each sensor, as the brain reads it."""
    offsets, scales = np.array([(each.offset, each.scale) for each in brain.interface.sensors]).T
    squares = statistics[MEAN_SQUARE] - 2 * offsets * statistics[MEAN] + offsets * offsets
    return np.asarray(np.sqrt(np.maximum(squares, 0)) * abs(scales))


def _without_links(brain: Brain, links: list[int]) -> Brain:
    return replace(brain, links=np.delete(brain.links, links))


def _without_modes(brain: Brain, dropped: list[int]) -> Brain:
    """Each task keeps a mode: its last to be dropped. An only mode needs no preference neuron."""
    kept = dict(enumerate(brain.modes))

    def rivals(index: int) -> int:
        return sum(mode.task == brain.modes[index].task for mode in kept.values()) - 1

    for index in dropped:
        if rivals(index):
            del kept[index]
    modes = (mode if rivals(i) else mode._replace(preference=None) for i, mode in kept.items())
    return replace(brain, modes=tuple(modes))


def _size(lineup: Lineup) -> int:
    return sum(len(brain.modes) + brain.neuron_count + len(brain.links) for brain in lineup)


def _is_made_of_specialists(brain: Brain) -> bool:
    """Whether it is told its task, and no neuron serves two tasks."""
    tasks = range(len(brain.interface.tasks))
    if not brain.is_told_task or len(tasks) == 1:
        return False
    apart = sum(brain.specialist(task).neuron_count for task in tasks)
    return apart == len(brain.needed_neurons(brain.modes))

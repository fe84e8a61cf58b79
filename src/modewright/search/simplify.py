"""The smallest brain that is as good: modes, neurons and links that do nothing are dropped.

Parts are dropped in groups, the least important first, and a group that is missed is halved. Every
candidate is compared with the original, so small losses cannot add up, and the result must then
pass a paired non-inferiority test on trials that played no part in finding it.

Few links of a large, dense brain can be dropped, so it is first distilled into a small one.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from modewright.backends.batch import MEAN, MEAN_SQUARE, RANDOM, Batch, Lineup, Outcome
from modewright.backends.fresh import is_past, lineup_for, share_of_time, trials_in_time
from modewright.backends.recording import conduct
from modewright.brain import Brain, Limits, Team
from modewright.contract.objectives import Floats, Goal
from modewright.contract.roles import RoleGame
from modewright.core.seeds import Purpose, fresh_seeds
from modewright.search.auto.topology import Network
from modewright.search.champion import SECOND_LOOK, Picker
from modewright.search.choices import assembled, team_of
from modewright.search.cloning import FEWEST_EXAMPLES, can_be_distilled, dagger, distilled

log = logging.getLogger("modewright")

# An objective may lose the larger of: this share of its score or, if less, of its lead over random
# play; and this share of its standard deviation between trials.
TOLERANCE, NOISE_TOLERANCE = 0.01, 0.05
# Standard errors, for 90% confidence on one side.
_CONFIDENCE = 1.28
# Trials of one task. With fewer, a rare failure would go unseen; more would gain little.
_LEAST_BUDGET, _MOST_BUDGET = 300, 50_000
_LEAST_SEARCH_TRIALS = 12
# Fitting a copy cannot be cut short.
_SECONDS_TO_DISTIL = 10
# Where tasks change in mid-trial, the trials cannot judge one with a smaller share of their steps.
_LEAST_SHARE = 0.01

# Links or modes that go together: for each, the team's member and its index there.
Group = list[tuple[int, int]]


def simplified(
    team: Brain | Team, picker: Picker, budget: int, goals: Sequence[Goal] = ()
) -> Brain | Team:
    """`team`, or a smaller one that is as good and meets the same goals, in `budget` trials."""
    game = picker.backend.game
    budget //= len(game.trial_tasks)
    # A role's backend cannot trace trials.
    may_distil = not isinstance(game, RoleGame)
    if picker.deadline is not None and budget >= _LEAST_BUDGET:
        in_time = trials_in_time(picker.backend, team, picker.stages[-1], picker.deadline)
        may_distil &= in_time > 2 * budget and not is_past(picker.deadline - _SECONDS_TO_DISTIL)
        budget = min(budget, in_time)
    budget = min(budget // len(picker.stages), _MOST_BUDGET)
    if budget < _LEAST_BUDGET:
        return team
    log.info("Dropping the modes, neurons and links that do nothing...")
    lineup = lineup_for(team, game)
    parts: dict[int | None, Lineup] = {None: lineup}
    if not game.task_changes and all(map(_is_made_of_specialists, lineup)):
        parts = {task: tuple(b.specialist(task) for b in lineup) for task in game.trial_tasks}
    copies = _copies(lineup, parts, picker) if may_distil else {}
    smallest: list[Brain | Team] = []
    for task, own in parts.items():
        deadline = share_of_time(1 / (len(parts) - len(smallest)), picker.deadline)
        search = _Search(replace(picker, deadline=deadline), task, goals, budget, own)
        smallest.append(team_of(search.smallest(copies.get(task, ()))))
    return assembled(smallest)


def _copies(
    lineup: Lineup, parts: dict[int | None, Lineup], picker: Picker
) -> dict[int | None, Iterable[Brain]]:
    """Ever smaller brains that act like each large part, which are fitted only when asked for."""
    large = [task for task, own in parts.items() if can_be_distilled(own[0])]
    if lineup[1:] or not large:
        return {}
    # A copy plays under the same human limits, so it learns what was meant before them.
    teacher, interface = lineup[0].with_limits(Limits()), lineup[0].interface
    random = np.random.default_rng([picker.seed, Purpose.PICK])
    examples = dagger(
        lambda seen: seen.while_alive(conduct(teacher, seen).actions),
        picker.backend,
        lineup,
        picker.stages,
        random,
        share_of_time(0.2, picker.deadline),
    )
    if len(examples.tasks) < FEWEST_EXAMPLES:
        return {}
    by_task = examples.by_task(interface)
    return {
        task: distilled(interface, examples if task is None else by_task[task], random)
        for task in large
    }


class _OutOfTime(Exception):
    pass


@dataclass
class _Search:
    """Half of `budget` looks for smaller lineups, and the rest confirms one. Copies cost more."""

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
        self._proven = self.original

    def smallest(self, copies: Iterable[Brain]) -> Lineup:
        with suppress(_OutOfTime):
            self._calibrate()
            self._untried = self._untried_tasks()
            self._take_copies(() if any(self._untried) else copies)
            self._observed = self._observe()
            self._drop_modes(until=self.budget // 6)
            self._drop_links(by_source=True, until=self.budget // 3)
            self._drop_links(by_source=False, until=self.budget // 2)
            if self.found and any(brain.has_preferences for brain in self._current):
                # A mode that has lost its links may never act again.
                self._observed = self._observe()
                self._drop_modes(until=self.spent + self.budget // 20)
            self._confirm()
        return self._proven

    @property
    def _current(self) -> Lineup:
        return self.found[-1] if self.found else self._proven

    def _calibrate(self) -> None:
        self._scores = self._play(self.original, self._trials)
        ours, randoms = self._gains(self._scores), self._gains(self._play(RANDOM, self._trials))
        scale = np.minimum(abs(ours.mean(axis=0)), abs((ours - randoms).mean(axis=0)))
        self._tolerance = np.maximum(TOLERANCE * scale, NOISE_TOLERANCE * ours.std(axis=0))

    def _untried_tasks(self) -> list[list[int]]:
        """For each member. Dropping all that serves such a task would seem to cost nothing."""
        picker = self.picker
        if not picker.backend.game.task_changes:
            return [[] for _ in self.original]
        played = (picker.play([self.original], self._trials, None, s) for s in picker.stages)
        steps = np.sum([each.usage[0].sum(axis=2) for each in played], axis=0)
        return [np.flatnonzero(own < _LEAST_SHARE * own.sum()).tolist() for own in steps]

    def _spared_modes(self, member: int) -> list[int]:
        return [i for task in self._untried[member] for i in self._current[member].modes_for(task)]

    def _take_copies(self, copies: Iterable[Brain]) -> None:
        """For as long as each is as good, on trials that the last confirmation does not use."""
        spent, stop = self.spent, self._confirming.stop
        trials, original = range(stop, stop + len(self._confirming)), None
        for copy in copies:
            if self._is_plainly_worse(self._play((copy,), self._trials)):
                break
            original = self._play(self.original, trials) if original is None else original
            if not self._is_as_good(self._play((copy,), trials), original):
                break
            self._proven = (copy,)
        self.spent = spent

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
        modes = [(member, i) for member, i in modes if i not in self._spared_modes(member)]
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
            spared = set(brain.needed_neurons(brain.modes[i] for i in self._spared_modes(member)))
            for index, (source, target, weight) in enumerate(brain.links.tolist()):
                if is_in_memory[target] or target in spared:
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
        if self._is_plainly_worse(scores):
            return False
        scores = np.concatenate([scores, self._play(lineup, self._trials[few:])])
        # Half the tolerance, to leave room for the confirmation's doubt.
        close = (self._change(scores, self._scores, errors=0) >= -self._tolerance / 2).all()
        return bool(close) and self._keeps_goals(scores, self._scores)

    def _is_plainly_worse(self, scores: Floats) -> bool:
        change = self._change(scores, self._scores[: len(scores)], errors=1.5)
        return bool((change < -self._tolerance).any())

    def _confirm(self) -> None:
        if not self.found:
            return
        original, last = self._play(self.original, self._confirming), len(self.found) - 1
        for index in dict.fromkeys([last, last // 2, last // 4, 0]):
            if self._is_as_good(self._play(self.found[index], self._confirming), original):
                self._proven = self.found[index]
                return

    def _is_as_good(self, scores: Floats, original: Floats) -> bool:
        close = (self._change(scores, original, -_CONFIDENCE) >= -self._tolerance).all()
        return bool(close) and self._keeps_goals(scores, original)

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

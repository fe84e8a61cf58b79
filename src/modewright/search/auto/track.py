"""The race on one task, from one generation to the next."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.search.auto.blueprint import Blueprint
from modewright.search.auto.merit import Scale
from modewright.search.auto.race import Runner, field_size, random_emphasis, ranked
from modewright.search.auto.scouts import scouting

# Runners take these numbers of hidden neurons in turn. Most tasks are learnt sooner without any.
_HIDDEN = (0, 0, 3)
# Runners in a row that must get stuck at the best of every score, for a task to be solved.
_SOLVED_AFTER = 2
_FEWEST_SAMPLES_A_SCOUT = 6
# A goal's urgency grows while the leader misses it and fades while it is met, within limits.
_MISSED, _MET = 1.1, 0.97
_LEAST_URGENCY, _MOST_URGENCY = 0.5, 10.0


class Field(NamedTuple):
    """A task's runners, the leader first. Arrays have an entry for each of the track's aims."""

    runners: list[Runner]
    scouts: list[Runner]
    scale: Scale
    ideal: Floats
    urgency: Floats
    started: int
    perfect: int = 0

    @property
    def is_solved(self) -> bool:
        return self.perfect >= _SOLVED_AFTER

    def refreshed(self) -> "Field":
        """For a new stage, in which old scores mean nothing."""
        runners = [runner.refreshed() for runner in self.runners]
        return self._replace(runners=runners, scouts=[], ideal=self.ideal * np.nan, perfect=0)


class Heat(NamedTuple):
    """A generation's brains, and the function from their scores to the next field.

    Each runner and scout gives its mean, which is often its best brain, and then its samples.
    """

    brains: list[Brain]
    conclude: Callable[[Floats], Field]


class Track:
    """Its aims are the task's objectives, and any recorded score that a stage has a goal for."""

    def __init__(
        self, game: GameSpec, task: int, samples: int, starters: int, sends_scouts: bool
    ) -> None:
        self._sends_scouts = sends_scouts
        self.task, self._samples, self._starters = task, samples, starters
        self._board = board = game.scoreboard
        self._goals = [
            [goal for goal in map(board.goal, stage.goals) if goal.column in board.columns_of(task)]
            for stage in game.stages
        ]
        signs = {g.column: 1 if ">" in g.comparison else -1 for each in self._goals for g in each}
        signs |= {column: board.signs[column] for column in board.objectives_of(task).tolist()}
        self._aims = sorted(signs)
        self._signs = np.array([signs[column] for column in self._aims], np.float64)
        modes = range(len(game.tasks)) if game.task_changes else (None,)
        self._blueprint = cache(lambda hidden: Blueprint(game.interface, hidden, modes))

    def first_field(self) -> Field:
        even = np.ones(len(self._aims))
        return self._field_of([self._runner(number, even) for number in range(self._starters)])

    def field_from(self, brain: Brain) -> Field | None:
        """One runner that goes on from `brain`, if that has a runner's wiring."""
        for hidden in _HIDDEN:
            if (weights := self._blueprint(hidden).weights_of(brain)) is not None:
                return self._field_of([Runner.new(weights, hidden, np.ones(len(self._aims)))])
        return None

    def leader(self, field: Field) -> Brain:
        runner = field.runners[0]
        return self._blueprint(runner.hidden).brain(runner.strategy.mean)

    def heat(self, field: Field, stage: int | None, share_run: float, random: Generator) -> Heat:
        scouts = []
        if self._sends_scouts:
            scouts = scouting(field.scouts, field.runners[0], field.scale, field.ideal, share_run)
        # Together, the scouts cost about what one runner does.
        each = max(self._samples // max(len(scouts), 1), _FEWEST_SAMPLES_A_SCOUT)
        everyone, counts = field.runners + scouts, [self._samples] * len(field.runners)
        counts += [each] * len(scouts)
        noises = [runner.strategy.draw(count, random) for runner, count in zip(everyone, counts)]
        brains = [
            self._blueprint(runner.hidden).brain(weights)
            for runner, noise in zip(everyone, noises)
            for weights in (runner.strategy.mean, *runner.strategy.samples(noise))
        ]

        def conclude(scores: Floats) -> Field:
            gains = scores[:, self._aims] * self._signs
            scale, ideal = field.scale.widened(gains), np.fmax(field.ideal, gains.max(axis=0))
            urgency = self._urgency(field.urgency, stage, scores[0])
            shares = np.split(gains, np.cumsum(np.add(counts, 1))[:-1])
            moved = [
                runner.after(noise, own[1:], scale, urgency)
                for runner, noise, own in zip(everyone, noises, shares)
            ]
            runners, started, perfect = [], field.started, field.perfect
            for runner, own in zip(moved[: len(field.runners)], shares):
                if runner.is_stuck:
                    perfect = perfect + 1 if (own[0] >= ideal).all() else 0
                    runner = self._runner(started, random_emphasis(len(ideal), random))
                    started += 1
                runners.append(runner)
            kept = ranked(runners, scale)[: field_size(self._starters, share_run)]
            return Field(kept, moved[len(runners) :], scale, ideal, urgency, started, perfect)

        return Heat(brains, conclude)

    def _urgency(self, urgency: Floats, stage: int | None, leader_scores: Floats) -> Floats:
        urgency = urgency.copy()
        for goal in () if stage is None else self._goals[stage]:
            urgency[self._aims.index(goal.column)] *= (
                _MET if goal.met_by(leader_scores) else _MISSED
            )
        return np.clip(urgency, _LEAST_URGENCY, _MOST_URGENCY)

    def _field_of(self, runners: Sequence[Runner]) -> Field:
        measures = [self._board.measures[column] for column in self._aims]
        ends = np.array([(each.worst, each.best) for each in measures], np.float64).T * self._signs
        even = np.ones(len(self._aims))
        return Field(list(runners), [], Scale(*ends), even * np.nan, even, len(runners))

    def _runner(self, number: int, emphasis: Floats) -> Runner:
        hidden = _HIDDEN[number % len(_HIDDEN)]
        return Runner.new(np.zeros(len(self._blueprint(hidden))), hidden, emphasis)

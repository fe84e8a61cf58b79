"""`ask()` and `tell()`, for people who play the trials themselves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modewright.backends.batch import Batch, Outcome, Trace
from modewright.brain import BIAS, Brain, Discrete, Origin, Team
from modewright.brain.controller import Controller
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError, quoted, unknown_name
from modewright.runs.evolve import prepare
from modewright.search.champion import best_first, combinations


class Npc:
    """One running brain, with its own memory."""

    def __init__(self, brain: Brain, task: str | None = None) -> None:
        if isinstance(brain, Team):
            raise ModewrightError("a mixed team needs an Npc for each of its `members`.")
        self._interface = interface = brain.interface
        self._controller, self._sensors, self._actions = Controller.of(brain)
        self._task = task
        self._rows = {name: row for row, name in enumerate(interface.sensor_names)}
        if BIAS.name in self._rows:
            self._sensors[self._rows.pop(BIAS.name)] = 1
        self._told = brain.is_told_task

    def reset(self) -> None:
        self._controller.reset()

    def step(self, sensors: Mapping[str, float], task: str | None = None) -> dict[str, float]:
        """The actions by name. A discrete action is the index of its choice."""
        try:
            for name, row in self._rows.items():
                self._sensors[row] = sensors[name]
        except KeyError as error:
            raise ModewrightError(f"the sensor {error} is missing.") from None
        if not np.isfinite(self._sensors).all():
            raise ModewrightError(f"a sensor is not a finite number: {dict(sensors)}.")
        self._controller.step(self._task_index(task or self._task))
        return {
            action.name: int(value) if isinstance(action, Discrete) else value
            for action, value in zip(self._interface.actions, self._actions.tolist())
        }

    def _task_index(self, task: str | None) -> int:
        tasks = self._interface.tasks
        if not tasks or (task is None and not self._told):
            return 0
        if task not in tasks:
            raise unknown_name("task", str(task), tasks)
        return tasks.index(task)


class _WatchedNpc(Npc):
    """An NPC that also notes what a method may ask about: its modes, and what it sensed."""

    def __init__(self, brain: Brain, task: str, traced: bool) -> None:
        super().__init__(brain, task)
        self.usage = self._controller.usage[0]
        self._traced, self._fresh = traced, True
        self.steps: list[tuple[Any, bool, int]] = []

    def reset(self) -> None:
        super().reset()
        self._fresh = True

    def step(self, sensors: Mapping[str, float], task: str | None = None) -> dict[str, float]:
        actions = super().step(sensors, task)
        if self._traced:
            self.steps.append(
                (self._sensors.copy(), self._fresh, self._task_index(task or self._task))
            )
        self._fresh = False
        return actions


@dataclass(frozen=True)
class Trial:
    """One play of `task` for you to make, under `rules`, with one of `npcs` for each of the team.

    Take all of the trial's randomness from `seed`.
    """

    task: str
    seed: int
    rules: Mapping[str, Any]
    npcs: Sequence[_WatchedNpc] = field(repr=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class OutsideGame(GameSpec):
    """A game that only declares its sensors, actions and objectives, since you play it."""

    def open(self) -> Any:
        raise ModewrightError(f"{self.name} is played outside Modewright: use ask() and tell().")


class Evolution:
    """A search whose trials you play. `settings` are those of `evolve`."""

    def __init__(self, game: str | GameSpec, **settings: Any) -> None:
        self._search, self.settings = prepare(game, None, settings)
        self._asked: list[list[Trial]] | None = None

    @property
    def generation(self) -> int:
        return self._search.state.generation

    def ask(self) -> list[Trial]:
        """The next generation's trials."""
        self._asked = [self._trials(batch) for batch in self._search.ask()]
        return [trial for trials in self._asked for trial in trials]

    def tell(self, scores: Iterable[Mapping[str, ArrayLike]]) -> None:
        """For each trial in order, its task's scores by name: one number, or one for each NPC."""
        if self._asked is None:
            raise ModewrightError("call ask() before tell().")
        told = list(scores)
        if len(told) != (expected := sum(map(len, self._asked))):
            raise ModewrightError(f"tell() needs scores for {expected} trials; got {len(told)}.")
        waiting = iter(told)
        self._search.tell(
            [
                self._outcome(batch, trials, [next(waiting) for _ in trials])
                for batch, trials in zip(self._search.ask(), self._asked)
            ]
        )
        self._asked = None

    def population(self) -> list[Brain]:
        """The brains so far, the best-balanced first by training scores, which luck inflates."""
        game, pools = self._search.game, self._search.state.progress.pools
        if not self.generation:
            raise ModewrightError("there is no population before the first tell().")
        choices = combinations(pools, game.scoreboard)
        brains = []
        for index in best_first(game.scoreboard, choices.scores)[: self.settings.population]:
            brain = choices[index]
            assert isinstance(brain, Brain)
            scores = game.scoreboard.named(choices.scores[index])
            origin = Origin(about=game.about, team_size=game.team_size, scores=scores)
            brains.append(replace(brain.pruned(), origin=origin))
        return brains

    def _trials(self, batch: Batch) -> list[Trial]:
        game = self._search.game.at_stage(batch.stage)
        task, rules = game.tasks[batch.task], game.rule_values
        return [
            Trial(task, seed, rules, [_WatchedNpc(brain, task, batch.traced) for brain in team])
            for lineup, seeds in zip(batch.lineups, batch.seeds.tolist())
            for team in [lineup * (game.team_size // len(lineup))]
            for seed in seeds
        ]

    def _outcome(
        self, batch: Batch, trials: list[Trial], scores: list[Mapping[str, ArrayLike]]
    ) -> Outcome:
        game, board = self._search.game, self._search.game.scoreboard
        outcome = Outcome.blank(game, batch)
        for place, trial, told in zip(np.ndindex(batch.seeds.shape), trials, scores):
            for column in board.columns_of(batch.task):
                score = board.column_fields[column]
                values = outcome.scores[(*place, score)]
                try:
                    values[:] = told.get(board.names[column], told.get(board.fields[score]))
                except (AttributeError, TypeError, ValueError):
                    values[:] = np.nan
                if not np.isfinite(values).all():
                    raise ModewrightError(
                        f"the trial of {trial.task!r} with seed {trial.seed} needs a table with a "
                        f"finite {board.fields[score]!r}, for the team or for each NPC; got "
                        f"{quoted(told)}."
                    )
            for index, npc in enumerate(trial.npcs):
                seat = index % outcome.usage.shape[1]
                outcome.usage[place[0], seat, :, : npc.usage.shape[1]] += npc.usage
            outcome.steps[place] = max(npc.usage.sum() for npc in trial.npcs)
            if batch.traced:
                outcome.traces.append(_trace(trial.npcs, len(game.interface.sensors)))
        return outcome


def _trace(npcs: Sequence[_WatchedNpc], sensor_count: int) -> Trace:
    steps = max(len(npc.steps) for npc in npcs)
    alive, forgetting = np.zeros((2, steps, len(npcs)), np.bool_)
    sensors = np.zeros((steps, sensor_count, len(npcs)), np.float32)
    tasks = np.zeros(steps, np.int64)
    for index, npc in enumerate(npcs):
        for step, noted in enumerate(npc.steps):
            sensors[step, :, index], forgetting[step, index], tasks[step] = noted
            alive[step, index] = True
    return Trace(sensors, alive, forgetting, tasks)

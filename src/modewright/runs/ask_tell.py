"""`ask()` and `tell()`, for people who play the trials themselves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modewright.backends.batch import (
    RANDOM,
    Batch,
    Lineup,
    Outcome,
    Trace,
    brains_of,
    tally_sensors,
)
from modewright.brain import BIAS, Brain, Discrete, Origin, Team, members_of
from modewright.brain.controller import Controller
from modewright.contract.game import GameSpec
from modewright.contract.trial import act_at_random, action_ranges, random_stream
from modewright.core.errors import ModewrightError, quoted, unknown_name
from modewright.runs.evolve import prepare
from modewright.search.choices import best_first, combinations


class Npc:
    """One running brain, with its own memory."""

    def __init__(self, brain: Brain, task: str | None = None) -> None:
        if isinstance(brain, Team):
            raise ModewrightError("a mixed team needs an Npc for each of its `members`.")
        self._interface = interface = brain.interface
        self._controller, self._sensors, self._actions = Controller.of(brain, masked=True)
        self._task = task
        self._rows = {name: row for row, name in enumerate(interface.sensor_names)}
        if BIAS.name in self._rows:
            self._sensors[self._rows.pop(BIAS.name)] = 1
        self._told, self._mode_names = brain.is_told_task, brain.mode_names
        pairs = zip(interface.actions, interface.output_slices)
        allowed = self._controller.allowed[:, 0]
        self._masks = {a.name: allowed[part] for a, part in pairs if isinstance(a, Discrete)}

    @property
    def mode(self) -> str:
        """The name of the mode that acted last."""
        return self._mode_names[self._controller.modes[0]]

    def reset(self) -> None:
        self._controller.reset()

    def step(
        self,
        sensors: Mapping[str, float],
        task: str | None = None,
        allowed: Mapping[str, ArrayLike] | None = None,
    ) -> dict[str, float]:
        """The actions by name. A discrete action is the index of its choice.

        A sensor that is NaN or infinite reads as 0. `allowed` gives, for any discrete actions by
        name, a flag for each choice.
        """
        try:
            values = [float(sensors[name]) for name in self._rows]
        except KeyError as error:
            raise ModewrightError(f"the sensor {error} is missing.") from None
        except (TypeError, ValueError, OverflowError):
            raise ModewrightError(
                f"each sensor should be a number; got {quoted(sensors)}."
            ) from None
        with np.errstate(over="ignore"):
            self._sensors[list(self._rows.values())] = values
        self._allow(allowed or {})
        self._act(self._task_index(task or self._task))
        return {
            action.name: int(value) if isinstance(action, Discrete) else value
            for action, value in zip(self._interface.actions, self._actions.tolist())
        }

    def _allow(self, allowed: Mapping[str, ArrayLike]) -> None:
        self._controller.allowed.fill(True)
        for name, flags in allowed.items():
            if name not in self._masks:
                raise unknown_name("discrete action", name, self._masks)
            mask, given = self._masks[name], np.asarray(flags)
            if given.shape != mask.shape or given.dtype.kind not in "biuf" or not given.any():
                raise ModewrightError(
                    f"{quoted(name)} needs a flag for each of its {len(mask)} choices, and at "
                    f"least one must be true; got {quoted(flags)}."
                )
            mask[:] = given

    def _act(self, task: int) -> None:
        self._controller.step(task)

    def _task_index(self, task: str | None) -> int:
        tasks = self._interface.tasks
        if not tasks or (task is None and not self._told):
            return 0
        if task not in tasks:
            raise unknown_name("task", str(task), tasks)
        return tasks.index(task)


class _RecordedNpc(Npc):
    """An NPC that also notes what a method may ask about: its modes, and what it sensed."""

    def __init__(self, brain: Brain, task: str, keeps_steps: bool) -> None:
        super().__init__(brain, task)
        self.usage = self._controller.usage[0]
        self._keeps_steps, self._fresh = keeps_steps, True
        self.steps: list[tuple[Any, bool, int]] = []

    def reset(self) -> None:
        super().reset()
        self._fresh = True

    def _act(self, task: int) -> None:
        super()._act(task)
        if self._keeps_steps:
            self.steps.append((self._sensors.copy(), self._fresh, task))
        self._fresh = False


class _RandomNpc(_RecordedNpc):
    """Takes the actions that a backend would draw for this `member` of the team."""

    def __init__(
        self, game: GameSpec, member: int, seed: int, task: str, keeps_steps: bool
    ) -> None:
        super().__init__(brains_of(RANDOM, game)[0], task, keeps_steps)
        self._ranges, self._member = action_ranges(game), member
        self._stream = random_stream(seed)
        self._drawn = np.zeros((len(game.actions), game.team_size), np.float32)

    def _act(self, task: int) -> None:
        super()._act(task)
        allowed = self._controller.allowed.repeat(self._drawn.shape[1], axis=1)
        act_at_random(self._ranges, self._stream, self._drawn, allowed)
        self._actions[:] = self._drawn[:, self._member]


@dataclass(frozen=True)
class Trial:
    """One play of `task` for you to make, under `rules`, with one of `npcs` for each of the team.

    Take all of the trial's randomness from `seed`.
    """

    task: str
    seed: int
    rules: Mapping[str, Any]
    npcs: Sequence[_RecordedNpc] = field(repr=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class OutsideGame(GameSpec):
    """A game that only declares its sensors, actions and objectives, since you play it."""


class Evolution:
    """A search whose trials you play. `settings` are those of `evolve`."""

    def __init__(self, game: str | GameSpec, **settings: Any) -> None:
        self._search, self.settings = prepare(game, None, settings)
        if self._search.game.roles:
            raise ModewrightError("ask() and tell() cannot play a game with roles. Use evolve().")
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

    def population(self) -> list[Brain | Team]:
        """The brains, or mixed teams, so far: the best-balanced by training scores first."""
        game, pools = self._search.game, self._search.state.pools
        if not self.generation:
            raise ModewrightError("there is no population before the first tell().")
        choices = combinations(pools, game.scoreboard)
        most = getattr(self.settings, "population", max(len(pool.brains) for pool in pools))
        teams: list[Brain | Team] = []
        for index in best_first(game.scoreboard, choices.scores)[:most]:
            scores = game.scoreboard.named(choices.scores[index])
            origin = Origin(about=game.about, team_size=game.team_size, scores=scores)
            first, *others = (brain.pruned() for brain in members_of(choices[index]))
            teams.append(
                Team((first, *others), origin) if others else replace(first, origin=origin)
            )
        return teams

    def _trials(self, batch: Batch) -> list[Trial]:
        game = self._search.game.at_stage(batch.stage)
        task, keeps_steps = game.tasks[batch.task], batch.traced or batch.observed

        def npc(lineup: Lineup, member: int, seed: int) -> _RecordedNpc:
            if not lineup:
                return _RandomNpc(game, member, seed, task, keeps_steps)
            return _RecordedNpc(lineup[member % len(lineup)], task, keeps_steps)

        return [
            Trial(
                task, seed, game.rule_values, [npc(lineup, i, seed) for i in range(game.team_size)]
            )
            for lineup, seeds in zip(batch.lineups, batch.seeds.tolist())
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
            brains = max(1, len(batch.topologies[place[0] % len(batch.topologies)]))
            for member, npc in enumerate(trial.npcs):
                outcome.usage[place[0], member % brains, :, : npc.usage.shape[1]] += npc.usage
            outcome.steps[place] = max(npc.usage.sum() for npc in trial.npcs)
            trace, readings = _trace(trial.npcs, len(game.interface.sensors)), 0
            if batch.traced:
                outcome.traces.append(trace)
            for sensors, alive in zip(trace.sensors, trace.alive) if batch.observed else ():
                readings = tally_sensors(outcome.sensors[place], readings, sensors, alive)
        return outcome


def _trace(npcs: Sequence[_RecordedNpc], sensor_count: int) -> Trace:
    steps = max(len(npc.steps) for npc in npcs)
    alive, forgetting = np.zeros((2, steps, len(npcs)), np.bool_)
    sensors = np.zeros((steps, sensor_count, len(npcs)), np.float32)
    tasks = np.zeros(steps, np.int64)
    for index, npc in enumerate(npcs):
        for step, noted in enumerate(npc.steps):
            sensors[step, :, index], forgetting[step, index], tasks[step] = noted
            alive[step, index] = True
    return Trace(sensors, alive, forgetting, tasks)

"""Every NPC of a generation's trials, stepped in one call, for a game that works on arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modewright.backends.batch import Batch, Trace
from modewright.brain import Discrete
from modewright.brain.controller import Controller
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError, quoted, unknown_name

# A trial's steps by [npc, task, mode], and what its NPCs sensed, if that was kept.
Played = tuple[Any, Trace | None]


class _Step(NamedTuple):
    sensors: NDArray[np.float32]  # [sensor, trial, npc]
    alive: NDArray[np.bool_]  # [trial, npc]
    forgetting: NDArray[np.bool_]
    tasks: NDArray[np.int64]  # [trial]


class VectorTrials:
    """`tasks`, `seeds` and `rules` have an entry for each trial, and `shape` is (trials, NPCs).

    Arrays have that shape, or any that broadcasts to it. A flat one has an entry for each trial.
    """

    def __init__(self, game: GameSpec, batches: Sequence[Batch]) -> None:
        self._interface = interface = game.interface
        lineups = [
            lineup
            for batch in batches
            for lineup in batch.lineups
            for _ in range(batch.seeds.shape[1])
        ]
        if not all(lineups):
            raise ModewrightError("this method asks for random play, which only ask() can give.")
        sizes = [batch.seeds.size for batch in batches]
        self._tasks = np.repeat([batch.task for batch in batches], sizes)
        self.tasks = [game.tasks[task] for task in self._tasks]
        self.seeds = np.concatenate([batch.seeds.ravel() for batch in batches])
        rules = [game.at_stage(batch.stage).rule_values for batch in batches]
        self.rules = [own for own, size in zip(rules, sizes) for _ in range(size)]
        self.shape = len(lineups), game.team_size
        self._sensors = np.ones((len(interface.sensors), *self.shape), np.float32)
        self._actions = np.zeros((len(interface.actions), *self.shape), np.float32)
        self._allowed = np.ones((interface.output_count, *self.shape), np.bool_)
        self._acting, self._forgetting = np.zeros((2, *self.shape), np.bool_)
        self._is_fresh = np.ones(self.shape, np.bool_)
        self._controller = Controller(
            [lineup[npc % len(lineup)] for lineup in lineups for npc in range(game.team_size)],
            self._sensors.reshape(len(self._sensors), -1),
            self._actions.reshape(len(self._actions), -1),
            self._allowed.reshape(len(self._allowed), -1),
            self._acting.ravel(),
            self._forgetting.ravel(),
        )
        self._keeps_steps = any(batch.traced or batch.observed for batch in batches)
        self._steps: list[_Step] = []

    def step(
        self,
        sensors: Mapping[str, ArrayLike],
        alive: ArrayLike = True,
        *,
        forget: ArrayLike = False,
        tasks: ArrayLike | None = None,
        allowed: Mapping[str, ArrayLike] | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Each action by name. An NPC that is not `alive` rests, and wakes with no memory.

        No NPC is alive in a trial that has ended. `tasks` is each trial's present task, as an
        index. `allowed` gives, for any discrete actions, flags by [trial, npc, choice].
        """
        interface = self._interface
        for row, name in enumerate(interface.sensor_names[1:], 1):
            if name not in sensors:
                raise ModewrightError(f"the sensor {quoted(name)} is missing.")
            self._sensors[row] = self._shaped(name, sensors[name], np.float32)
        living = self._shaped("alive", alive, np.bool_)
        self._allow(allowed or {}, living)
        now = self._tasks if tasks is None else self._shaped("tasks", tasks, np.int64)[:, 0]
        if not 0 <= now.min() <= now.max() < len(interface.tasks):
            raise ModewrightError(f"a task's index is from 0 to {len(interface.tasks) - 1}.")
        self._is_fresh |= self._shaped("forget", forget, np.bool_)
        if self._keeps_steps:
            sensed = self._sensors, living, self._is_fresh & living, now
            self._steps.append(_Step._make(each.copy() for each in sensed))
        for task in np.unique(now).tolist():
            self._acting[:] = living & (now == task)[:, None]
            self._forgetting[:] = self._is_fresh
            self._controller.step(task)
        self._is_fresh[:] = ~living
        return {
            action.name: values.astype(np.int64 if isinstance(action, Discrete) else np.float64)
            for action, values in zip(interface.actions, self._actions)
        }

    def _shaped(self, name: str, values: ArrayLike, kind: type, *more: int) -> NDArray[Any]:
        shape = (*self.shape, *more)
        try:
            with np.errstate(over="ignore"):
                array: NDArray[Any] = np.asarray(values, kind)
            # Left to NumPy, a flat array would be taken as one for each NPC, not for each trial.
            is_by_trial = array.ndim == len(shape) - 1
            return np.broadcast_to(array[:, None] if is_by_trial else array, shape)
        except (TypeError, ValueError):
            raise ModewrightError(
                f"{quoted(name)} should be numbers of the shape {shape}; got {quoted(values)}."
            ) from None

    def _allow(self, allowed: Mapping[str, ArrayLike], living: NDArray[np.bool_]) -> None:
        parts = self._interface.discrete_outputs
        self._allowed.fill(True)
        for name, flags in allowed.items():
            if name not in parts:
                raise unknown_name("discrete action", name, parts)
            mask = self._allowed[parts[name]]
            mask[:] = np.moveaxis(self._shaped(name, flags, np.bool_, len(mask)), -1, 0)
            if (living & ~mask.any(axis=0)).any():
                raise ModewrightError(f"{quoted(name)} needs an allowed choice for every NPC.")

    def played(self) -> list[Played]:
        usage = self._controller.usage.reshape(*self.shape, *self._controller.usage.shape[1:])
        if not self._steps:
            return [(each, None) for each in usage]
        sensors, alive, forgetting, tasks = map(np.array, zip(*self._steps))
        ends = [np.flatnonzero(each).max(initial=-1) + 1 for each in alive.sum(axis=2).T]
        return [
            (usage[i], Trace(sensors[:n, :, i], alive[:n, i], forgetting[:n, i], tasks[:n, i]))
            for i, n in enumerate(ends)
        ]

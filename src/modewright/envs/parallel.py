"""Any game as a PettingZoo `ParallelEnv` with vector rewards, for other learners to play."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from modewright.brain.interface import Discrete
from modewright.contract.game import GameSpec
from modewright.contract.trial import action_ranges
from modewright.contract.world import GameWorld, open_world
from modewright.core.errors import ModewrightError, quoted
from modewright.envs.worlds import EnvWorld

Table = dict[str, Any]


class ParallelGame(ParallelEnv):
    """One task of a game. An observation is the NPC's `sensor_names`, in the game's own units.

    A reward is the step's change in each of `objective_names`, turned so that more is better, so
    the rewards of a trial add up to its scores. PettingZoo's agents cannot return and our NPCs can,
    so all stay until the trial ends. While one is dead, it observes only zeros, even for the bias,
    its action is ignored, and its info says so. In a game with masks, the info has an
    `action_mask`, in the form that the action space's `sample` takes.
    """

    def __init__(self, game: GameSpec, task: str | None = None) -> None:
        if game.roles:
            raise ModewrightError(f"{game.name} has roles, which `parallel_env` cannot show.")
        self.game, self.render_mode = game, None
        self.metadata = {"name": game.name, "render_modes": [], "is_parallelizable": True}
        self._task = 0 if task is None else game.trial_task(task)
        board, columns = game.scoreboard, game.scoreboard.objectives_of(self._task)
        self._fields, self._signs = board.column_fields[columns], board.signs[columns, np.newaxis]
        self.sensor_names = game.interface.sensor_names
        self.objective_names = [board.names[column] for column in columns]
        self.possible_agents = [f"npc_{npc}" for npc in range(game.team_size)]
        self.agents: list[str] = []
        self.observation_spaces = {a: _box(len(self.sensor_names)) for a in self.possible_agents}
        self.reward_spaces = {a: _box(len(columns)) for a in self.possible_agents}
        self.action_spaces = {a: _action_space(game) for a in self.possible_agents}
        self._is_table = isinstance(_action_space(game), spaces.Dict)
        self._ranges = action_ranges(game).T[..., np.newaxis]
        self._world = open_world(game)
        self._twin: GameWorld | None = None
        self._random = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reward_space(self, agent: str) -> spaces.Box:
        return self.reward_spaces[agent]

    def reset(self, seed: int | None = None, options: Table | None = None) -> tuple[Table, Table]:
        """`seed` is the trial's own, and fixes those of later trials that are given none."""
        if seed is None:
            seed = int(self._random.integers(2**31))
        else:
            self._random = np.random.default_rng(seed)
        self._seed = seed
        self._world.start(self._task, seed)
        self._gains = np.zeros((len(self._fields), len(self.possible_agents)))
        self.agents = list(self.possible_agents)
        return self._observe()

    def step(self, actions: Mapping[str, Any]) -> tuple[Table, Table, Table, Table, Table]:
        world, agents = self._world, self.agents
        if not agents:
            raise ModewrightError("no trial is under way. Call reset() first.")
        if not world.done:
            self._act(actions)
            world.step()
        gains = world.scores()[self._fields] * self._signs
        rewards = dict(zip(agents, np.ascontiguousarray((gains - self._gains).T, np.float32)))
        self._gains = gains
        observations, infos = self._observe()
        if world.done:
            self.agents = []
        is_cut = world.done and self._was_out_of_time()
        terminated = dict.fromkeys(agents, world.done and not is_cut)
        return observations, rewards, terminated, dict.fromkeys(agents, is_cut), infos

    def close(self) -> None:
        self._world.close()

    def _was_out_of_time(self) -> bool:
        """Whether a time limit ended the trial.

        A game only says that it is done. Its clock was the cause if the trial's first state, moved
        to the last step, ends too, and does not when it is moved to the step before.
        """
        world = self._world
        if isinstance(world, EnvWorld):
            return world.truncated
        if not isinstance(world, GameWorld):
            return False
        last_step, endings = int(world.state.clock), []
        twin = self._twin = self._twin or GameWorld(world.game)
        # The game never met such a state, and need not cope with it.
        with suppress(Exception):
            for step in (last_step - 1, last_step):
                twin.start(self._task, self._seed)
                twin.state.clock, twin.actions[:] = step - 1, world.actions
                twin.step()
                endings.append(twin.done)
        return endings == [False, True]

    def _observe(self) -> tuple[Table, Table]:
        world = self._world
        sensors = np.where(world.alive[:, np.newaxis], world.sensors.T, np.float32(0))
        task = self.game.tasks[world.task]
        infos = [{"alive": alive, "task": task} for alive in world.alive.tolist()]
        for npc, info in enumerate(infos if len(world.allowed) else ()):
            info["action_mask"] = self._mask(world.allowed[:, npc] | ~world.alive[npc])
        return dict(zip(self.agents, sensors.copy())), dict(zip(self.agents, infos))

    def _mask(self, allowed: NDArray[np.bool_]) -> Any:
        interface = self.game.interface
        masks = {
            action.name: allowed[part].astype(np.int8) if isinstance(action, Discrete) else None
            for action, part in zip(interface.actions, interface.output_slices)
        }
        if self._is_table:
            return masks
        return tuple(masks.values()) if len(masks) > 1 else masks.popitem()[1]

    def _act(self, actions: Mapping[str, Any]) -> None:
        chosen, names = self._world.actions, self.game.interface.action_names
        chosen.fill(0)
        for npc in np.flatnonzero(self._world.alive).tolist():
            action = actions[self.agents[npc]]
            chosen[:, npc] = np.ravel(
                [action[name] for name in names] if self._is_table else action
            )
        # A compiled game trusts its actions, and may use one as an index.
        low, high, is_discrete = self._ranges
        inside = np.clip(chosen, low, high)
        if np.isnan(chosen).any() or (is_discrete * (inside != chosen)).any():
            raise ModewrightError(f"an action is outside its space: {quoted(dict(actions))}.")
        chosen[:] = inside
        if forbidden := self._world.forbidden_choice():
            name, agent = forbidden[0], self.agents[forbidden[1]]
            raise ModewrightError(
                f"{agent}'s choice of {quoted(name)} is not allowed: see its info's action_mask."
            )


def _box(size: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (size,), np.float32)


def _action_space(game: GameSpec) -> spaces.Space[Any]:
    counts = [len(action.choices) for action in game.actions if isinstance(action, Discrete)]
    if not counts:
        return spaces.Box(*action_ranges(game).T[:2].astype(np.float32))
    if len(counts) == len(game.actions):
        return spaces.Discrete(counts[0]) if len(counts) == 1 else spaces.MultiDiscrete(counts)
    return spaces.Dict(
        {
            action.name: spaces.Discrete(len(action.choices))
            if isinstance(action, Discrete)
            else spaces.Box(action.low, action.high, (), np.float32)
            for action in game.actions
        }
    )

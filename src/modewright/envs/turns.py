"""An environment that is played in turns, behind PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

Table = dict[Any, Any]


class TurnByTurn(ParallelEnv):
    """A step is one agent's turn, and `agents` holds only the agent to move."""

    has_turns = True

    def __init__(self, env: AECEnv) -> None:
        self.env, self.agents = env, list[Any]()
        self.metadata, self.possible_agents = getattr(env, "metadata", {}), env.possible_agents
        self.render_mode = getattr(env, "render_mode", None)
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.render, self.close = env.render, env.close
        self._has_paid = False

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped

    def reset(self, seed: int | None = None, options: Table | None = None) -> tuple[Table, Table]:
        self.env.reset(seed=seed)
        return self._next_turn()

    def step(self, actions: Mapping[Any, Any]) -> tuple[Table, Table, Table, Table, Table]:
        env = self.env
        env.step(actions[self.agents[0]])
        # Copied, since an agent that leaves is removed from each.
        results = dict(env.rewards), dict(env.terminations), dict(env.truncations)
        observations, infos = self._next_turn()
        return observations, *results, infos

    def _next_turn(self) -> tuple[Table, Table]:
        env = self.env
        while env.agents:
            agent = env.agent_selection
            if not self._has_paid:
                self._require_rewards_kept()
            if not (env.terminations[agent] or env.truncations[agent]):
                self.agents = [agent]
                return {agent: env.observe(agent)}, {agent: env.infos.get(agent)}
            env.step(None)
        self.agents = []
        return {}, {}

    def _require_rewards_kept(self) -> None:
        """`last()` alone would miss what is owed to the others when a trial is cut short."""
        self._has_paid = any(map(np.any, self.env.rewards.values()))
        if not self._has_paid and np.any(self.env.last(observe=False)[1]):
            raise ValueError(
                "last() gives a reward that `rewards` has not held. `rewards` must keep a step's "
                "rewards until the next step, so clear it as `step` begins, and not as it ends"
            )

"""Playing trials of a Gymnasium environment, or of a PettingZoo parallel one."""

import json
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.contract.world import HostedGame, World
from modewright.envs import codec
from modewright.envs.factory import OBEY_MASKS, Factory
from modewright.envs.generators import reseed_spaces, seed_spaces, seeded_globals
from modewright.envs.masks import KEY, LateMask, has_choices, mask_decoder, mask_of
from modewright.envs.spaces import Agent, AgentMapping


@dataclass(frozen=True, kw_only=True, eq=False)
class EnvGame(HostedGame):
    """What a world needs to know of the environments that are a game's tasks."""

    factories: Sequence[Factory]
    mapping: AgentMapping
    step_limits: Sequence[int]
    tasks_without_a_limit: Sequence[int]  # that the environment or the user has stated
    reward_shapes: Sequence[tuple[int, ...]]
    # Remedies for environments that would not play the same from the same seed.
    uses_globals: bool = False  # each trial seeds the global generators
    is_remade: bool = False  # each trial gets a new environment, since `reset` leaves state behind
    random_scores: Sequence[NDArray[np.float64]] = field(default=(), repr=False)

    @property
    def how_to_name_sides(self) -> str:
        alone = json.dumps([[str(agent.name)] for agent in self.mapping.agents[0]])
        example = f"--set 'rules.sides={alone}'"
        return f"Name the sides, with the agents or the roles on each, as in {example}."

    def open(self) -> "EnvWorld":
        return (PettingZooWorld if self.factories[0].is_parallel else GymnasiumWorld)(self)


class _Codec(NamedTuple):
    npc: int
    decode: codec.Decoder
    encode: codec.Encoder
    decode_mask: Callable[[Any, Any], None] | None


class EnvWorld(World):
    """`truncated` says that a limit on steps ended the trial: ours, or the environment's own."""

    game: EnvGame

    def __init__(self, game: EnvGame) -> None:
        self.game = game
        sensors, team = game.interface.sensors, game.team_size
        # A sensor that an agent lacks rests at its offset, which a brain reads as 0.
        self._resting = np.array([[1.0], *([each.offset] for each in sensors[1:])], np.float32)
        self.sensors = np.repeat(self._resting, team, axis=1)
        self.actions = np.zeros((len(game.actions), team), np.float32)
        self.allowed = np.ones((game.interface.mask_rows, team), np.bool_)
        self.alive, self.forgetting = np.zeros(team, np.bool_), np.zeros(team, np.bool_)
        self.task, self.done, self.truncated = -1, True, False
        self._envs: dict[int, tuple[Any, list[Any]]] = {}  # by task, each with its spaces
        # Closed only all together: closing one may shut down pygame for the others.
        self._made = ExitStack()
        self._globals = ExitStack()
        self._unrenderable: set[int] = set()

    def start(self, task: int, seed: int) -> None:
        if self.game.is_remade:
            self.close()
        if task not in self._envs:
            self._keep(task, self.game.factories[task].make(self.game.rule_values))
        if task != self.task:
            self._enter(task)
        self._seed, self._returns = seed, [0.0] * len(self._codecs)
        self._steps_left = self.game.step_limits[task]
        self.done = self.truncated = False
        self.forgetting.fill(True)
        self._begin(*self._reset())

    def scores(self) -> NDArray[np.float64]:
        scores = np.zeros((len(self.game.scoreboard.fields), len(self.alive)))
        for npc, total in enumerate(self._returns):
            scores[self._fields, npc] = total
        # A team's score is a mean, which the NPCs that this task does not need must leave alone.
        agents = len(self._returns)
        if agents < len(self.alive):
            scores[:, agents:] = scores[:, :agents].mean(axis=1, keepdims=True)
        return scores

    def picture(self) -> NDArray[np.uint8] | None:
        """A world that is not asked before its first step has no pictures of that trial."""
        # Some environments render in every step once they may, so training never lets them.
        if getattr(self._env, "render_mode", None) != "rgb_array" and not self._start_rendering():
            return None
        frame = self._env.render()
        return None if frame is None else np.array(frame, np.uint8)

    def close(self) -> None:
        self._globals.close()
        self._envs.clear()
        self._made.close()

    @abstractmethod
    def _begin(self, observation: Any, info: Any) -> None: ...

    def _keep(self, task: int, env: Any) -> None:
        self._made.callback(self.game.factories[task].close, env)
        self._envs[task] = env, seed_spaces(env)

    def _enter(self, task: int) -> None:
        game, board = self.game, self.game.scoreboard
        self.task, self._reward_shape = task, game.reward_shapes[task]
        self._fields = list(dict.fromkeys(board.column_fields[board.columns_of(task)].tolist()))
        self.sensors[:], self.allowed[:] = self._resting, True
        self._codecs = {
            agent.name: _Codec(
                npc,
                codec.observation_decoder(
                    agent.observation_space, self.sensors[agent.sensors, npc]
                ),
                codec.action_encoder(agent.action_space, self.actions[agent.actions, npc]),
                self._mask_decoder(agent, npc),
            )
            for npc, agent in enumerate(game.mapping.agents[task])
        }

    def _mask_decoder(self, agent: Agent, npc: int) -> Callable[[Any, Any], None] | None:
        """A function that takes in an agent's mask, given its observation and its info."""
        if not len(self.allowed):
            obeys = self.game.rule_values.get(OBEY_MASKS, True)
            return self._refuse_mask if obeys and has_choices(agent.action_space) else None
        outputs = self.game.interface.output_slices[agent.actions]
        column = self.allowed[outputs[0].start : outputs[-1].stop, npc]
        decode = mask_decoder(agent.action_space, column)
        is_alone = not self.game.factories[self.task].is_parallel

        def decode_mask(observation: Any, info: Any) -> None:
            mask = mask_of(self._env if is_alone else None, observation, info)
            try:
                decode(mask)
            except ValueError as error:
                steps = self.game.step_limits[self.task] - self._steps_left
                whose = "" if is_alone else f", for {agent.name}"
                raise ValueError(f"after step {steps:,}{whose}, {error}") from None

        return decode_mask

    def _refuse_mask(self, observation: Any, info: Any) -> None:
        if isinstance(info, dict) and info.get(KEY) is not None:
            raise LateMask(
                f"{self.game.name} has given an action mask, but gave none in random play as it "
                f"loaded. Evolve it with --set rules.{OBEY_MASKS}=true, or false to ignore masks."
            )

    def _reset(self) -> tuple[Any, Any]:
        self._env, spaces = self._envs[self.task]
        if self.game.uses_globals:
            self._globals.close()
            self._globals.enter_context(seeded_globals(self._seed))
        reseed_spaces(spaces, self._seed)
        return codec.reset_results(self._env.reset(seed=self._seed))

    def _end(self, truncated: bool) -> None:
        self.done, self.truncated = True, truncated
        self._globals.close()

    def _start_rendering(self) -> bool:
        """Replace the environment with a twin that renders, if the trial has only just begun."""
        if self.task in self._unrenderable or self._steps_left < self.game.step_limits[self.task]:
            return False
        twin = self.game.factories[self.task].rendering_twin(self._env, self.game.rule_values)
        if twin is None:
            self._unrenderable.add(self.task)
            return False
        self._keep(self.task, twin)
        self._reset()
        if self.done:
            self._globals.close()
        return True


class GymnasiumWorld(EnvWorld):
    def step(self) -> None:
        result = self._env.step(self._encode())
        observation, reward, terminated, truncated, info = codec.step_results(result)
        self._returns[0] += codec.decoded_reward(reward, self._reward_shape)
        self._steps_left -= 1
        if terminated or truncated or not self._steps_left:
            self._end(truncated=not terminated)
        else:
            self._decode(observation)
            if self._decode_mask:
                self._decode_mask(observation, info)

    def _begin(self, observation: Any, info: Any) -> None:
        [(_, self._decode, self._encode, self._decode_mask)] = self._codecs.values()
        self.alive[0] = True
        self._decode(observation)
        if self._decode_mask:
            self._decode_mask(observation, info)


class PettingZooWorld(EnvWorld):
    def step(self) -> None:
        codecs = self._codecs
        actions = {agent: codecs[agent].encode() for agent in self._acting}
        self._steps_left -= 1
        result = self._env.step(actions)
        observations, rewards, terminated, truncated, infos = codec.step_results(result)
        # Every reward counts, also the last one of an agent that has just left `agents`.
        for agent, reward in rewards.items():
            if agent in codecs:
                self._returns[codecs[agent].npc] += codec.decoded_reward(reward, self._reward_shape)
        acting = [a for a in self._env.agents if not (terminated.get(a) or truncated.get(a))]
        if acting and self._steps_left:
            self._observe(observations, infos, acting)
        else:
            self._end(truncated=bool(acting) or not all(map(terminated.get, actions)))

    def _begin(self, observation: Any, info: Any) -> None:
        # Where agents take turns, those that have moved: they wait with their memories kept.
        self._waiting: set[int] | None = set() if hasattr(self._env, "has_turns") else None
        self._observe(observation, info, self._env.agents)
        if not self._acting:
            self._end(truncated=False)

    def _observe(self, observations: Any, infos: Any, acting: list[Any]) -> None:
        self._acting = list(acting)
        self.alive.fill(False)
        for agent in acting:
            npc, decode, _, decode_mask = self._codecs[agent]
            self.alive[npc] = True
            if self._waiting is not None:
                self.forgetting[npc] = npc not in self._waiting
                self._waiting.add(npc)
            decode(observations[agent])
            if decode_mask:
                decode_mask(observations[agent], (infos or {}).get(agent))

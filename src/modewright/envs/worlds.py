"""Playing trials of a Gymnasium environment, or of a PettingZoo parallel one."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain import Brain
from modewright.brain.program import packed, program_of
from modewright.contract.world import Announcer, SelfPlaying, World
from modewright.envs.generators import globals_restorer, seed_globals
from modewright.envs.intake import Intake, Part
from modewright.envs.spaces import Writer, members_of, parts_of, writer
from modewright.envs.stepping import CUT, GOES_ON, Wiring, one_step, whole_trials

if TYPE_CHECKING:
    from modewright.envs.environment import Environment


class _Port(NamedTuple):
    npc: int
    intake: Intake
    write: Writer


class OutsideWorld(World):
    """`was_cut` says that the trial was ended by the step cap, and not by the environment."""

    game: "Environment"

    def __init__(self, game: "Environment") -> None:
        self.game = game
        sensors, team = game.interface.sensors, game.team_size
        # A sensor that an agent lacks rests at its offset, which a brain reads as 0.
        self._resting = np.array([[1.0], *([each.offset] for each in sensors[1:])], np.float32)
        self.sensors = np.repeat(self._resting, team, axis=1)
        self.actions = np.zeros((len(game.actions), team), np.float32)
        self.alive, self.forgetting = np.zeros(team, np.bool_), np.zeros(team, np.bool_)
        self.task, self.done, self.was_cut = -1, True, False
        self._envs: dict[int, Any] = {}
        # Closed only all together: closing one may shut down pygame for the others.
        self._made = ExitStack()
        self._restore_globals: Callable[[], None] | None = None
        self._unpaintable: set[int] = set()
        # The actions of the trial so far, from which `picture` can play it again.
        self._played: list[Any] = []

    def start(self, task: int, seed: int) -> None:
        self._prepare(task, seed)
        self._played.clear()
        self.done = self.was_cut = False
        self.forgetting.fill(True)
        self._reset(seed)

    def picture(self) -> NDArray[np.uint8] | None:
        # Some environments paint in every step once they may, so training never lets them.
        if getattr(self._env, "render_mode", None) != "rgb_array" and not self._start_painting():
            return None
        frame = self._env.render()
        return None if frame is None else np.array(frame, np.uint8)

    def close(self) -> None:
        self._return_globals()
        self._envs.clear()
        self._made.close()

    def _prepare(self, task: int, seed: int) -> None:
        """Have the task's environment at hand, and ready to be reset."""
        if self.game.is_remade:
            self.close()
        if task not in self._envs:
            self._keep(task, self.game.makers[task].make(self.game.rule_values))
        if task != self.task:
            self._enter(task)
        self._env, self._seed = self._envs[task], seed
        if self.game.uses_globals:
            self._borrow_globals()

    def _enter(self, task: int) -> None:
        self.task, self._cap = task, self.game.step_caps[task]
        self.sensors[:] = self._resting
        self._ports: dict[Any, _Port] = {}
        for npc, seat in enumerate(self.game.seating.seats[task]):
            self.sensors[seat.sensors, npc] = 0
            intake = Intake("observation", parts_of(seat.observation_space), seat.sensors.start)
            write = writer(seat.action_space, self.actions[seat.actions, npc])
            self._ports[seat.agent] = _Port(npc, intake, write)

    def _keep(self, task: int, env: Any) -> None:
        self._envs[task] = env
        self._made.callback(self.game.makers[task].close, env)

    def _borrow_globals(self) -> None:
        # Saving and restoring them takes ten times as long as seeding them.
        self._restore_globals = self._restore_globals or globals_restorer()
        seed_globals(self._seed)

    def _return_globals(self) -> None:
        if self._restore_globals:
            self._restore_globals()
        self._restore_globals = None

    def _end(self, was_cut: bool) -> None:
        self.done, self.was_cut = True, was_cut
        self._return_globals()

    def _start_painting(self) -> bool:
        if self.task in self._unpaintable:
            return False
        painter = self.game.makers[self.task].painter(self._env, self.game.rule_values)
        if painter is None:
            self._unpaintable.add(self.task)
            return False
        self._env = painter
        self._keep(self.task, painter)
        self._borrow_globals()
        painter.reset(seed=self._seed)
        for action in self._played:
            painter.step(action)
        if self.done or not self.game.uses_globals:
            self._return_globals()
        return True

    def _blank_scores(self) -> NDArray[np.float64]:
        return np.zeros((len(self.game.scoreboard.fields), len(self.alive)))

    @abstractmethod
    def _reset(self, seed: int) -> None: ...


class GymnasiumWorld(OutsideWorld, SelfPlaying):
    def play(
        self,
        brains: Sequence[Brain],
        task: int,
        seeds: NDArray[np.int64],
        results: tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]],
        announce: Announcer,
    ) -> None:
        def begin(seed: int) -> tuple[Any, Any]:
            announce(seed)
            self._prepare(task, seed)
            return self._env.reset(seed=seed)[0], self._env.step

        if task != self.task:
            self._enter(task)
        programs, starts, rows = packed([program_of(brain, task) for brain in brains])
        ports = self.sensors, self.actions, self.alive, self.forgetting
        try:
            whole_trials()(
                self._wiring,
                id(begin),
                id(self._port.write),
                id(self._choices),
                self._cap,
                programs,
                starts,
                np.array(seeds, np.int64, order="C"),
                *results,
                np.zeros(rows, np.float32),
                np.zeros(1, np.int32),
                (*(each[np.newaxis] for each in ports), np.array([task])),
            )
        finally:
            self._end(was_cut=False)

    def step(self) -> None:
        step, action = self._env.step, self._port.write()
        self._played.append(action)
        is_last = len(self._played) == self._cap
        status = one_step()(self._wiring, id(step), id(action), is_last, self._scores)
        if status != GOES_ON:
            self._end(was_cut=status == CUT)

    def scores(self) -> NDArray[np.float64]:
        return self._scores.copy()

    def _enter(self, task: int) -> None:
        super()._enter(task)
        [self._port] = self._ports.values()
        width, fields = self.game.reward_widths[task], np.array(self.game.reward_fields[task])
        self._rewards = Intake("reward", [Part((), (width,) if width else ())])
        self._wiring = Wiring(self._port.intake.tables, self._rewards.tables, fields, self.sensors)
        self._choices = members_of(self.game.seating.seats[task][0].action_space)
        self.alive[0] = True

    def _reset(self, seed: int) -> None:
        self._scores = self._blank_scores()
        self._port.intake.read(self._env.reset(seed=seed)[0], self.sensors, 0)


class PettingZooWorld(OutsideWorld):
    def _reset(self, seed: int) -> None:
        self._rewards: list[list[Any]] = [[] for _ in self._ports]
        self._observe(self._env.reset(seed=seed)[0], self._env.agents)

    def step(self) -> None:
        ports = self._ports
        actions = {agent: ports[agent].write() for agent in self._acting}
        observations, rewards, terminated, truncated, _ = self._env.step(actions)
        self._played.append(actions)
        # Every reward counts, also the last one of an agent that has just left `agents`.
        for agent, reward in rewards.items():
            if agent in ports:
                copy = reward if isinstance(reward, float) else np.array(reward)
                self._rewards[ports[agent].npc].append(copy)
        acting = [a for a in self._env.agents if not (terminated.get(a) or truncated.get(a))]
        self._observe(observations, acting)

    def _observe(self, observations: Any, acting: list[Any]) -> None:
        self._acting = list(acting)
        if not acting or len(self._played) == self._cap:
            self._end(was_cut=bool(acting))
            return
        self.alive.fill(False)
        for agent in acting:
            npc, intake, _ = self._ports[agent]
            self.alive[npc] = True
            intake.read(observations[agent], self.sensors, npc)

    def scores(self) -> NDArray[np.float64]:
        scores, fields = self._blank_scores(), self.game.reward_fields[self.task]
        for npc, rewards in enumerate(self._rewards):
            scores[fields, npc] = np.array(rewards, float).reshape(-1, len(fields)).sum(axis=0)
        # A team's score is a mean, which the NPCs that this task does not need must leave alone.
        agents = len(self._rewards)
        if agents < len(self.alive):
            scores[:, agents:] = scores[:, :agents].mean(axis=1, keepdims=True)
        return scores

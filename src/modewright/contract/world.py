"""One trial at a time, a step at a time: for replays, play, checks and plain-Python games."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from modewright.contract.game import Conditions, Game, GameSpec
from modewright.contract.records import Layout
from modewright.contract.shapes import Shape
from modewright.contract.trial import SCORE, START, STEP, command_kernel, trial_command
from modewright.contract.views import plain_view
from modewright.core.errors import ModewrightError

T = TypeVar("T")


class World(ABC):
    """A running game. Its arrays are filled in place, and are the same ones for its whole life.

    After `start` and after each `step` that does not end the trial, `sensors[sensor, npc]` is
    fresh; write `actions[action, npc]` before the next `step`. Sensors are in the order of
    `game.interface`, so row 0 is the bias. A discrete action is its index, and must be one that is
    `allowed[output, npc]`; that has no rows in a game without masks.
    """

    game: GameSpec
    sensors: NDArray[np.float32]
    actions: NDArray[np.float32]
    allowed: NDArray[np.bool_] = np.ones((0, 1), np.bool_)
    alive: NDArray[np.bool_]
    forgetting: NDArray[np.bool_]
    task: int
    done: bool

    @abstractmethod
    def start(self, task: int, seed: int) -> None: ...

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def scores(self) -> NDArray[np.float64]:
        """The scores so far, by [field of the scoreboard, npc]."""

    def forbidden_choice(self) -> tuple[str, int] | None:
        """An action and a living NPC for which `actions` holds a choice that is not allowed."""
        interface = self.game.interface
        for name, part in interface.masked_outputs.items():
            chosen = self.actions[interface.action_names.index(name)].astype(int)
            is_allowed = self.allowed[part][chosen, np.arange(len(chosen))]
            for npc in np.flatnonzero(self.alive & ~is_allowed).tolist():
                return name, npc
        return None

    def draw(self) -> list[Shape]:
        return []

    def picture(self) -> NDArray[np.uint8] | None:
        """The scene as RGB pixels, for a world that paints itself and has no shapes."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release whatever the world holds."""


class HostedGame(GameSpec, ABC):
    """A game whose trials something else runs, such as an environment."""

    # For each task, `[trial, field, npc]` of any random play that loading it has seen.
    random_scores: Sequence[NDArray[np.float64]] = ()

    @abstractmethod
    def open(self) -> World: ...


def open_world(game: GameSpec) -> World:
    """A world in which to play trials a step at a time."""
    if isinstance(game, Game):
        return GameWorld(game)
    if isinstance(game, HostedGame):
        return game.open()
    raise ModewrightError(f"{game.name} is played outside Modewright: use ask() and tell().")


class Worlds(AbstractContextManager["Worlds"]):
    """A world for each of a game's stages, opened when it is first needed."""

    def __init__(self, game: GameSpec) -> None:
        self.game = game
        self._open: dict[Conditions, World] = {}

    def __exit__(self, *_: object) -> None:
        self.close()

    def at(self, stage: Conditions) -> World:
        if stage not in self._open:
            self._open[stage] = open_world(self.game.at_stage(stage))
        return self._open[stage]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


class GameWorld(World):
    """A `Game`'s functions, compiled or not as the game says. `state` is the trial's state."""

    game: Game

    def __init__(self, game: Game) -> None:
        self.game = game
        layout = Layout(game)
        trials, allowed = layout.new_trials(layout.rule_record(game))
        self._trials, view = trials, partial(plain_view, game)
        self.state, self.rules = view(trials["states"][:1], "state"), view(trials["rules"], "rules")
        self.sensors, self.allowed = trials["sensors"][0], allowed[0]
        self._scores = trials["scores"].reshape(-1, game.team_size)
        # The game has a copy of its own, in which discrete actions become integers.
        self.actions, self._actions = np.zeros_like(trials["actions"][0]), trials["actions"][0]
        self.alive, self.forgetting = trials["states"]["alive"][0], trials["forgetting"][0]
        self.task, self.done = 0, True
        if game.compiled:
            self._command = partial(command_kernel(layout), trials.base.ctypes.data)
            return
        command = trial_command(layout)
        if game.bounds_checks:
            # Left alone, NumPy's numbers only warn when divided by 0.
            command = np.errstate(divide="raise", invalid="raise")(command)
        plain = SimpleNamespace(**{name: trials[name] for name in trials.dtype.names})
        plain.states, plain.rules = [self.state], [self.rules]
        for role in ("sensor", "action", "score"):
            setattr(plain, f"{role}_records", [view(trials[f"{role}_records"][:1], f"{role}s")])
        self._command = partial(command, plain)

    def start(self, task: int, seed: int) -> None:
        self._run(START, task, seed & 0xFFFFFFFF)

    def step(self) -> None:
        self._actions[:] = self.actions
        self._run(STEP, 0, 0)

    def scores(self) -> NDArray[np.float64]:
        self.look(lambda *_: self._command(SCORE, 0, 1, 0, 0))
        return np.array(self._scores)

    def draw(self) -> list[Shape]:
        draw = self.game.draw
        return self.look(lambda state, rules: list(draw(state, rules))) if draw else []

    def look(self, function: Callable[[Any, Any], T]) -> T:
        """`function(state, rules)`, with its writes undone: watching must not change a trial."""
        state = self._trials["state_bytes"][0]
        before = state.copy()
        try:
            return function(self.state, self.rules)
        finally:
            state[:] = before

    def control(self, controls: Mapping[str, float]) -> None:
        """Hand the player's part to a person, whose keys now give these values."""
        self.state.played = True
        for name, value in controls.items():
            setattr(self.state.controls, name, value)

    @property
    def memory(self) -> tuple[NDArray[Any], ...]:
        """The arrays that hold the whole trial. Copying them to another world moves it there."""
        return self._trials["state_bytes"][:1], self.sensors, self.actions, self._scores

    def _run(self, command: int, task: int, seed: int) -> None:
        self._command(command, 0, 1, int(task), int(seed))
        self.task, self.done = int(self.state.task), bool(self.state.done)

"""A world played one move at a time, whose last move can be made again as plain Python."""

from collections.abc import Callable
from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np

from modewright.backends.tracing import changes, lines_limited
from modewright.contract.game import GameSpec
from modewright.contract.trial import NEVER_ENDS, NO_SUCH_TASK, NOT_FINITE
from modewright.contract.world import GameWorld
from modewright.core.blame import at_lines, blamed, definition_of, users_frames
from modewright.core.errors import GameError
from modewright.jit.mistakes import ENDLESS_LOOP

LINES_IN_A_MOVE = 10_000_000
# Enough to get inside a loop that compiled code has already found to be endless.
_LINES_INTO_A_LOOP = 500_000
_BAD_SCORE = "a score is not a finite number"


class Rehearsal:
    """Only the failing move is made again, so rounding has no time to lead it elsewhere."""

    def __init__(self, game: GameSpec) -> None:
        self.world = game.open()
        self.steps = 0
        self._last_move: Callable[[Any], Any] = methodcaller("scores")
        self._before: list[Any] = []

    def start(self, task: int, seed: int) -> None:
        self.steps = 0
        self._make(methodcaller("start", task, seed))

    def step(self) -> None:
        self.steps += 1
        self._make(methodcaller("step"))

    def score(self) -> None:
        if not np.isfinite(self._make(methodcaller("scores"))).all():
            raise ValueError(_BAD_SCORE)

    def _make(self, move: Callable[[Any], Any]) -> Any:
        self._last_move = move
        if isinstance(self.world, GameWorld):
            self._before = [array.copy() for array in self.world.memory]
        return move(self.world)

    def explain(self, error: BaseException) -> str:
        """The user's lines that caused `error` in the last move, and the reason."""
        if isinstance(error, GameError) or not isinstance(self.world, GameWorld):
            return blamed(error)
        if str(error) == NEVER_ENDS:
            return at_lines(definition_of(self.world.game.step), f"{NEVER_ENDS}.")
        if self.world.game.compiled:
            # Cached code names the lines that it had when it was compiled.
            error = error.with_traceback(None)
        elif users_frames(error):
            return blamed(error)
        plain = GameWorld(replace(self.world.game, compiled=False, bounds_checks=True))
        if str(error) in (NOT_FINITE, _BAD_SCORE, NO_SUCH_TASK):
            return self._blame_value(plain) or blamed(error)
        is_endless = str(error) == ENDLESS_LOOP
        try:
            with lines_limited(_LINES_INTO_A_LOOP if is_endless else LINES_IN_A_MOVE):
                self._repeat(plain)
        except Exception as plain_error:
            return blamed(plain_error if users_frames(plain_error) else error)
        return blamed(error)

    def _repeat(self, plain: GameWorld) -> None:
        self._rewind(plain)
        self._last_move(plain)

    def _rewind(self, plain: GameWorld) -> None:
        for array, saved in zip(plain.memory, self._before):
            array[...] = saved

    def _blame_value(self, plain: GameWorld) -> str | None:
        """The line that last wrote a value which the contract forbids."""
        self._rewind(plain)
        written = changes(lambda: self._last_move(plain), lambda: _bad_value(plain), most=1000)
        if written and written[-1].value:
            return at_lines(*written[-1])
        try:
            self._repeat(plain)
        except Exception as error:  # Plain Python may already refuse what led to the value.
            return blamed(error)
        return None


def _bad_value(world: GameWorld) -> str | None:
    game, (*_, scores) = world.game, world.memory
    if not 0 <= world.state.task < len(game.tasks):
        return f"{NO_SUCH_TASK}: it is {world.state.task}."
    tables = (
        ("sensor", game.interface.sensor_names, np.where(world.alive, world.sensors, 0)),
        ("score", game.scoreboard.fields, scores),
    )
    for kind, names, values in tables:
        for row, npc in np.argwhere(~np.isfinite(values)):
            return f"the {kind} {names[row]!r} must be a finite number, but is {values[row, npc]}."
    return None

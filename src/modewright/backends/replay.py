"""Making a trial's last move again as plain Python, line by line, to find the line at fault."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import methodcaller
from traceback import FrameSummary, extract_stack
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from modewright.contract.game import Game
from modewright.contract.trial import NEVER_ENDS, NO_SUCH_TASK, NOT_FINITE
from modewright.contract.world import GameWorld, World
from modewright.core.blame import at_lines, blamed, definition_of, is_users, users_frames
from modewright.core.errors import GameError
from modewright.jit.mistakes import ENDLESS_LOOP

# One call of a world: its start, a step, or its scoring.
Move = Callable[[Any], Any]
STEP, SCORE = methodcaller("step"), methodcaller("scores")

LINES_IN_A_MOVE = 10_000_000
# Enough to get inside a loop that compiled code has already found to be endless.
_LINES_INTO_A_LOOP = 500_000
_BAD_SCORE = "a score is not a finite number"


class LineLimitError(GameError):
    """The game ran more lines than it was allowed."""


class Change(NamedTuple):
    frames: list[FrameSummary]
    value: Any


def moves_of(world: World, task: int, seed: int) -> Iterator[Move]:
    """A whole trial, if each move is made before the next is asked for."""
    yield methodcaller("start", task, seed)
    while not world.done:
        yield STEP
    yield SCORE


def plain_world(game: Game) -> GameWorld:
    return GameWorld(replace(game, compiled=False, bounds_checks=True))


class Replay:
    """Makes one trial's moves, and keeps the last with the memory from before it.

    Only that move is made again, so rounding has no time to lead it elsewhere.
    """

    def __init__(self, world: World) -> None:
        self.world, self.steps, self.move = world, 0, SCORE
        self._before: list[Any] = []

    def make(self, move: Move) -> None:
        self.move = move
        self.steps += move is STEP
        if isinstance(self.world, GameWorld):
            self._before = [array.copy() for array in self.world.memory]
        result = move(self.world)
        if move is SCORE and not np.isfinite(result).all():
            raise ValueError(_BAD_SCORE)

    def rewind(self, other: GameWorld) -> None:
        """Put another world where this one was before its last move."""
        for array, saved in zip(other.memory, self._before):
            array[...] = saved

    def last_change(self, other: GameWorld, probe: Callable[[], Any]) -> Change | None:
        """The last line that changes `probe()` when `other` makes the move."""
        self.rewind(other)
        found = changes(lambda: self.move(other), probe, most=1000)
        return found[-1] if found else None

    def explain(self, error: BaseException) -> str:
        """The user's lines that caused `error` in the last move, and the reason."""
        if not isinstance(self.world, GameWorld):
            return blamed(error)
        game = self.world.game
        if str(error) == NEVER_ENDS:
            return at_lines(definition_of(game.step), f"{NEVER_ENDS}.")
        if game.compiled:
            # Cached code names the lines that it had when it was compiled.
            error = error.with_traceback(None)
        if isinstance(error, GameError) or users_frames(error):
            return blamed(error)
        plain = plain_world(game)
        if str(error) in (NOT_FINITE, _BAD_SCORE, NO_SUCH_TASK):
            change = self.last_change(plain, lambda: _bad_value(plain))
            if change and change.value:
                return at_lines(*change)
        self.rewind(plain)
        try:
            with line_limit(_LINES_INTO_A_LOOP if str(error) == ENDLESS_LOOP else LINES_IN_A_MOVE):
                self.move(plain)
        except Exception as plain_error:
            return blamed(plain_error if users_frames(plain_error) else error)
        return blamed(error)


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


@contextmanager
def line_limit(lines: int) -> Iterator[None]:
    """Raise `LineLimitError`, from the user's own line, once this many of their lines have run."""

    def count(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal lines
        lines -= 1
        if lines < 0:
            raise LineLimitError("this code is still running, and seems never to end.")
        return count

    with _tracing(lambda frame: count):
        yield


def changes(call: Callable[[], Any], probe: Callable[[], Any], most: int) -> list[Change]:
    """The first `most` of the user's lines that change `probe()`, until `call` ends or fails."""
    found: list[Change] = []
    value = probe()

    def follow(frame: FrameType) -> Any:
        line = frame.f_lineno

        def compare(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal line, value
            if (now := probe()) != value:
                *callers, last = (each for each in extract_stack(frame) if is_users(each.filename))
                here = FrameSummary(last.filename, line, last.name)
                found.append(Change([*callers[outside:], here], value := now))
                if len(found) == most:
                    raise LineLimitError
            line = frame.f_lineno
            return compare

        return compare

    # The user's own script may have called Modewright; those frames are no part of the game.
    outside = sum(is_users(each.filename) for each in extract_stack())
    with suppress(Exception), _tracing(follow):
        call()
    return found


@contextmanager
def _tracing(tracer_for: Callable[[FrameType], Any]) -> Iterator[None]:
    previous = sys.gettrace()
    sys.settrace(
        lambda frame, *_: tracer_for(frame) if is_users(frame.f_code.co_filename) else None
    )
    try:
        yield
    finally:
        sys.settrace(previous)

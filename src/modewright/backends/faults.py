"""Turning an exception from a trial into the user's own traceback, task and trial seed.

The trial is played again, and its last move once more as plain Python, if need be line by line.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from dis import Instruction, get_instructions
from functools import lru_cache
from itertools import takewhile
from linecache import getline
from operator import methodcaller
from traceback import FrameSummary, extract_stack
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from modewright.backends.batch import NO_HORIZON, Batch, Chunk, Outcome
from modewright.backends.jitter import jitter_of
from modewright.backends.loop import Loop
from modewright.backends.stepwise import TrialFailed, controller_for
from modewright.contract.game import Conditions, Game, GameSpec, Varied
from modewright.contract.objectives import JITTER
from modewright.contract.trial import NEVER_ENDS, NO_SUCH_TASK, NOT_FINITE, NOTHING_ALLOWED
from modewright.contract.world import GameWorld, World, open_world
from modewright.core.blame import at_lines, blamed, definition_of, is_users, users_frames
from modewright.core.errors import GameError, ModewrightError
from modewright.core.processes import map_on_threads
from modewright.jit.mistakes import ENDLESS_LOOP, CannotCompile

# One call of a world: its start, a step, or its scoring.
Move = Callable[[Any], Any]
STEP, SCORE = methodcaller("step"), methodcaller("scores")

LINES_IN_A_MOVE = 10_000_000
# Enough to get inside a loop that compiled code has already found to be endless.
_LINES_INTO_A_LOOP = 500_000
_GEOMETRY = ("modewright.contract.geometry", "modewright.jit.approximations")
_LOOKUPS = ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD")
_ALLOCATORS = ("list", "sorted", "copy", "array", "zeros", "ones", "empty", "full", "argsort")
_BAD_SCORE = "a score is not a finite number"


class LineLimitError(GameError):
    """The game ran more lines than it was allowed."""


class Change(NamedTuple):
    frames: list[FrameSummary]
    value: Any


def play_reporting_faults(
    game: GameSpec, play: Callable[[Sequence[Batch]], list[Outcome]], batches: Sequence[Batch]
) -> list[Outcome]:
    """`play(batches)`, with its exceptions, and scores that are not finite, as a user's errors.

    It also fills in the score `JITTER`, if the game has been given it.
    """
    if has_jitter := JITTER in game.objectives:
        batches = [replace(batch, jitter=True) for batch in batches]
    try:
        outcomes = play(batches)
    except Exception as error:
        if any(map(_scores_early, batches)):
            return play_reporting_faults(game, play, [*map(_scored_at_the_end, batches)])
        # A kernel's own `GameError` still lacks the trial and the step.
        is_bare = type(error) is GameError and game.runs_compiled
        if isinstance(error, ModewrightError) and not is_bare:
            raise
        raise explained(game, batches, error) from error
    cut = (o for batch, o in zip(batches, outcomes) if batch.has_horizon)
    if not all(np.isfinite(outcome.scores).all() for outcome in cut):
        return play_reporting_faults(game, play, [*map(_scored_at_the_end, batches)])
    for batch, outcome in zip(batches, outcomes):
        if has_jitter:
            field = game.scoreboard.fields.index(JITTER.name)
            outcome.scores[:, :, field] = jitter_of(outcome.reversals, game.steps_per_second)
        _require_finite(game, batch, outcome)
    return outcomes


def _scores_early(batch: Batch) -> bool:
    """A game may be unable to score a trial that has not ended."""
    return bool(batch.noise.size) or batch.has_horizon


def _scored_at_the_end(batch: Batch) -> Batch:
    return replace(batch, noise=batch.noise[:0, :0], horizon=NO_HORIZON)


def explained(game: GameSpec, batches: Sequence[Batch], error: BaseException) -> GameError:
    """The error to raise in place of one that came from playing `batches`."""
    failure = error if isinstance(error, TrialFailed) else None
    cause = (failure and failure.__cause__) or error
    if isinstance(cause, CannotCompile):
        return cause
    if failure is None and isinstance(game, Game) and game.compiled:
        failure = _first_failure(game, batches)
    if failure is None:
        return GameError(f"{game.name} failed:\n{blamed(cause)}")
    # An outside environment may not repeat itself, and has its own traceback anyway.
    needs_replay = isinstance(game, Game) or not users_frames(cause)
    step, explanation = (needs_replay and _replay(game, failure)) or (None, blamed(cause))
    return trial_fault(game, failure.task, failure.seed, failure.stage, step, explanation)


def _require_finite(game: GameSpec, batch: Batch, outcome: Outcome) -> None:
    """One NaN would make selection misrank other brains, so stop before it."""
    finite = np.isfinite(outcome.scores)
    if finite.all():
        return
    lineup, trial, field, npc = place = tuple(np.argwhere(~finite)[0])
    failure = TrialFailed(batch, lineup, trial)
    step, lines = (isinstance(game, Game) and _replay(game, failure)) or (None, "")
    explanation = (
        f"{lines}\nBrain {lineup} got the score {game.scoreboard.fields[field]!r} as "
        f"{outcome.scores[place]} for NPC {npc}."
    )
    raise trial_fault(game, batch.task, failure.seed, batch.stage, step, explanation.lstrip("\n"))


def trial_fault(
    game: GameSpec, task: int, seed: int, stage: Conditions, step: int | None, explanation: str
) -> GameError:
    when = "" if step is None else f" at step {step:,}"
    level, index = (" with --varied", stage.stage) if isinstance(stage, Varied) else ("", stage)
    level += "" if index is None else f", {game.stage_noun} {game.stages[index].name!r},"
    return GameError(
        f"{game.name} failed{when} in task {game.tasks[task]!r}{level} with trial seed {seed}:\n"
        + explanation
    )


def _first_failure(game: Game, batches: Sequence[Batch]) -> TrialFailed | None:
    """Play the trials one by one. Compiled code says what went wrong, but not where."""
    for batch in batches:
        outcome = Outcome.blank(game, batch)
        play = Loop(game, mixed=max(map(len, batch.topologies)) > 1).prepare(batch, outcome)
        for lineup, trial in np.ndindex(batch.seeds.shape):
            one = Chunk(0, slice(lineup, lineup + 1), slice(trial, trial + 1))
            try:
                map_on_threads([play], [one])
            except Exception:
                return TrialFailed(batch, lineup, trial)
    return None


def _replay(game: GameSpec, failure: TrialFailed) -> tuple[int, str] | None:
    """The step at which the trial fails again, and why."""
    with closing(open_world(game.at_stage(failure.stage))) as world:
        replay, controller = Replay(world), controller_for(world, failure.lineup, failure.seed)
        try:
            for move in moves_of(world, failure.task, failure.seed):
                if move is STEP:
                    controller.step(world.task)
                replay.make(move)
        except Exception as error:
            return replay.steps, replay.explain(error)
    return None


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
        self.world, self.steps = world, 0
        self.move: Move = SCORE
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
        if str(error) in (NOT_FINITE, _BAD_SCORE, NO_SUCH_TASK, NOTHING_ALLOWED):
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
    for name, part in game.interface.masked_outputs.items():
        for npc in np.flatnonzero(world.alive & ~world.allowed[part].any(axis=0)):
            return f"`state.allowed.{name}` leaves NPC {npc} no choice. One must always be allowed."
    return None


@contextmanager
def line_limit(lines: int, geometry: int = 0, allocation: int = 0) -> Iterator[Callable[[], int]]:
    """Raise `LineLimitError`, from the user's own line, once this many of their lines have run.

    A call to our `geometry` counts as so many more, as does the `allocation` of a list or an array.
    Gives a function that says how many are left.
    """

    def count(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal lines
        lines -= 1
        if allocation and event == "line":
            lines -= allocation * _allocations(frame.f_code, frame.f_lasti)
        if lines < 0:
            raise LineLimitError("this code is still running, and seems never to end.")
        return count

    def count_ours(frame: FrameType) -> None:
        nonlocal lines
        lines -= geometry * (frame.f_globals.get("__name__") in _GEOMETRY)

    with _tracing(lambda frame: count, count_ours):
        yield lambda: lines


@lru_cache(maxsize=4096)
def _allocations(code: CodeType, offset: int) -> int:
    """From `offset` to the end of its line. A comprehension's later turns start after its own."""
    rest = [each for each in get_instructions(code) if each.offset >= offset]
    lines = [each.positions and each.positions.lineno for each in rest]
    return sum(
        each.opname == "BUILD_LIST" or _is_allocator(code, each)
        for each, _ in takewhile(lambda pair: pair[1] == lines[0], zip(rest, lines))
    )


def _is_allocator(code: CodeType, lookup: Instruction) -> bool:
    """A field such as `state.full` has the name of one, but is not called."""
    if lookup.opname not in _LOOKUPS or lookup.argval not in _ALLOCATORS or not lookup.positions:
        return False
    return f"{lookup.argval}(" in getline(code.co_filename, lookup.positions.end_lineno or 0)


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
def _tracing(
    for_users: Callable[[FrameType], Any], for_ours: Callable[[FrameType], Any] = lambda _: None
) -> Iterator[None]:
    previous = sys.gettrace()
    sys.settrace(
        lambda frame, *_: (for_users if is_users(frame.f_code.co_filename) else for_ours)(frame)
    )
    try:
        yield
    finally:
        sys.settrace(previous)

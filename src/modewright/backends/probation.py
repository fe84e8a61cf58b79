"""The checker's first half: a game's trials as plain Python, with random actions, watched closely.

Here a fault has a traceback of its own, and nothing needs compiling.
"""

import logging
import random
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from modewright.backends.faults import trial_fault
from modewright.backends.rehearsal import LINES_IN_A_MOVE, Rehearsal
from modewright.backends.tracing import Change, Overrun, changes, lines_limited
from modewright.brain import Continuous
from modewright.contract.game import Game
from modewright.contract.shapes import vetted_npc
from modewright.contract.world import GameWorld
from modewright.core.blame import at_lines, definition_of, users_frames
from modewright.core.errors import GameError, quoted
from modewright.jit.mistakes import OUTSIDE_RANDOMNESS

log = logging.getLogger("modewright")

# A game that will be compiled gets only a look: the compiled half plays trials to their end.
_LINES_IN_A_LOOK = 400_000
_STEPS_IN_A_LOOK = 200
_CHANGES_COMPARED = 20_000
_CHANCE_OF_NEW_ACTIONS = 0.25
# The bits of a NaN that no calculation gives.
_UNWRITTEN = 0x7FC0FFEE
_UNREPEATABLE = (
    "the same seed and actions gave two different trials, so the game reads something outside "
    "`state`: the clock, a generator of its own, or a global that it changes. Keep all that "
    "changes in `state`, and draw with `random(state)`."
)


class _Trial(NamedTuple):
    task: int
    seed: int
    stage: int | None = None
    played: bool = False


def try_as_plain_python(game: Game) -> int:
    """Raise a `GameError` for the first fault, or else return the number of steps made."""
    repeated = [_Trial(task, 1) for task in game.trial_tasks]
    trials = [*repeated, *(_Trial(task, 2) for task in game.trial_tasks)]
    trials += [_Trial(0, 3, stage) for stage in range(len(game.stages))]
    trials += [_Trial(0, 4, played=True)] if game.player else []
    lines = _LINES_IN_A_LOOK // len(trials)
    plays = [_Play(game, trial) for trial in trials]
    courses = [play.course(lines) for play in plays]
    for trial, course in zip(repeated, courses):
        again = _Play(game, trial).course(lines)
        # The allowance of lines may cut one play shorter, since only the first fills any cache.
        if any(first != second for first, second in zip(course, again)):
            explanation = _outside_influence(game, trial, moves=len(course))
            raise trial_fault(game, trial.task, trial.seed, None, None, explanation)
    written = set().union(*(play.written for play in plays))
    for name in game.interface.sensor_names[1:] if any(play.has_sensed for play in plays) else ():
        if name not in written:
            reason = f"the sensor {quoted(name)} is never written."
            raise GameError(f"{game.name} failed:\n{at_lines(definition_of(game.sense), reason)}")
    return sum(play.rehearsal.steps for play in plays)


class _Play:
    """One trial in a world of its own. `written` names the sensors that `sense` has set."""

    def __init__(self, game: Game, trial: _Trial) -> None:
        self._game, self._trial = game, trial
        game = game.at_stage(trial.stage)
        if game.player and trial.played:
            game = game.with_rules(game.player.rules)
        self.rehearsal = Rehearsal(replace(game, sense=self._sense, compiled=False))
        assert isinstance(self.rehearsal.world, GameWorld)
        self.world = self.rehearsal.world
        self.written: set[str] = set()
        self.has_sensed = False

    def course(self, lines: int) -> list[int]:
        """Play, and hash the global generators afterwards, and then each move's result."""
        game, course = self._game, []
        moves = islice(self.moves(), _STEPS_IN_A_LOOK if game.compiled else None)
        try:
            with lines_limited(lines if game.compiled else LINES_IN_A_MOVE) as allowance:
                for _ in moves:
                    course.append(self.snapshot())
                    if not game.compiled:
                        allowance.lines = LINES_IN_A_MOVE
        except KeyboardInterrupt as stop:
            log.warning("%s", "The check had got to:\n" + at_lines(users_frames(stop), "").rstrip())
            raise
        except (Exception, SystemExit) as error:
            if not (game.compiled and isinstance(error, Overrun)):
                task, seed, stage, _ = self._trial
                explanation = self.rehearsal.explain(error)
                raise trial_fault(
                    game, task, seed, stage, self.rehearsal.steps, explanation
                ) from None
        return [_global_generators(), *course]

    def moves(self) -> Iterator[None]:
        world, chance = self.world, np.random.default_rng(self._trial.seed)
        self._act(chance)
        self.rehearsal.start(self._trial.task, self._trial.seed)
        self._draw()
        yield
        while not world.done:
            if chance.random() < _CHANCE_OF_NEW_ACTIONS:
                self._act(chance)
            self.rehearsal.step()
            yield
        self._draw()
        self.rehearsal.score()
        yield

    def snapshot(self) -> int:
        return hash(tuple(array.tobytes() for array in self.world.memory))

    def _act(self, chance: np.random.Generator) -> None:
        for action, row in zip(self._game.actions, self.world.actions):
            if isinstance(action, Continuous):
                row[:] = chance.uniform(action.low, action.high, len(row))
            else:
                row[:] = chance.integers(len(action.choices), size=len(row))
        if self._game.player and self._trial.played:
            self.world.control(
                {name: float(chance.integers(-1, 2)) for name in self._game.player.controls}
            )

    def _draw(self) -> None:
        for shape in self.world.draw():
            try:
                vetted_npc(shape, self._game.team_size)
            except GameError as error:
                raise GameError(at_lines(definition_of(self._game.draw), str(error))) from None

    def _sense(self, state: Any, rules: Any, record: Any) -> None:
        """The game's `sense`, noting what it leaves unwritten."""
        sensors, names = self.world.sensors, self.world.game.interface.sensor_names
        before, bits = sensors.copy(), sensors.view(np.uint32)
        bits[1:] = _UNWRITTEN
        try:
            self._game.sense(state, rules, record)
        finally:
            unwritten = bits == _UNWRITTEN
            sensors[unwritten] = before[unwritten]
        self.has_sensed = True
        self.written.update(names[row] for row in np.flatnonzero(~unwritten.all(axis=1)))
        for row, npc in np.argwhere(unwritten & self.world.alive & (before != 0)):
            reason = (
                f"the sensor {quoted(names[row])} was not written for NPC {npc}, and so kept the "
                "value of an earlier step. Write it at every step, with 0 if nothing is sensed."
            )
            raise GameError(at_lines(definition_of(self._game.sense), reason))


def _outside_influence(game: Game, trial: _Trial, moves: int) -> str:
    """The line at which something from outside comes into a trial, and what to do about it."""

    def followed(by_generators: bool) -> list[Change]:
        play = _Play(game, trial)
        probe, most = (
            (_global_generators, 1) if by_generators else (play.snapshot, _CHANGES_COMPARED)
        )
        return changes(lambda: deque(islice(play.moves(), moves), 0), probe, most)

    for draw in followed(by_generators=True):
        return at_lines(draw.frames, OUTSIDE_RANDOMNESS)
    for first, second in zip(followed(by_generators=False), followed(by_generators=False)):
        if first.value != second.value:
            return at_lines(first.frames, _UNREPEATABLE)
    return _UNREPEATABLE


def _global_generators() -> int:
    _, words, place, *_ = np.random.get_state()
    return hash((random.getstate(), np.asarray(words).tobytes(), place))

"""A game's trials as plain Python with random actions, where a fault has a traceback of its own."""

import logging
import random
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from modewright.backends.faults import (
    LINES_IN_A_MOVE,
    SCORE,
    STEP,
    Change,
    LineLimitError,
    Move,
    Replay,
    changes,
    line_limit,
    moves_of,
    plain_world,
    trial_fault,
)
from modewright.backends.parity import Parity
from modewright.brain import Continuous
from modewright.contract.game import Game
from modewright.contract.parts import Role
from modewright.contract.roles import role_games
from modewright.contract.shapes import vetted_npc
from modewright.contract.trial import (
    AT_RANDOM,
    BY_SCRIPT,
    act_at_random,
    act_without_brains,
    action_ranges,
    random_stream,
)
from modewright.contract.world import GameWorld
from modewright.core.blame import at_lines, blamed, definition_of, users_frames
from modewright.core.errors import GameError, first_few, quoted
from modewright.jit.mistakes import OUTSIDE_RANDOMNESS

log = logging.getLogger("modewright")

_MOST_NAMED = 12
# Before a game is compiled it gets a preview, in which lines are counted in case a loop never ends.
_LINES_IN_A_PREVIEW = 60_000
_STEPS_IN_A_PREVIEW = 200
_LINES_COUNTED, _STEPS_COUNTED = 20_000, 30
# A root, a sine or an angle takes about as long as so many lines, and a new list as so many.
_COSTS = {"geometry": 6, "allocation": 250}
# Short trials are compared for further seeds, until there have been this many steps.
_STEPS_COMPARED, _MOST_SEEDS = 500, 10
# Of processor time. A game that needs more is compared at ever fewer steps, and at the last.
_SECONDS_COMPARED = 20
_CHANGES_COMPARED = 20_000
# The chance of new actions in a step, for even seeds and odd. Held ones take an NPC further.
_CHANCES_OF_NEW_ACTIONS = (0.03, 0.25)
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
    scripted: bool = False


class DryRun:
    """Each method raises one `GameError` for all the faults that it finds."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._trials = [_Trial(task, 1) for task in game.trial_tasks]
        self._trials += [_Trial(0, 3, stage) for stage in range(len(game.stages))]
        self._trials += [_Trial(0, 4, played=True)] if game.player else []
        self._plays: list[_Play] = []
        self._histories: list[list[int]] = []
        self._lines = _LINES_IN_A_PREVIEW // len(self._trials)

    def play_plain(self) -> int:
        """Play each trial, or preview it if the game is to be compiled, and count the steps."""
        game, repeated = self.game, self._trials[: len(self.game.trial_tasks)]
        trials = self._trials + [each._replace(seed=2) for each in repeated if not game.compiled]
        self._plays = [_Play(game, trial) for trial in trials]
        self._histories = [play.history(self._lines) for play in self._plays]
        self._raise_faults(are_whole=all(play.world.done for play in self._plays))
        return sum(play.replay.steps for play in self._plays)

    def repeat_plain(self) -> None:
        """Play a trial of each task again, which must go as it did in `play_plain`."""
        game = self.game
        for trial, history in zip(self._trials[: len(game.trial_tasks)], self._histories):
            again = _Play(game, trial).history(self._lines)
            # The limit on lines may cut one play shorter, since only the first fills any cache.
            if any(first != second for first, second in zip(history, again)):
                explanation = _outside_influence(game, trial, moves=len(history))
                raise trial_fault(game, trial.task, trial.seed, None, None, explanation)

    def play_scripts(self) -> None:
        """Play or preview each task with any roles' scripts, and see what those write."""
        trials = [_Trial(task, 5, scripted=True) for task in self.game.trial_tasks]
        plays = [_Play(self.game, trial) for trial in trials]
        for play in plays:
            play.history(self._lines)
        self._plays += plays
        self._raise_faults(are_whole=False)

    def play_both_forms(self) -> int:
        """Play whole trials compiled, repeat each move as plain Python, and count those steps."""
        steps = 0
        for extra in range(_MOST_SEEDS):
            for trial in self._trials:
                play = _Play(self.game, trial._replace(seed=trial.seed + extra))
                self._plays.append(play)
                steps += play.follow_compiled(_SECONDS_COMPARED / len(self._trials))
            if steps >= _STEPS_COMPARED or any(play.faults or play.is_slow for play in self._plays):
                break
        self._raise_faults(are_whole=True)
        return steps

    def _raise_faults(self, are_whole: bool) -> None:
        game, faults = self.game, dict[str, str]()
        for play in self._plays:
            faults |= {lines: fault for lines, fault in play.faults.items() if lines not in faults}
        written = [play.written for play in self._plays if play.written is not None]
        if are_whole and written and not any(play.sense_failed for play in self._plays):
            for reason in _never_written(game, np.any(written, axis=0)):
                faults[reason] = (
                    f"{game.name} failed:\n{at_lines(definition_of(game.sense), reason)}"
                )
        if faults:
            raise GameError("\n\n".join(faults.values()))


def _never_written(game: Game, written: Any) -> Iterator[str]:
    """By `written[sensor, npc]`. The bias counts as written for an NPC that has been alive."""

    def reason(names: list[str], whose: str) -> str:
        subject = "the sensors {} are" if len(names) > 1 else "the sensor {} is"
        listed = first_few([*map(quoted, names)], _MOST_NAMED)
        return f"{subject.format(listed)} never written{whose}."

    by_name = dict(zip(game.interface.sensor_names[1:], written[1:]))
    if nowhere := [name for name, row in by_name.items() if not row.any()]:
        yield reason(nowhere, "")
    for role, _, npcs in (each for each in game.groups if written[0, each.npcs].any()):
        own = role_games(game)[role].interface.sensor_names[1:]
        if names := [n for n in own if n not in nowhere and not by_name[n][npcs].any()]:
            numbers = f"NPCs {npcs[0]} to {npcs[-1]}" if npcs[1:] else f"NPC {npcs[0]}"
            yield reason(names, f" for the role {role}, which is {numbers}")


def _watched(role: Role, game: Game) -> Role:
    """With a script that refuses to write another NPC's actions, or ones that no brain could."""
    script = role.script

    def watched(state: Any, rules: Any, actions: Any, npc: int) -> None:
        assert script
        before = [np.array(getattr(actions, action.name)) for action in game.actions]
        script(state, rules, actions, npc)
        for action, old in zip(game.actions, before):
            new = np.array(getattr(actions, action.name))
            for other in np.flatnonzero((new != old) & ~np.isnan(old)).tolist():
                wrote = f"the script of {role.name} set {action.name}[{other}]"
                if other != npc:
                    raise GameError(f"{wrote}, when it was asked about NPC {npc}.")
                if not np.float32(action.low) <= new[npc] <= np.float32(action.high):
                    span = f"{action.low:g} to {action.high:g}"
                    raise GameError(f"{wrote} to {new[npc]:g}. Its range is {span}.")

    return replace(role, script=script and watched)


def lines_in_a_step(game: Game) -> float:
    """The mean in a trial's opening: a measure of cost that is the same on any machine."""
    world, steps, lines = plain_world(game), 0, 0
    moves = _Play(game, _Trial(0, 1)).moves(world)
    # A fault is left for the check, which explains it.
    with suppress(Exception):
        with line_limit(_LINES_IN_A_PREVIEW):
            next(moves)(world)
        with suppress(LineLimitError), line_limit(_LINES_COUNTED, **_COSTS) as left:
            for move in islice(moves, _STEPS_COUNTED):
                steps += 1
                move(world)
        lines = _LINES_COUNTED - left()
    return lines / max(steps, 1)


class _Play:
    """One trial in a plain world of its own.

    A fault in `sense` or `draw` does not end it, since the rest may hold others. `faults` has each
    message under the lines that it names. `written[sensor, npc]` is what `sense` has ever set.
    """

    def __init__(self, game: Game, trial: _Trial) -> None:
        game = game.at_stage(trial.stage)
        self._game = game.with_rules(game.player.rules) if game.player and trial.played else game
        self._trial = trial
        roles = [_watched(role, self._game) for role in game.roles]
        self.world = GameWorld(replace(self._game, sense=self._sense, roles=roles, compiled=False))
        self.replay = Replay(self.world)
        self.faults: dict[str, str] = {}
        self.written: Any = None
        self.sense_failed = self.is_slow = self._has_crashed = False

    def history(self, lines: int) -> list[int]:
        """Play, and hash the global generators afterwards, and then each move's result."""
        history, is_preview = [], self._game.compiled
        moves = islice(self.moves(self.world), _STEPS_IN_A_PREVIEW if is_preview else None)
        with self._noting_faults(self.replay), ExitStack() as preview:
            if is_preview:
                preview.enter_context(suppress(LineLimitError))
                preview.enter_context(line_limit(lines))
            for move in moves:
                with nullcontext() if is_preview else line_limit(LINES_IN_A_MOVE):
                    self.make(move)
                history.append(self.snapshot())
        if self.faults and self.replay.move is STEP:
            with self._noting_faults(self.replay), line_limit(LINES_IN_A_MOVE):
                self.replay.make(SCORE)
        return [_global_generators(), *history]

    def follow_compiled(self, seconds: float) -> int:
        """Compiled code goes first, and stops any loop that never ends, so no lines are counted."""
        world = GameWorld(self._game)
        leader, compared, spent = Replay(world), 0, 0.0
        parity = Parity(leader, self.world)
        with self._noting_faults(leader):
            for move in self.moves(world):
                leader.make(move)
                self.is_slow = spent > seconds
                # It doubles with each further tenth of the time.
                stride = 2 ** int(min(10 * spent / seconds - 9, 20)) if self.is_slow else 1
                if leader.steps % stride and not world.done:
                    continue
                began = time.thread_time()
                leader.rewind(self.world)
                self.replay.steps = leader.steps - (move is STEP)
                with self._noting_faults(self.replay):
                    self.make(move)
                    if not self.faults and (difference := parity.difference()):
                        raise GameError(difference)
                if self._has_crashed:
                    break
                compared += move is STEP
                spent += time.thread_time() - began
        return compared

    def moves(self, world: GameWorld) -> Iterator[Move]:
        """The trial's moves, with random actions set in `world` for each."""
        game, (task, seed, _, played, scripted) = self._game, self._trial
        chance, stream = np.random.default_rng(seed), random_stream(seed)
        ranges, scripts = action_ranges(game), {role.name: role.script for role in game.roles}
        players = [BY_SCRIPT if scripts[g.role] else AT_RANDOM for g in game.groups for _ in g.npcs]
        for count, move in enumerate(moves_of(world, task, seed)):
            if count == 0 or chance.random() < _CHANCES_OF_NEW_ACTIONS[seed % 2]:
                for action, row in zip(game.actions, world.actions):
                    if isinstance(action, Continuous):
                        row[:] = chance.uniform(action.low, action.high, len(row))
                    else:
                        row[:] = chance.integers(len(action.choices), size=len(row))
                if game.player and played:
                    world.control({k: float(chance.integers(-1, 2)) for k in game.player.controls})
            if move is STEP and world.forbidden_choice():
                act_at_random(ranges, stream, world.actions, world.allowed)
            if scripted:
                act_without_brains(players, ranges, stream, world.actions, world.allowed)
            yield move

    def make(self, move: Move) -> None:
        self.replay.make(move)
        if move is not SCORE and (self.world.done or move is not STEP):
            with self._going_on_after_a_fault(self._game.draw):
                for shape in self.world.draw():
                    vetted_npc(shape, self._game.team_size)

    def snapshot(self) -> int:
        return hash(tuple(array.tobytes() for array in self.world.memory))

    def _sense(self, state: Any, rules: Any, record: Any) -> None:
        """The game's `sense`, noting what it leaves unwritten."""
        if self._has_crashed:  # Another world is making the move again, to explain the fault.
            self._game.sense(state, rules, record)
            return
        sensors, had_failed = self.world.sensors, self.sense_failed
        before, bits = sensors.copy(), sensors.view(np.uint32)
        bits[1:] = _UNWRITTEN
        with self._going_on_after_a_fault(self._game.sense):
            self.sense_failed = True
            try:
                self._game.sense(state, rules, record)
            finally:
                unwritten = bits == _UNWRITTEN
                sensors[unwritten] = before[unwritten]
            self.sense_failed = had_failed
            written = np.vstack([self.world.alive, ~unwritten[1:]])
            self.written = written | (self.written is not None and self.written)
            for row, npc in np.argwhere(unwritten & self.world.alive & (before != 0)):
                raise GameError(
                    f"the sensor {quoted(self._game.interface.sensor_names[row])} was not written "
                    f"for NPC {npc}, and so kept the value of an earlier step. Write it at every "
                    "step, with 0 if nothing is sensed."
                )

    @contextmanager
    def _going_on_after_a_fault(self, function: object) -> Iterator[None]:
        try:
            yield
        except LineLimitError:
            raise
        except Exception as error:
            where = [] if users_frames(error) else definition_of(function)
            self._note(self.replay, at_lines(where, blamed(error)))

    @contextmanager
    def _noting_faults(self, replay: Replay) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt as stop:
            if replay is self.replay:
                log.warning("The check had got to:\n%s", at_lines(users_frames(stop), "").rstrip())
            raise
        except (Exception, SystemExit) as error:
            self._has_crashed = True
            self._note(replay, replay.explain(error))

    def _note(self, replay: Replay, explanation: str) -> None:
        task, seed, stage, *_ = self._trial
        fault = trial_fault(self._game, task, seed, stage, replay.steps, explanation)
        self.faults.setdefault(explanation.rpartition("\n")[0], str(fault))


def _outside_influence(game: Game, trial: _Trial, moves: int) -> str:
    """The line at which something from outside comes into a trial, and what to do about it."""

    def followed(by_generators: bool) -> list[Change]:
        play = _Play(game, trial)
        made = map(play.make, islice(play.moves(play.world), moves))
        if by_generators:
            return changes(lambda: deque(made, 0), _global_generators, most=1)
        return changes(lambda: deque(made, 0), play.snapshot, _CHANGES_COMPARED)

    for draw in followed(by_generators=True):
        return at_lines(draw.frames, OUTSIDE_RANDOMNESS)
    for first, second in zip(followed(by_generators=False), followed(by_generators=False)):
        if first.value != second.value:
            return at_lines(first.frames, _UNREPEATABLE)
    return _UNREPEATABLE


def _global_generators() -> int:
    _, words, place, *_ = np.random.get_state()
    return hash((random.getstate(), np.asarray(words).tobytes(), place))

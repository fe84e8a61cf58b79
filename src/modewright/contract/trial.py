"""One trial's life around the game's own functions, and its random numbers, for both loops."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.brain.interface import Discrete
from modewright.contract.game import Game, GameSpec
from modewright.contract.records import HEADER, Layout
from modewright.core.limits import TRIAL_STEPS
from modewright.jit.addresses import RecordAt, disjoint_arguments, jump, own_address
from modewright.jit.kernel import Kernel

NEVER_ENDS = f"the trial passed {TRIAL_STEPS:,} steps; `step` must set `state.done` by then"
NO_SUCH_TASK = "`state.task` is not the index of a task"
NOT_FINITE = "a sensor is not a finite number"
NOTHING_ALLOWED = "`state.allowed` leaves a living NPC no choice"

# Turns a trial's seed into that of its random play, so that it and the game draw different numbers.
RANDOM_PLAY_SALT = 0x9E3779B9
_WORD = 0xFFFFFFFF
# What acts for an NPC in a game with roles.
BY_BRAIN, AT_RANDOM, BY_SCRIPT = range(3)
START, STEP, SCORE, LOCATE = range(4)
_header_at = RecordAt(HEADER)
# `_disjoint` is one more level to compile, which takes seconds for the lanes of a large team.
_LARGEST_DISJOINT_TEAM = 16


def trial_command(layout: Layout) -> Callable[..., None]:
    """All of a game as one function. Compiled, it takes the address of a `layout.trials` record.

    `START` begins a trial in the slots from `first` up to `end`, and `STEP` moves those that are
    not done; either then senses. `SCORE` scores the first. `LOCATE` prepares for `call_command`.
    """
    game = layout.game
    start, sense, step, score = game.start, game.sense, game.step, game.score
    if game.team_size <= _LARGEST_DISJOINT_TEAM:
        sense, step = _disjoint(sense), _disjoint(step)
    clear, take_actions, check_npcs, check_sensors = _bookkeeping(layout)
    run_scripts, has_scripts = _acting_by_script(game), any(role.script for role in game.roles)
    trials_at, task_count = RecordAt(layout.trials), len(game.tasks)

    # Few calls lie between this and the game, which Numba compiles again at every level.
    def command(memory: Any, kind: int, first: int, end: int, task: int, seed: int) -> None:
        trials = trials_at(memory)
        rules = trials.rules[0]
        if kind == LOCATE:
            trials.address = own_address()
            return
        if kind == SCORE:
            for index in range(len(trials.scores)):
                trials.scores[index] = 0
            score(trials.states[first], rules, trials.score_records[0])
            return
        # Two loops, so that the processor overlaps one trial's step with the next.
        for slot in range(first, end):
            state = trials.states[slot]
            if kind == START:
                clear(trials, slot)
                state.task, state.seed = task, seed
                start(state, rules)
            elif not state.done:
                if has_scripts:
                    run_scripts(trials, slot, rules)
                take_actions(trials, slot)
                state.clock += 1
                step(state, rules, trials.action_records[slot])
                if state.clock >= TRIAL_STEPS and not state.done:
                    raise ValueError(NEVER_ENDS)
        for slot in range(first, end):
            state = trials.states[slot]
            if not state.done:
                if not 0 <= state.task < task_count:
                    raise ValueError(NO_SUCH_TASK)
                sense(state, rules, trials.sensor_records[slot])
                check_npcs(trials, slot)
        check_sensors(trials, first, end)

    return command


def _disjoint(function: Callable[..., None]) -> Callable[..., None]:
    """Else the compiler reads the state and the rules again after each write to a sensor."""

    def call(state: Any, rules: Any, port: Any) -> None:
        disjoint_arguments()
        function(state, rules, port)

    return call


def command_kernel(layout: Layout) -> Kernel:
    return Kernel(trial_command(layout), layout.game.name, checked=layout.game.bounds_checks)


def call_command(memory: int, kind: int, first: int, end: int, task: int, seed: int) -> None:
    """For another kernel, which then need not be compiled again when the game is edited."""
    jump(_header_at(memory).address)


def _bookkeeping(layout: Layout) -> tuple[Callable[..., None], ...]:
    game, mask_start = layout.game, layout.mask_start
    team, sensor_count, checked = game.team_size, len(game.interface.sensors), game.bounds_checks
    is_discrete = tuple(isinstance(action, Discrete) for action in game.actions)
    mask_size = game.interface.mask_rows * team
    outputs = tuple((part.start, part.stop) for part in game.interface.output_slices)

    def clear(trials: Any, slot: int) -> None:
        state = trials.states[slot]
        played = state.played
        trials.state_bytes[slot][:] = 0
        state.played = played
        for index in range(mask_size):
            trials.state_bytes[slot, mask_start + index] = 1
        for npc in range(team):
            state.alive[npc] = trials.forgetting[slot, npc] = True
            for sensor in range(sensor_count):
                trials.sensors[slot, sensor, npc] = sensor == 0

    def take_actions(trials: Any, slot: int) -> None:
        state = trials.states[slot]
        for action in range(len(is_discrete)):
            for npc in range(team):
                if not state.alive[npc]:
                    trials.actions[slot, action, npc] = 0
                elif is_discrete[action]:
                    trials.choices[slot, action, npc] = int(trials.actions[slot, action, npc])

    def check_npcs(trials: Any, slot: int) -> None:
        state = trials.states[slot]
        for npc in range(team):
            if state.forget[npc]:
                trials.forgetting[slot, npc], state.forget[npc] = True, False
            if mask_size and state.alive[npc]:
                for first, end in outputs:
                    has_choice = False
                    for output in range(first, end):
                        has_choice |= trials.state_bytes[slot, mask_start + output * team + npc] > 0
                    if not has_choice:
                        raise ValueError(NOTHING_ALLOWED)

    def check_sensors(trials: Any, first: int, end: int) -> None:
        size, finite = sensor_count * team, True
        # All slots at once and in the order of memory, which LLVM can vectorise.
        for place in range(first * size, end * size if checked else 0):
            finite &= abs(trials.readings[np.uintp(place)]) < np.float32(np.inf)
        for place in range(first * size, 0 if finite else end * size):
            state = trials.states[place // size]
            is_read = state.alive[place % team] and not state.done
            if is_read and not math.isfinite(trials.readings[place]):
                raise ValueError(NOT_FINITE)

    return clear, take_actions, check_npcs, check_sensors


def _acting_by_script(game: Game) -> Callable[..., None]:
    """A function that lets the roles' scripts act for each NPC whose first action is NaN."""
    is_discrete = tuple(isinstance(action, Discrete) for action in game.actions)
    scripts = {role.name: role.script for role in game.roles}

    def run_none(trials: Any, slot: int, rules: Any) -> None:
        pass

    # Compiled code cannot loop over functions, so each role's calls the one before.
    def chained(earlier: Any, script: Any, first: int, end: int) -> Callable[..., None]:
        def run_scripts(trials: Any, slot: int, rules: Any) -> None:
            earlier(trials, slot, rules)
            state, actions = trials.states[slot], trials.actions[slot]
            for npc in range(first, end):
                if state.alive[npc] and math.isnan(actions[0, npc]):
                    for action in range(len(is_discrete)):
                        actions[action, npc] = 0
                    script(state, rules, trials.action_records[slot], npc)
                    for action in range(len(is_discrete)):
                        if is_discrete[action]:
                            actions[action, npc] = trials.choices[slot, action, npc]

        return run_scripts

    run: Callable[..., None] = run_none
    for role, _, npcs in game.groups:
        run = chained(run, scripts[role], npcs.start, npcs.stop) if scripts[role] else run
    return run


def random(state: Any) -> float:
    """A uniform number from 0 up to 1: a hash of the trial's seed and of how many it has drawn."""
    state.draws += 1
    return _scramble((_scramble(state.seed) + _scramble(state.draws ^ _WORD)) & _WORD) / 2**32


def random_between(state: Any, low: float, high: float) -> float:
    return low + (high - low) * random(state)


def random_below(state: Any, count: int) -> int:
    """A uniform whole number from 0 to `count - 1`."""
    return int(random(state) * count)


def _scramble(word: int) -> int:
    # The multipliers fit 31 bits, so that nothing overflows, compiled or not.
    word = ((word ^ (word >> 16)) * 0x21F0AAAD) & _WORD
    word = ((word ^ (word >> 15)) * 0x735A2D97) & _WORD
    return word ^ (word >> 15)


def action_ranges(game: GameSpec) -> NDArray[np.float64]:
    """Each action's lowest and highest value, and whether it is discrete."""
    return np.array([(a.low, a.high, isinstance(a, Discrete)) for a in game.actions], np.float64)


def random_stream(seed: int) -> Any:
    """What random play draws from, in the trial with this seed."""
    return SimpleNamespace(seed=seed ^ RANDOM_PLAY_SALT, draws=0)


def act_at_random(ranges: Any, stream: Any, actions: Any, allowed: Any) -> None:
    """Fill `actions[action, npc]` uniformly, among the choices that are `allowed[output, npc]`.

    `stream` has a `seed` and `draws`, as a state has.
    """
    first = 0
    for action in range(len(ranges)):
        low, high, is_discrete = ranges[action, 0], ranges[action, 1], ranges[action, 2]
        end = first + (int(high) + 1 if is_discrete else 1)
        for npc in range(actions.shape[1]):
            draw = random(stream)
            if not is_discrete:
                actions[action, npc] = low + draw * (high - low)
            elif not len(allowed):
                actions[action, npc] = int(draw * (high + 1))
            else:
                skipped = int(draw * _count_allowed(allowed, first, end, npc))
                for output in range(first, end):
                    if allowed[output, npc]:
                        if skipped == 0:
                            actions[action, npc] = output - first
                        skipped -= 1
        first = end


def act_without_brains(players: Any, ranges: Any, stream: Any, actions: Any, allowed: Any) -> None:
    """For each NPC whose entry in `players` is not `BY_BRAIN`."""
    for npc in range(len(players)):
        if players[npc] == AT_RANDOM:
            act_at_random(ranges, stream, actions[:, npc : npc + 1], allowed[:, npc : npc + 1])
        elif players[npc] == BY_SCRIPT:
            actions[0, npc] = math.nan


def _count_allowed(allowed: Any, first: int, end: int, npc: int) -> int:
    count = 0
    for output in range(first, end):
        count += 1 if allowed[output, npc] else 0
    return count

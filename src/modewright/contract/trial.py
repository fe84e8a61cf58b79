"""The life of one trial, around the game's own functions. Both trial loops share it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain.interface import Discrete
from modewright.contract import rng
from modewright.contract.game import Game, GameSpec
from modewright.contract.records import Slots
from modewright.core.limits import TRIAL_STEPS

NEVER_ENDS = f"the trial passed {TRIAL_STEPS:,} steps; `step` must set `state.done` by then"
NO_SUCH_TASK = "`state.task` is not the index of a task"
NOT_FINITE = "a sensor is not a finite number"

# Turns a trial's seed into that of its random play, so that it and the game draw different numbers.
RANDOM_PLAY_SALT = 0x9E3779B9


class TrialArrays(NamedTuple):
    """The arrays of `Slots`, in a form that a kernel takes. The first index is the slot."""

    states: Any
    state_bytes: Any
    sensor_records: Any
    sensors: Any
    action_records: Any
    actions: Any
    choices: Any
    # Whose memory is to be cleared. Apart from `state.forget`, which a game could set to false.
    forgetting: Any

    @classmethod
    def of(cls, slots: Slots) -> "TrialArrays":
        shared = {name: getattr(slots, name) for name in cls._fields if name != "forgetting"}
        return cls(**shared, forgetting=np.zeros(slots.alive.shape, np.bool_))


class TrialFunctions(NamedTuple):
    begin: Callable[[TrialArrays, int, Any, int, int], None]
    observe: Callable[[TrialArrays, int, Any], None]
    advance: Callable[[TrialArrays, int, Any], None]
    score: Callable[[Any, Any, Any], None]


def trial_functions(game: Game) -> TrialFunctions:
    """They run as they are, or as part of a kernel."""
    start, sense, step, checked = game.start, game.sense, game.step, game.bounds_checks
    team, task_count, sensor_count = game.team_size, len(game.tasks), len(game.interface.sensors)
    is_discrete = tuple(isinstance(action, Discrete) for action in game.actions)

    def begin(trials: TrialArrays, slot: int, rules: Any, task: int, seed: int) -> None:
        state = trials.states[slot]
        played = state.played
        trials.state_bytes[slot][:] = 0
        state.task, state.seed, state.played = task, seed, played
        for npc in range(team):
            state.alive[npc] = trials.forgetting[slot, npc] = True
            for sensor in range(sensor_count):
                trials.sensors[slot, sensor, npc] = sensor == 0
        start(state, rules)

    def observe(trials: TrialArrays, slot: int, rules: Any) -> None:
        state = trials.states[slot]
        if not 0 <= state.task < task_count:
            raise ValueError(NO_SUCH_TASK)
        sense(state, rules, trials.sensor_records[slot])
        for npc in range(team):
            if state.forget[npc]:
                trials.forgetting[slot, npc], state.forget[npc] = True, False
        if checked:
            sensors = trials.sensors[slot]
            for npc in range(team):
                finite = True
                for sensor in range(1, sensor_count):
                    finite &= abs(sensors[sensor, npc]) < np.float32(np.inf)
                if state.alive[npc] and not finite:
                    raise ValueError(NOT_FINITE)

    def advance(trials: TrialArrays, slot: int, rules: Any) -> None:
        # `choices` is the memory of `actions`, seen as integers.
        state, actions, choices = trials.states[slot], trials.actions[slot], trials.choices[slot]
        for action in range(len(is_discrete)):
            for npc in range(team):
                if not state.alive[npc]:
                    actions[action, npc] = 0
                elif is_discrete[action]:
                    choices[action, npc] = int(actions[action, npc])
        state.clock += 1
        step(state, rules, trials.action_records[slot])
        if state.clock >= TRIAL_STEPS and not state.done:
            raise ValueError(NEVER_ENDS)

    return TrialFunctions(begin, observe, advance, game.score)


def action_ranges(game: GameSpec) -> NDArray[np.float64]:
    """Each action's lowest and highest value, and whether it is discrete."""
    return np.array([(a.low, a.high, isinstance(a, Discrete)) for a in game.actions], np.float64)


def act_at_random(ranges: Any, stream: Any, actions: Any) -> None:
    """Fill `actions[action, npc]` uniformly. `stream` has a `seed` and `draws`, for `rng`."""
    for action in range(len(ranges)):
        low, high, is_discrete = ranges[action, 0], ranges[action, 1], ranges[action, 2]
        for npc in range(actions.shape[1]):
            draw = rng.random(stream)
            actions[action, npc] = (
                int(draw * (high + 1)) if is_discrete else low + draw * (high - low)
            )

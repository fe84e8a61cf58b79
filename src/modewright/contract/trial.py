"""The life of one trial, around the game's own functions. The fast loop and `world` share it.

The capitalised placeholders, and `game_start` and its kin, are filled in from `constants`.
"""

from typing import Any

import numpy as np

from modewright.brain.interface import Discrete
from modewright.contract.game import Game
from modewright.core.limits import TRIAL_STEPS

game_start: Any = None
game_sense: Any = None
game_step: Any = None
game_score: Any = None
TEAM_SIZE = TASK_COUNT = SENSOR_COUNT = 1
IS_DISCRETE: tuple[bool, ...] = ()
CHECKED = False

NEVER_ENDS = f"the trial passed {TRIAL_STEPS:,} steps; `step` must set `state.done` by then"
NO_SUCH_TASK = "`state.task` is not the index of a task"
NOT_FINITE = "a sensor is not a finite number"


def constants(game: Game) -> dict[str, Any]:
    return {
        "game_start": game.start,
        "game_sense": game.sense,
        "game_step": game.step,
        "game_score": game.score,
        "TEAM_SIZE": game.team_size,
        "TASK_COUNT": len(game.tasks),
        "SENSOR_COUNT": len(game.interface.sensors),
        "IS_DISCRETE": tuple(isinstance(action, Discrete) for action in game.actions),
        "CHECKED": game.bounds_checks,
    }


def begin(state: Any, state_bytes: Any, sensors: Any, rules: Any, task: int, seed: int) -> None:
    played = state.played
    for index in range(len(state_bytes)):
        state_bytes[index] = 0
    state.task, state.seed, state.played = task, seed, played
    for npc in range(TEAM_SIZE):
        state.alive[npc] = state.forget[npc] = True
        for sensor in range(SENSOR_COUNT):
            sensors[sensor, npc] = sensor == 0
    game_start(state, rules)


def observe(state: Any, rules: Any, sensor_record: Any, sensors: Any) -> None:
    if not 0 <= state.task < TASK_COUNT:
        raise ValueError(NO_SUCH_TASK)
    game_sense(state, rules, sensor_record)
    if CHECKED:
        for npc in range(TEAM_SIZE):
            finite = True
            for sensor in range(1, SENSOR_COUNT):
                finite &= abs(sensors[sensor, npc]) < np.float32(np.inf)
            if state.alive[npc] and not finite:
                raise ValueError(NOT_FINITE)


def advance(state: Any, rules: Any, action_record: Any, actions: Any, choices: Any) -> None:
    """Take a step. `choices` is the memory of `actions`, seen as integers."""
    for action in range(len(IS_DISCRETE)):
        for npc in range(TEAM_SIZE):
            if not state.alive[npc]:
                actions[action, npc] = 0
            elif IS_DISCRETE[action]:
                choices[action, npc] = int(actions[action, npc])
    state.clock += 1
    game_step(state, rules, action_record)
    if state.clock >= TRIAL_STEPS and not state.done:
        raise ValueError(NEVER_ENDS)


def finish(state: Any, rules: Any, score_record: Any) -> None:
    game_score(state, rules, score_record)

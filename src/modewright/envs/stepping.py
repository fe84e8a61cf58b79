"""A Gymnasium environment's step, and the loop around it, as kernels that call into Python."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain.forward import forward
from modewright.envs.intake import Tables, read_numbers, read_observation
from modewright.jit.kernel import Kernel
from modewright.jit.objects import (
    Handle,
    as_tuple,
    call,
    call_with,
    from_integer,
    in_tuple,
    is_true,
    keep,
    length,
    release,
)

GOES_ON, ENDED, CUT = range(3)


class Wiring(NamedTuple):
    """Where a step's results go. Each part of the reward is added to its one of `fields`."""

    observations: Tables
    rewards: Tables
    fields: NDArray[np.intp]
    sensors: NDArray[np.float32]


@cache
def one_step() -> Kernel:
    return Kernel(_advance, "a step of an environment")


@cache
def whole_trials() -> Kernel:
    return Kernel(_play, "the loop for environments", {"SKIPS_ZEROS": True})


def _advance(wiring: Wiring, step: Handle, action: Handle, is_last: bool, scores: Any) -> int:
    returned = call_with(step, action)
    result = as_tuple(returned)
    release(returned)
    if length(result) != 5:
        raise ValueError("step should return observation, reward, terminated, truncated and info")
    read_numbers(wiring.rewards, wiring.rewards.parts[0], in_tuple(result, 1))
    for part in range(len(wiring.fields)):
        scores[wiring.fields[part], 0] += wiring.rewards.numbers[part]
    has_ended = is_true(in_tuple(result, 2)) or is_true(in_tuple(result, 3))
    status = ENDED if has_ended else CUT if is_last else GOES_ON
    if status == GOES_ON:
        read_observation(wiring.observations, in_tuple(result, 0), wiring.sensors, 0)
    release(result)
    return status


def _play(
    wiring: Wiring,
    begin: Handle,
    write: Handle,
    choices: Handle,
    cap: int,
    programs: Any,
    starts: Any,
    seeds: Any,
    scores: Any,
    steps: Any,
    usage: Any,
    memory: Any,
    mode: Any,
    ports: tuple[Any, Any, Any, Any, Any],
) -> None:
    """`begin(seed)` gives an observation and the step function, and `write()` the next action.

    If the action is one of `choices`, it is taken from there without a call.
    """
    sensors, actions, alive, forgetting, tasks = ports
    chooses = length(choices) > 0
    for lineup in range(len(seeds)):
        program, used = programs[starts[lineup] :], usage[lineup, 0]
        for trial in range(seeds.shape[1]):
            seed = from_integer(seeds[lineup, trial])
            begun = call_with(begin, seed)
            release(seed)
            step = in_tuple(begun, 1)
            read_observation(wiring.observations, in_tuple(begun, 0), wiring.sensors, 0)
            forgetting[0, 0], clock, status = True, 0, GOES_ON
            while status == GOES_ON:
                forward(program, memory, mode, sensors, actions, alive, forgetting, tasks, used, 0)
                action = keep(in_tuple(choices, int(actions[0, 0, 0]))) if chooses else call(write)
                clock += 1
                status = _advance(wiring, step, action, clock == cap, scores[lineup, trial])
                release(action)
            release(begun)
            steps[lineup, trial] = clock

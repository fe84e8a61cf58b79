"""One step of a brain, for several NPCs at once.

The NPCs that share the brain are its lanes: `SPAN` of them from each of `SLOTS` trials, padded to
`WIDTH`. A kernel fixes those three when it is compiled. One brain's `memory` is rows of `WIDTH`
floats: the inputs, the neurons' values, the neurons' sums, two rows of scratch, and a row for each
input to list those that are not 0. Only a kernel of one lane that `SKIPS_ZEROS` makes that list.

`sensors` and `actions` are indexed by [slot, sensor or action, npc], `alive` and `forgetting` by
[slot, npc], `tasks` by slot, and `usage` by [task, mode].
"""

from typing import Any

import numpy as np

from modewright.brain.program import (
    ACTIONS_AT,
    BY_PREFERENCE,
    CHOOSER,
    HEADER,
    INPUTS,
    MODE_WORDS,
    MODES,
    MODES_AT,
    NEURON_WORDS,
    NEURONS,
    ONLY_MODE,
    SCALES,
    TASKS_AT,
)
from modewright.jit.approximations import tanh
from modewright.jit.lanes import where
from modewright.jit.raw import float_at, integer_at, load, store

SLOTS = SPAN = WIDTH = 1
SKIPS_ZEROS = False

_ZEROS = np.zeros(512, np.float32)


def forward(
    program: Any,
    memory: Any,
    lane_modes: Any,
    sensors: Any,
    actions: Any,
    alive: Any,
    forgetting: Any,
    tasks: Any,
    usage: Any,
    first_npc: int,
) -> None:
    """Turn sensors into actions. `lane_modes` gets the place in the program of each lane's mode."""
    for slot in range(SLOTS):
        for member in range(SPAN):
            npc = np.uintp(first_npc + member)
            if not alive[slot, npc]:
                forgetting[slot, npc] = True
            elif forgetting[slot, npc]:
                forgetting[slot, npc] = False
                _forget(program, memory, slot * SPAN + member)
    if SLOTS * SPAN == 1 and not alive[0, first_npc]:
        return
    _think(program, memory, sensors, first_npc)
    chooser = integer_at(program, CHOOSER)
    if chooser == BY_PREFERENCE:
        _compare_preferences(program, memory)
    for slot in range(SLOTS):
        task = np.uintp(tasks[slot])
        if chooser == ONLY_MODE:
            mode = integer_at(program, MODES_AT)
            store(lane_modes, slot * SPAN, mode)
            living = 0
            for member in range(SPAN):
                living += alive[slot, np.uintp(first_npc + member)]
            usage[task, np.uintp(integer_at(program, mode))] += living
            continue
        for member in range(SPAN):
            lane = slot * SPAN + member
            mode = np.int32(_mode_of(program, memory, chooser, lane, tasks[slot]))
            store(lane_modes, lane, mode)
            living = alive[slot, np.uintp(first_npc + member)]
            usage[task, np.uintp(integer_at(program, mode))] += living
    _act(program, memory, lane_modes, actions, first_npc)


def _forget(program: Any, memory: Any, lane: int) -> None:
    inputs = integer_at(program, INPUTS)
    for row in range(inputs, inputs + integer_at(program, NEURONS)):
        store(memory, row * WIDTH + lane, np.float32(0))


def _think(program: Any, memory: Any, sensors: Any, first_npc: int) -> None:
    """Read the sensors and update every neuron."""
    inputs, neurons = integer_at(program, INPUTS), integer_at(program, NEURONS)
    sensor_count, team = sensors.shape[1:]
    at = HEADER
    scales = integer_at(program, SCALES)
    for row in range(inputs):
        sensor = integer_at(program, at)
        for slot in range(SLOTS):
            value = load(sensors, (slot * sensor_count + sensor) * team + first_npc, SPAN)
            if scales:
                value = (value - float_at(program, at + 1)) * float_at(program, at + 2)
            store(memory, row * WIDTH + slot * SPAN, value)
        at += 3
    lit = _list_lit_inputs(program, memory) if SKIPS_ZEROS else 0
    for _ in range(neurons):
        end = at + NEURON_WORDS + 2 * integer_at(program, at)
        row, is_read = integer_at(program, at + 1), integer_at(program, at + 2)
        total, ordered = load(_ZEROS, 0, WIDTH), integer_at(program, at + 3)
        at += NEURON_WORDS
        if SKIPS_ZEROS:
            # A large discrete observation is one 1 among hundreds of 0s, which change no sum.
            for place in range(lit):
                lit_row = integer_at(memory, _scratch(program) + 2 + place)
                if lit_row < ordered:
                    total += load(memory, lit_row, WIDTH) * float_at(program, at + 2 * lit_row + 1)
            at += 2 * ordered
        while at < end:
            source = load(memory, integer_at(program, at) * WIDTH, WIDTH)
            total += source * float_at(program, at + 1)
            at += 2
        store(memory, (row + neurons) * WIDTH, total)
        # Actions and preferences are taken from the sums, so most outputs never need squashing.
        if is_read:
            store(memory, row * WIDTH, tanh(total))


def _list_lit_inputs(program: Any, memory: Any) -> int:
    count, start = 0, _scratch(program) + 2
    for row in range(integer_at(program, INPUTS)):
        store(memory, start + count, np.int32(row))
        count += float_at(memory, row) != 0
    return count


def _compare_preferences(program: Any, memory: Any) -> None:
    """Note each lane's preferred mode for `_mode_of`. Sums are compared: tanh makes false ties."""
    at = integer_at(program, MODES_AT)
    highest = _sums(program, memory, integer_at(program, at + 1))
    preferred = load(_ZEROS, 0, WIDTH)
    for mode in range(1, integer_at(program, MODES)):
        at += integer_at(program, MODE_WORDS)
        preference = _sums(program, memory, integer_at(program, at + 1))
        preferred = where(preference > highest, mode, preferred)
        highest = where(preference > highest, preference, highest)
    store(memory, _scratch(program), preferred)


def _mode_of(program: Any, memory: Any, chooser: int, lane: int, task: int) -> Any:
    """Where in the program the mode that acts in this lane stands."""
    if chooser == BY_PREFERENCE:
        mode = np.int32(float_at(memory, _scratch(program) + lane))
    else:
        mode = integer_at(program, integer_at(program, TASKS_AT) + task)
    return integer_at(program, MODES_AT) + mode * integer_at(program, MODE_WORDS)


def _act(program: Any, memory: Any, lane_modes: Any, actions: Any, first_npc: int) -> None:
    _, action_count, team = actions.shape
    at = integer_at(program, ACTIONS_AT)
    spare = _scratch(program) + WIDTH
    output = 0
    for action in range(action_count):
        choices = integer_at(program, at)
        highest = _output(program, memory, lane_modes, output)
        if choices == 0:
            value = float_at(program, at + 1) + float_at(program, at + 2) * tanh(highest)
        else:
            value = load(_ZEROS, 0, WIDTH)
            for choice in range(1, choices):
                rival = _output(program, memory, lane_modes, output + choice)
                value = where(rival > highest, choice, value)
                highest = where(rival > highest, rival, highest)
        store(memory, spare, value)
        for slot in range(SLOTS):
            part = load(memory, spare + slot * SPAN, SPAN)
            store(actions, (slot * action_count + action) * team + first_npc, part)
        output += choices if choices else 1
        at += 3


def _output(program: Any, memory: Any, lane_modes: Any, output: int) -> Any:
    """Each lane's sum for one output of the mode that acts in that lane."""
    if integer_at(program, MODES) == 1:
        neuron = integer_at(program, integer_at(program, MODES_AT) + 2 + output)
        return _sums(program, memory, neuron)
    sums = (integer_at(program, INPUTS) + integer_at(program, NEURONS)) * WIDTH
    spare = _scratch(program) + WIDTH
    for lane in range(SLOTS * SPAN):
        neuron = integer_at(program, integer_at(lane_modes, lane) + 2 + output)
        store(memory, spare + lane, float_at(memory, sums + neuron * WIDTH + lane))
    return load(memory, spare, WIDTH)


def _sums(program: Any, memory: Any, neuron: int) -> Any:
    row = integer_at(program, INPUTS) + integer_at(program, NEURONS) + neuron
    return load(memory, row * WIDTH, WIDTH)


def _scratch(program: Any) -> Any:
    return (integer_at(program, INPUTS) + 2 * integer_at(program, NEURONS)) * WIDTH

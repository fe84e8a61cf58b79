"""A brain's flat form: one array of 32-bit words that `thinking` runs from start to end.

It holds only the sensors and neurons that can change an action. After the header come:

- each input: its sensor, offset and scale;
- each neuron: its count of links, its row, whether any link reads it, how many of its first links
  read the inputs in their order, and then each link's source row and weight;
- each mode: the brain's own index of it, its preference neuron and its output neurons;
- each task: the mode that acts in it;
- each action: its number of choices (0 if continuous), centre and half range.

Rows count the inputs first and then the neurons. Neurons are listed in waves that do not wait for
one another. That gives the same values as the brain's own order, and a processor can overlap them.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.brain.network import Brain
from modewright.jit.kernel import Kernel

Program = NDArray[np.int32]

# The header.
INPUTS, NEURONS, MODES, MODE_WORDS, CHOOSER, SCALES, MODES_AT, TASKS_AT, ACTIONS_AT = range(9)
HEADER = 9
NEURON_WORDS = 4
# How the mode that acts is chosen.
ONLY_MODE, BY_TASK, BY_PREFERENCE = range(3)

_NONE = -1


def program_of(brain: Brain, task: int | None = None) -> Program:
    """The flat form. Given the `task` of a whole trial, it leaves out the other tasks' modes."""
    if not brain.is_told_task:
        task = None
    if task not in brain.programs:
        brain.programs[task] = _build(brain, task)
    return brain.programs[task]


def packed(programs: Sequence[Program]) -> tuple[Program, NDArray[np.int64], int]:
    """The programs end to end, where each starts, and the most rows of memory that any needs."""
    words, starts = np.concatenate(programs), np.cumsum([0, *map(len, programs[:-1])])
    nodes = words[starts + INPUTS] + words[starts + NEURONS]
    return words, starts, 2 * int(nodes.max()) + 2


def _build(brain: Brain, task: int | None) -> Program:
    kept = range(len(brain.modes)) if task is None else [brain.mode_for(task)]
    chooser = ONLY_MODE if len(kept) == 1 else BY_TASK if brain.is_told_task else BY_PREFERENCE
    modes = [
        (index, mode.outputs[0] if mode.preference is None else mode.preference, *mode.outputs)
        for index, mode in enumerate(brain.modes)
        if index in kept
    ]
    tasks = range(len(brain.interface.tasks)) if chooser == BY_TASK else ()
    scaling = brain.interface.scalings.view(np.int32)
    tail = np.array([*map(brain.mode_for, tasks), *brain.interface.action_words], np.int32)
    nodes = brain.sensor_count + brain.neuron_count
    size = HEADER + NEURON_WORDS * nodes + 2 * len(brain.links) + len(modes) * len(modes[0])
    program = np.empty(size + len(tail), np.int32)
    links = np.ascontiguousarray(brain.links).view(np.int32).reshape(-1, 3)
    scratch, after = np.zeros((6, nodes), np.int32), np.empty(nodes + len(links), np.int32)
    end = _assembler()(links, np.array(modes, np.int32), scaling, scratch, after, program)
    program[CHOOSER], program[TASKS_AT], program[ACTIONS_AT] = chooser, end, end + len(tasks)
    program[SCALES] = brain.interface.is_scaled
    program[end : end + len(tail)] = tail
    return program[: end + len(tail)]


@cache
def _assembler() -> Kernel:
    return Kernel(_assemble, "the brain loader")


def _assemble(links: Any, modes: Any, scaling: Any, scratch: Any, after: Any, program: Any) -> int:
    """Write the inputs, neurons and modes, and return where they end."""
    sensors = len(scaling)
    # `place` is a node's row, and `cursor` where its next link goes.
    place, read, cursor, wave, first = scratch[0], scratch[1], scratch[2], scratch[3], scratch[5]
    _mark_needed(links, modes, sensors, scratch, after)
    _number_waves(links, sensors, scratch, after)
    for link in range(len(links)):
        cursor[sensors + links[link, 1]] += 1
    at, rows, inputs = HEADER, 0, 0
    for node in range(len(place)):
        if not place[node]:
            place[node] = -1
            continue
        place[node] = rows
        rows += 1
        if node < sensors:
            program[at], program[at + 1], program[at + 2] = node, scaling[node, 0], scaling[node, 1]
            at += 3
            inputs += 1
    first[:] = _NONE
    for node in range(len(place) - 1, sensors - 1, -1):
        if place[node] >= 0:
            _prepend(first, after, wave[node], node)
    for node in first:
        while node != _NONE:
            program[at], program[at + 1] = cursor[node], place[node]
            program[at + 2], cursor[node] = read[node], at + NEURON_WORDS
            at += NEURON_WORDS + 2 * program[at]
            node = after[node]
    for link in range(len(links)):
        target = sensors + links[link, 1]
        if place[target] >= 0:
            program[cursor[target]] = place[links[link, 0]]
            program[cursor[target] + 1] = links[link, 2]
            cursor[target] += 2
    program[INPUTS], program[NEURONS] = inputs, rows - inputs
    _count_ordered_links(program)
    program[MODES], program[MODE_WORDS], program[MODES_AT] = len(modes), modes.shape[1], at
    for mode in range(len(modes)):
        program[at] = modes[mode, 0]
        for word in range(1, modes.shape[1]):
            program[at + word] = place[sensors + modes[mode, word]] - inputs
        at += modes.shape[1]
    return at


def _count_ordered_links(program: Any) -> None:
    at = HEADER + 3 * program[INPUTS]
    for _ in range(program[NEURONS]):
        count, most = 0, min(program[at], program[INPUTS])
        while count < most and program[at + NEURON_WORDS + 2 * count] == count:
            count += 1
        program[at + 3] = count
        at += NEURON_WORDS + 2 * program[at]


def _mark_needed(links: Any, modes: Any, sensors: int, scratch: Any, after: Any) -> None:
    """Walk back from the modes' neurons, along each link once."""
    needed, read, waiting, first = scratch[0], scratch[1], scratch[4], scratch[5]
    first[:] = _NONE
    for link in range(len(links)):
        _prepend(first, after, sensors + links[link, 1], link)
    count = 0
    for mode in range(len(modes)):
        for word in range(1, modes.shape[1]):
            count = _need(needed, waiting, count, sensors + modes[mode, word])
    while count:
        count -= 1
        link = first[waiting[count]]
        while link != _NONE:
            read[links[link, 0]] = 1
            count = _need(needed, waiting, count, links[link, 0])
            link = after[link]


def _need(needed: Any, waiting: Any, count: int, node: int) -> int:
    if needed[node]:
        return count
    needed[node], waiting[count] = 1, node
    return count + 1


def _number_waves(links: Any, sensors: int, scratch: Any, after: Any) -> None:
    """Put each neuron after those that it reads, and no earlier than those that read its past.

    Either way a link holds back the later of its two ends, so one pass in order settles all.
    """
    needed, wave, first = scratch[0], scratch[3], scratch[5]
    first[:] = _NONE
    for link in range(len(links)):
        source, target = links[link, 0], sensors + links[link, 1]
        if source >= sensors and needed[target]:
            _prepend(first, after, target if source < target else source, link)
    for node in range(sensors, len(wave)):
        link = first[node]
        while link != _NONE:
            source, target = links[link, 0], sensors + links[link, 1]
            least = wave[source] + 1 if source < target else wave[target]
            wave[node] = least if least > wave[node] else wave[node]
            link = after[link]


def _prepend(first: Any, after: Any, chain: int, item: int) -> None:
    """Lists that need no allocation: each starts at `first[chain]` and goes on by `after[item]`."""
    after[item], first[chain] = first[chain], item

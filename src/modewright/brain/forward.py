"""The forward pass: one step of a program, for several NPCs at once.

Those NPCs are its SIMD lanes, and each row of `memory` has a float for each. Every neuron adds its
links one by one in their stored order, in a block or not, so the result is the same to the bit for
any lanes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from modewright.brain import words as w
from modewright.brain.actions import action_writer, mode_chooser, write_lane
from modewright.brain.human_limits import delay_inputs, limit_place
from modewright.brain.neurons import neuron_updater, output_switcher
from modewright.brain.ports import ZEROS, Ports, Shape, own_row
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.jit.lanes import float_at, gather, integer_at, load, magnitude_bits, store, where

_ZERO, _ONE, _SHUT = np.float32(0), np.float32(1), np.float32(0.99)
_LARGEST_INPUT = np.float32(SENSOR_MAGNITUDE)
_LARGEST_INPUT_BITS = magnitude_bits(_LARGEST_INPUT)


def forward_pass(shape: Shape, keeps_sums: bool = False) -> Callable[..., None]:
    """With `keeps_sums`, it leaves every neuron's sum in memory, even if no action needs it."""
    slots, span, width, _ = shape
    read_sensors, update_neurons = _sensor_reader(shape), neuron_updater(shape, keeps_sums)
    choose_modes, write_actions = mode_chooser(shape), action_writer(shape)
    switch_outputs = output_switcher(shape)

    def have_locked(words: Any, memory: Any, alive: Any, npc: int) -> bool:
        """Whether, in each living NPC, one lock is near 1 and the rest near -1."""
        first, count = integer_at(words, w.FIRST_LOCK), load(ZEROS, 0, width)
        for row in range(first, first + integer_at(words, w.LOCKS)):
            lock = load(memory, row * width, width)
            count += where(lock > _SHUT, _ONE, where(lock < -_SHUT, _ZERO, _ONE + _ONE))
        scratch, is_open = own_row(words, w.SCRATCH, width), False
        store(memory, scratch, count)
        for slot in range(slots):
            for member in range(span):
                is_unsure = float_at(memory, scratch + slot * span + member) != _ONE
                is_open |= is_unsure & alive[slot, np.uintp(npc + member)]
        return not is_open

    def forward(words: Any, weights: Any, memory: Any, ports: Ports, npc: int) -> None:
        """Act for the NPCs from `npc` on."""
        is_limited, has_news = integer_at(words, w.LIMITS_AT), False
        for slot in range(slots):
            for member in range(span):
                each = np.uintp(npc + member)
                has_news |= ports.alive[slot, each] == ports.forgetting[slot, each]
        for lane in range(slots * span if has_news else 0):
            _forget(words, memory, width, lane, ports, lane // span, npc + lane % span)
        if width == 1 and not ports.alive[0, npc]:
            return
        listed = read_sensors(words, memory, ports.sensors, npc, ports.order)
        for lane in range(slots * span if is_limited else 0):
            if ports.alive[lane // span, npc + lane % span]:
                delay_inputs(words, memory, width, lane)
        at, weight = w.HEADER + 3 * integer_at(words, w.INPUTS), 0
        if integer_at(words, w.LOCKS) and have_locked(words, memory, ports.alive, npc):
            at, weight = integer_at(words, w.GATE_END), integer_at(words, w.GATE_WEIGHTS)
        end = integer_at(words, w.MODES_AT if keeps_sums else w.SWITCHED_AT)
        sensors = ports.sensors.shape[1]
        update_neurons(words, at, end, weights, weight, memory, ports.order, sensors, listed)
        choose_modes(words, memory, ports, npc)
        # Switched outputs leave the acting mode's sums in the first mode's rows.
        modes = integer_at(words, w.MODES)
        if end != integer_at(words, w.MODES_AT):
            switch_outputs(words, weights, memory)
            modes = 1
        if is_limited or ports.allowed.shape[1] or ports.noise.shape[2]:
            for lane in range(slots * span):
                slot, member = lane // span, npc + lane % span
                if ports.alive[slot, member]:
                    write_lane(words, memory, width, lane, modes, ports, slot, member)
        else:
            write_actions(words, memory, modes, ports.actions, npc)

    return forward


def _forget(
    words: Any, memory: Any, width: int, lane: int, ports: Ports, slot: int, npc: int
) -> None:
    """Clear a living NPC's memory if it is marked, and mark a dead one for its return."""
    if ports.alive[slot, npc] and ports.forgetting[slot, npc]:
        inputs = integer_at(words, w.INPUTS)
        for row in range(inputs, inputs + integer_at(words, w.NEURONS)):
            store(memory, row * width + lane, _ZERO)
        # Every trial begins here, and may have new weights.
        store(memory, own_row(words, w.LOADED_MODE, width) + lane, -_ONE)
        if integer_at(words, w.LIMITS_AT):
            store(memory, limit_place(words, width, lane, w.BEGUN), _ZERO)
    ports.forgetting[slot, npc] = not ports.alive[slot, npc]


def _sensor_reader(shape: Shape) -> Callable[..., int]:
    slots, span, width, _ = shape

    def read_sensors(words: Any, memory: Any, sensors: Any, npc: int, order: Any) -> int:
        """For dense blocks, list the rows in which some lane is not 0, and give their count."""
        _, sensor_count, team = sensors.shape
        inputs, scales = integer_at(words, w.INPUTS), integer_at(words, w.SCALES)
        lists, listed, largest = integer_at(words, w.HAS_DENSE_BLOCK), 0, np.int32(0)
        for row in range(inputs - 1, -1, -1):
            at = w.HEADER + 3 * row
            first = integer_at(words, at) * team + npc
            value = gather(sensors, first, sensor_count * team, slots, span, width)
            if scales:
                value = (value - float_at(words, at + 1)) * float_at(words, at + 2)
            store(memory, row * width, value)
            size = magnitude_bits(value)
            largest = size if size > largest else largest
            if lists:
                store(order, sensor_count - 1 - listed, np.int32(row - inputs))
                listed += size != 0
        # An input that is huge or not finite would stay in the brain's memory for good.
        if largest > _LARGEST_INPUT_BITS:
            for place in range(inputs * width):
                if not abs(float_at(memory, place)) <= _LARGEST_INPUT:
                    store(memory, place, _ZERO)
        return listed

    return read_sensors

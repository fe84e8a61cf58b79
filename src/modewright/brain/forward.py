"""The forward pass: one step of a program, for several NPCs at once.

Those NPCs are its SIMD lanes: `span` of them from each of `slots` trials. Each slot has its own
weights. `memory` has a row of lanes for each input, each neuron's value and each neuron's sum, and
one for scratch. The rows of a brain's human limits follow.

Every neuron adds its links one by one in their stored order, in a block or not, so the result is
the same to the bit for any lanes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain.network import END
from modewright.brain.program import (
    ACTIONS_AT,
    BEGUN,
    BLOCK,
    BY_LINK,
    BY_MODE,
    BY_PREFERENCE,
    BY_TASK,
    CHOOSER,
    DENSE,
    FIRST_LOCK,
    GATE_END,
    GATE_NEURONS,
    HAS_DENSE_BLOCK,
    HEADER,
    HELD_ACTIONS,
    HELD_MODE,
    HOLD,
    INPUTS,
    LIMIT_ROWS,
    LOCKS,
    MODE_WORDS,
    MODES,
    MODES_AT,
    NEURON_WORDS,
    NEURONS,
    NEXT,
    OLDEST,
    ONLY_MODE,
    PAIR,
    REACTION,
    ROW,
    SCALES,
    SHARED,
    SMOOTHING,
    TASKS_AT,
    USES,
    Programs,
)
from modewright.core.limits import SENSOR_MAGNITUDE, TEAM
from modewright.jit.approximations import tanh
from modewright.jit.lanes import (
    float_at,
    gather,
    integer_at,
    load,
    magnitude_bits,
    prefetch,
    store,
    where,
)

VECTOR = 4
_CACHE_LINE = 16  # floats

_ZEROS = np.zeros(TEAM, np.float32)
_ZERO, _ONE, _SHUT = np.float32(0), np.float32(1), np.float32(0.99)
_LARGEST_INPUT = np.float32(SENSOR_MAGNITUDE)
_LARGEST_INPUT_BITS = magnitude_bits(_LARGEST_INPUT)


class Shape(NamedTuple):
    """The lanes that a kernel is compiled for. `width` includes padding."""

    slots: int
    span: int
    width: int
    # How many floats hold one link's weight: one for each lane, or one for all in a single slot.
    columns: int

    @classmethod
    def of(cls, slots: int, span: int) -> "Shape":
        width = 1 if slots * span == 1 else -(-slots * span // VECTOR) * VECTOR
        return cls(slots, span, width, 1 if slots == 1 else width)


class Ports(NamedTuple):
    """What the forward pass reads and writes outside the brain."""

    sensors: NDArray[np.float32]  # [slot, sensor, npc]
    actions: NDArray[np.float32]  # [slot, action, npc]
    allowed: NDArray[np.bool_]  # [slot, output, npc]; with no outputs, every choice is allowed
    alive: NDArray[np.bool_]  # [slot, npc]
    forgetting: NDArray[np.bool_]  # [slot, npc]
    tasks: NDArray[np.int64]  # [slot]
    lineups: NDArray[np.int64]  # [slot]: whose usage it counts
    usage: NDArray[np.int64]  # [lineup, first NPC of the lanes, task, mode]
    order: NDArray[np.int32]  # scratch, from `link_order`


def link_order(sensors: int, programs: Programs) -> NDArray[np.int32]:
    """The links that a block adds. From index `sensors` on, it simply counts from 0.

    Before that each step lists the inputs that are not 0, counting back from the end of the inputs.
    Most flags are 0 most of the time, as is all but one of a discrete observation's inputs.
    """
    return np.arange(-sensors, programs.most(MODES_AT), dtype=np.int32)


def forward_pass(shape: Shape) -> Callable[..., None]:
    slots, span, width, _ = shape
    read_sensors, update_neurons = _sensor_reader(shape), _neuron_updater(shape)
    choose_modes, write_actions = _mode_chooser(shape), _action_writer(shape)

    def have_locked(words: Any, memory: Any, alive: Any, npc: int) -> bool:
        """Whether, in each living NPC, one lock is near 1 and the rest near -1."""
        first, count = integer_at(words, FIRST_LOCK), load(_ZEROS, 0, width)
        for row in range(first, first + integer_at(words, LOCKS)):
            lock = load(memory, row * width, width)
            count += where(lock > _SHUT, _ONE, where(lock < -_SHUT, _ZERO, _ONE + _ONE))
        scratch, is_open = (_first_sum(words) + integer_at(words, NEURONS)) * width, False
        store(memory, scratch, count)
        for slot in range(slots):
            for member in range(span):
                is_unsure = float_at(memory, scratch + slot * span + member) != _ONE
                is_open |= is_unsure & alive[slot, np.uintp(npc + member)]
        return not is_open

    def forward(words: Any, weights: Any, memory: Any, modes: Any, ports: Ports, npc: int) -> None:
        """Act for the NPCs from `npc` on. `modes` gets where each lane's mode is in `words`."""
        inputs, is_limited = integer_at(words, INPUTS), integer_at(words, LIMIT_ROWS)
        for slot in range(slots):
            for member in range(span):
                each = np.uintp(npc + member)
                if not ports.alive[slot, each]:
                    ports.forgetting[slot, each] = True
                elif ports.forgetting[slot, each]:
                    ports.forgetting[slot, each] = False
                    for row in range(inputs, inputs + integer_at(words, NEURONS)):
                        store(memory, row * width + slot * span + member, np.float32(0))
                    if is_limited:
                        begun = _limit_place(words, width, slot * span + member, BEGUN)
                        store(memory, begun, np.float32(0))
        if width > 1 or ports.alive[0, npc]:
            listed = read_sensors(words, memory, ports.sensors, npc, ports.order)
            if is_limited:
                for lane in range(slots * span):
                    if ports.alive[lane // span, npc + lane % span]:
                        _delay_inputs(words, memory, width, lane)
            locked = integer_at(words, LOCKS) != 0 and have_locked(words, memory, ports.alive, npc)
            sensors = ports.sensors.shape[1]
            update_neurons(words, weights, memory, ports.order, sensors, listed, locked)
            choose_modes(words, memory, modes, ports, npc)
            if is_limited or ports.allowed.shape[1]:
                for lane in range(slots * span):
                    slot, member = lane // span, npc + lane % span
                    if ports.alive[slot, member]:
                        _write_lane(words, memory, width, lane, modes, ports, slot, member)
            else:
                write_actions(words, memory, ports.actions, npc)

    return forward


def _sensor_reader(shape: Shape) -> Callable[..., int]:
    slots, span, width, _ = shape

    def read_sensors(words: Any, memory: Any, sensors: Any, npc: int, order: Any) -> int:
        """For dense blocks, list the rows in which some lane is not 0, and give their count."""
        _, sensor_count, team = sensors.shape
        inputs, scales = integer_at(words, INPUTS), integer_at(words, SCALES)
        lists, listed, largest = integer_at(words, HAS_DENSE_BLOCK), 0, np.int32(0)
        for row in range(inputs - 1, -1, -1):
            at = HEADER + 3 * row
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
                    store(memory, place, np.float32(0))
        return listed

    return read_sensors


def _weight_reader(shape: Shape) -> Callable[..., Any]:
    width = shape.width

    def weight_in_each_lane(weights: Any, place: int) -> Any:
        return load(weights, place, width)

    return float_at if shape.columns == 1 else weight_in_each_lane


def _block_adder(shape: Shape, weight: Callable[..., Any], is_pair: bool) -> Callable[..., None]:
    _, _, width, columns = shape

    def add_block(
        words: Any, weights: Any, memory: Any, a: int, order: Any, turn: int, end: int, base: int
    ) -> None:
        """Sum the block at `a`, for the links that lie `order[turn:end]` past each one's `base`.

        Each source is loaded once, and the sums do not wait for one another.
        """
        b = integer_at(words, a + NEXT)
        c = integer_at(words, b + NEXT)
        d = integer_at(words, c + NEXT)
        at_a, at_b = (a + base) * columns, (b + base) * columns
        at_c, at_d = (c + base) * columns, (d + base) * columns
        sum_a = sum_b = sum_c = sum_d = load(_ZEROS, 0, width)
        # Tested at its foot: given a way around the loop, LLVM splits the sums into single numbers.
        while True:
            link = integer_at(order, turn)
            source = load(memory, integer_at(words, a + base + link) * width, width)
            sum_a += source * weight(weights, at_a + link * columns)
            sum_b += source * weight(weights, at_b + link * columns)
            if not is_pair:
                sum_c += source * weight(weights, at_c + link * columns)
                sum_d += source * weight(weights, at_d + link * columns)
                # The next block's. A large brain outgrows the cache, in runs too short to predict.
                for line in range(0, 4 * columns, _CACHE_LINE):
                    prefetch(weights, at_d + at_b - at_a + 4 * link * columns + line)
            turn += 1
            if turn == end:
                break
        neurons = integer_at(words, NEURONS)
        store(memory, (integer_at(words, a + ROW) + neurons) * width, sum_a)
        store(memory, (integer_at(words, b + ROW) + neurons) * width, sum_b)
        if not is_pair:
            store(memory, (integer_at(words, c + ROW) + neurons) * width, sum_c)
            store(memory, (integer_at(words, d + ROW) + neurons) * width, sum_d)

    return add_block


def _neuron_updater(shape: Shape) -> Callable[..., None]:
    (_, _, width, columns), weight = shape, _weight_reader(shape)
    add_two, add_four = _block_adder(shape, weight, True), _block_adder(shape, weight, False)

    def update_neurons(
        words: Any, weights: Any, memory: Any, order: Any, sensors: int, listed: int, locked: bool
    ) -> None:
        neurons = integer_at(words, NEURONS)
        at = integer_at(words, GATE_END) if locked else HEADER + 3 * integer_at(words, INPUTS)
        for _ in range(integer_at(words, GATE_NEURONS) if locked else 0, neurons):
            row, uses = integer_at(words, at + ROW), integer_at(words, at + USES)
            # From 0, as in the exports: a sum that began with its first term could end as -0.
            total, shared = load(_ZEROS, 0, width), integer_at(words, at + SHARED)
            if shared:
                block = integer_at(words, at + BLOCK)
                if block:
                    passed = integer_at(words, INPUTS) if block & DENSE and listed else 0
                    turn, end = sensors - listed if passed else sensors, sensors + shared - passed
                    base = NEURON_WORDS + passed
                    if block & PAIR:
                        add_two(words, weights, memory, at, order, turn, end, base)
                    else:
                        add_four(words, weights, memory, at, order, turn, end, base)
                total = load(memory, (row + neurons) * width, width)
            at += NEURON_WORDS + shared
            # Given a count, LLVM unrolls this loop, which is slower for the usual few links.
            while integer_at(words, at) != END:
                source = load(memory, integer_at(words, at) * width, width)
                total += source * weight(weights, at * columns)
                at += 1
            at += 1
            # A lone lane may be a `Controller`'s, which shows every sum.
            if uses & BY_MODE or width == 1:
                store(memory, (row + neurons) * width, total)
            # Actions and preferences are taken from the sums, so most outputs need no squashing.
            if uses & BY_LINK:
                store(memory, row * width, tanh(total))

    return update_neurons


def _mode_chooser(shape: Shape) -> Callable[..., None]:
    slots, span, width, _ = shape

    def mode_in_task(words: Any, memory: Any, task: int, lane: int) -> int:
        bounds = integer_at(words, TASKS_AT) + task
        preferred, highest = integer_at(words, bounds), np.float32(-np.inf)
        for mode in range(preferred, integer_at(words, bounds + 1)):
            at = integer_at(words, MODES_AT) + mode * integer_at(words, MODE_WORDS)
            rival = float_at(memory, (_first_sum(words) + integer_at(words, at + 1)) * width + lane)
            if rival > highest:
                preferred, highest = mode, rival
        return preferred

    def choose_modes(words: Any, memory: Any, modes: Any, ports: Ports, npc: int) -> None:
        chooser, first = integer_at(words, CHOOSER), integer_at(words, MODES_AT)
        size, sums = integer_at(words, MODE_WORDS), _first_sum(words)
        scratch = (sums + integer_at(words, NEURONS)) * width
        if chooser == BY_PREFERENCE:
            # Sums are compared, because tanh makes false ties.
            highest = load(memory, (sums + integer_at(words, first + 1)) * width, width)
            preferred = load(_ZEROS, 0, width)
            for mode in range(1, integer_at(words, MODES)):
                neuron = integer_at(words, first + mode * size + 1)
                rival = load(memory, (sums + neuron) * width, width)
                preferred = where(rival > highest, np.float32(mode), preferred)
                highest = where(rival > highest, rival, highest)
            store(memory, scratch, preferred)
        for slot in range(slots):
            task = ports.tasks[slot]
            usage = ports.usage[np.uintp(ports.lineups[slot]), np.uintp(npc), np.uintp(task)]
            if chooser == ONLY_MODE:
                store(modes, slot * span, first)
                living = 0
                for member in range(span):
                    living += ports.alive[slot, np.uintp(npc + member)]
                usage[np.uintp(integer_at(words, first))] += living
                continue
            for member in range(span):
                lane = slot * span + member
                if chooser == BY_PREFERENCE:
                    mode = int(float_at(memory, scratch + lane))
                else:
                    mode = mode_in_task(words, memory, task, lane)
                    store(memory, scratch + lane, np.float32(mode))
                if integer_at(words, HOLD):
                    mode = _held_mode(words, memory, width, lane, mode, task)
                at = first + size * mode
                store(modes, lane, np.int32(at))
                usage[np.uintp(integer_at(words, at))] += ports.alive[slot, np.uintp(npc + member)]

    return choose_modes


def _action_writer(shape: Shape) -> Callable[..., None]:
    slots, span, width, _ = shape

    def output_sums(words: Any, memory: Any, modes: Any, output: int) -> Any:
        """Each lane's sum for one output of the mode that acts in that lane."""
        sums, at = _first_sum(words), integer_at(words, MODES_AT) + 2 + output
        chosen = load(memory, (sums + integer_at(words, at)) * width, width)
        for mode in range(1, integer_at(words, MODES)):
            at += integer_at(words, MODE_WORDS)
            own = load(memory, (sums + integer_at(words, at)) * width, width)
            chosen = where(modes == np.float32(mode), own, chosen)
        return chosen

    def write_actions(words: Any, memory: Any, actions: Any, npc: int) -> None:
        _, action_count, team = actions.shape
        scratch, output = (_first_sum(words) + integer_at(words, NEURONS)) * width, 0
        # `choose_modes` has left each lane's mode there.
        modes = load(memory, scratch, width)
        for action in range(action_count):
            at = integer_at(words, ACTIONS_AT) + 3 * action
            choices, highest = integer_at(words, at), output_sums(words, memory, modes, output)
            if choices == 0:
                value = float_at(words, at + 1) + float_at(words, at + 2) * tanh(highest)
            else:
                value = load(_ZEROS, 0, width)
                for choice in range(1, choices):
                    rival = output_sums(words, memory, modes, output + choice)
                    value = where(rival > highest, np.float32(choice), value)
                    highest = where(rival > highest, rival, highest)
            store(memory, scratch, value)
            for slot in range(slots):
                part = load(memory, scratch + slot * span, span)
                store(actions, (slot * action_count + action) * team + npc, part)
            output += choices if choices else 1

    return write_actions


def _write_lane(
    words: Any, memory: Any, width: int, lane: int, modes: Any, ports: Ports, slot: int, npc: int
) -> None:
    """One NPC's actions, among those that are allowed. A choice is -1 if none is."""
    mode = integer_at(words, MODES_AT) if integer_at(words, MODES) == 1 else modes[lane]
    sums, first, allowed = _first_sum(words) * width + lane, 0, ports.allowed[slot]
    hold, smoothing = integer_at(words, HOLD), float_at(words, SMOOTHING)
    begun = _limit_place(words, width, lane, BEGUN)
    exemptions = integer_at(words, ACTIONS_AT) + 3 * ports.actions.shape[1]
    for action in range(ports.actions.shape[1]):
        at = integer_at(words, ACTIONS_AT) + 3 * action
        choices, best, highest = integer_at(words, at), -1, np.float32(0)
        for choice in range(choices if choices else 1):
            rival = float_at(memory, sums + integer_at(words, mode + 2 + first + choice) * width)
            if _is_allowed(allowed, first + choice, npc) and (best < 0 or rival > highest):
                best, highest = choice, rival
        place = _limit_place(words, width, lane, HELD_ACTIONS + 2 * action)
        is_exempt = integer_at(words, exemptions + action)
        if choices:
            if hold and not is_exempt:
                held = int(float_at(memory, place))
                may_stay = held >= 0 and _is_allowed(allowed, first + held, npc)
                best = _held(memory, place, width, best, may_stay, hold)
            ports.actions[slot, action, npc] = best
        else:
            value = tanh(highest)
            if smoothing and not is_exempt:
                if float_at(memory, begun):
                    value += smoothing * (float_at(memory, place) - value)
                store(memory, place, value)
            value = float_at(words, at + 1) + float_at(words, at + 2) * value
            ports.actions[slot, action, npc] = value
        first += choices if choices else 1
    if integer_at(words, LIMIT_ROWS):
        store(memory, begun, np.float32(1))


def _is_allowed(allowed: Any, output: int, npc: int) -> Any:
    return not len(allowed) or allowed[output, npc]


def _delay_inputs(words: Any, memory: Any, width: int, lane: int) -> None:
    """Swap the inputs for those of `reaction` steps ago. A first step sets up every limit."""
    inputs, reaction = integer_at(words, INPUTS), integer_at(words, REACTION)
    line = integer_at(words, LIMIT_ROWS) - reaction * inputs
    if not float_at(memory, _limit_place(words, width, lane, BEGUN)):
        for row in range(line):
            store(memory, _limit_place(words, width, lane, row), np.float32(0))
        for row in range(HELD_MODE, line, 2):
            store(memory, _limit_place(words, width, lane, row), np.float32(-1))
        for row in range(reaction * inputs):
            now = float_at(memory, row % inputs * width + lane)
            store(memory, _limit_place(words, width, lane, line + row), now)
    if reaction:
        cursor = _limit_place(words, width, lane, OLDEST)
        oldest = int(float_at(memory, cursor))
        for row in range(inputs):
            place = _limit_place(words, width, lane, line + oldest * inputs + row)
            now = float_at(memory, row * width + lane)
            store(memory, row * width + lane, float_at(memory, place))
            store(memory, place, now)
        store(memory, cursor, np.float32((oldest + 1) % reaction))


def _held_mode(words: Any, memory: Any, width: int, lane: int, best: int, task: int) -> int:
    place = _limit_place(words, width, lane, HELD_MODE)
    bounds = integer_at(words, TASKS_AT) + (task if integer_at(words, CHOOSER) == BY_TASK else 0)
    may_stay = integer_at(words, bounds) <= float_at(memory, place) < integer_at(words, bounds + 1)
    return _held(memory, place, width, best, may_stay, integer_at(words, HOLD))


def _held(memory: Any, place: int, width: int, best: int, may_stay: bool, hold: int) -> int:
    """The choice at `place` while the row after it has steps left, and otherwise `best`."""
    held, left = float_at(memory, place), float_at(memory, place + width)
    if may_stay and left > 0:
        store(memory, place + width, left - np.float32(1))
        return int(held)
    if best != held:
        store(memory, place, np.float32(best))
        store(memory, place + width, np.float32(hold - 1))
    return best


def _limit_place(words: Any, width: int, lane: int, row: int) -> Any:
    return (_first_sum(words) + integer_at(words, NEURONS) + 1 + row) * width + lane


def _first_sum(words: Any) -> Any:
    return integer_at(words, INPUTS) + integer_at(words, NEURONS)

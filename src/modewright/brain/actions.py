"""The end of the forward pass: which mode acts, and its outputs as actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from modewright.brain import words as w
from modewright.brain.human_limits import held, held_mode, limit_place
from modewright.brain.ports import ZEROS, Ports, Shape, own_row
from modewright.jit.approximations import tanh
from modewright.jit.lanes import float_at, integer_at, load, store, where


def mode_chooser(shape: Shape) -> Callable[..., None]:
    slots, span, width, _ = shape

    def choose_modes(words: Any, memory: Any, ports: Ports, npc: int) -> None:
        """Fill the row `MODE`, and count the steps in each."""
        chooser, first = integer_at(words, w.CHOOSER), integer_at(words, w.MODES_AT)
        size, modes = integer_at(words, w.MODE_WORDS), own_row(words, w.MODE, width)
        # Sums are compared, because tanh makes false ties.
        highest = load(memory, integer_at(words, first + 1) * width, width)
        preferred = load(ZEROS, 0, width)
        for mode in range(1, integer_at(words, w.MODES) if chooser == w.BY_PREFERENCE else 1):
            rival = load(memory, integer_at(words, first + mode * size + 1) * width, width)
            preferred = where(rival > highest, np.float32(mode), preferred)
            highest = where(rival > highest, rival, highest)
        store(memory, modes, preferred)
        if chooser == w.BY_TASK or (chooser == w.BY_PREFERENCE and integer_at(words, w.HOLD)):
            for lane in range(slots * span):
                _choose_in_lane(words, memory, width, lane, ports.tasks[lane // span])
        for slot in range(slots):
            lineup, task = np.uintp(ports.lineups[slot]), np.uintp(ports.tasks[slot])
            usage, living = ports.usage[lineup, np.uintp(npc), task], 0
            if chooser == w.ONLY_MODE:
                for member in range(span):
                    living += ports.alive[slot, np.uintp(npc + member)]
                usage[np.uintp(integer_at(words, first))] += living
                continue
            for member in range(span):
                at = first + size * int(float_at(memory, modes + slot * span + member))
                usage[np.uintp(integer_at(words, at))] += ports.alive[slot, np.uintp(npc + member)]

    return choose_modes


def _choose_in_lane(words: Any, memory: Any, width: int, lane: int, task: int) -> None:
    """One NPC's mode, where its task or `hold` has a say."""
    place, bounds = own_row(words, w.MODE, width) + lane, integer_at(words, w.TASKS_AT)
    preferred = int(float_at(memory, place))
    if integer_at(words, w.CHOOSER) == w.BY_TASK:
        bounds += task
        preferred, highest = integer_at(words, bounds), np.float32(-np.inf)
        for mode in range(preferred, integer_at(words, bounds + 1)):
            at = integer_at(words, w.MODES_AT) + mode * integer_at(words, w.MODE_WORDS)
            rival = float_at(memory, integer_at(words, at + 1) * width + lane)
            if rival > highest:
                preferred, highest = mode, rival
    if integer_at(words, w.HOLD):
        preferred = held_mode(words, memory, width, lane, preferred, bounds)
    store(memory, place, np.float32(preferred))


def action_writer(shape: Shape) -> Callable[..., None]:
    slots, span, width, _ = shape

    def output_sums(words: Any, memory: Any, modes: int, output: int) -> Any:
        """Each lane's sum for one output, from whichever of the first `modes` acts in it."""
        at = integer_at(words, w.MODES_AT) + 2 + output
        acting = load(memory, own_row(words, w.MODE, width), width)
        chosen = load(memory, integer_at(words, at) * width, width)
        for mode in range(1, modes):
            at += integer_at(words, w.MODE_WORDS)
            own = load(memory, integer_at(words, at) * width, width)
            chosen = where(acting == np.float32(mode), own, chosen)
        return chosen

    def write_actions(words: Any, memory: Any, modes: int, actions: Any, npc: int) -> None:
        _, action_count, team = actions.shape
        scratch, output = own_row(words, w.SCRATCH, width), 0
        for action in range(action_count):
            at = integer_at(words, w.ACTIONS_AT) + 3 * action
            choices, highest = integer_at(words, at), output_sums(words, memory, modes, output)
            if choices == 0:
                value = float_at(words, at + 1) + float_at(words, at + 2) * tanh(highest)
            else:
                value = load(ZEROS, 0, width)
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


def write_lane(
    words: Any, memory: Any, width: int, lane: int, modes: int, ports: Ports, slot: int, npc: int
) -> None:
    """One NPC's actions, among those that are allowed. A choice is -1 if none is."""
    mode = int(float_at(memory, own_row(words, w.MODE, width) + lane)) if modes > 1 else 0
    outputs = integer_at(words, w.MODES_AT) + mode * integer_at(words, w.MODE_WORDS) + 2
    first, allowed = 0, ports.allowed[slot]
    hold, smoothing = integer_at(words, w.HOLD), float_at(words, w.SMOOTHING)
    begun = limit_place(words, width, lane, w.BEGUN)
    exemptions = integer_at(words, w.ACTIONS_AT) + 3 * ports.actions.shape[1]
    for action in range(ports.actions.shape[1]):
        at = integer_at(words, w.ACTIONS_AT) + 3 * action
        choices, best, highest = integer_at(words, at), -1, np.float32(0)
        for choice in range(choices if choices else 1):
            rival = float_at(memory, integer_at(words, outputs + first + choice) * width + lane)
            if ports.noise.shape[2]:
                rival += ports.noise[slot, npc, first + choice]
            if _is_allowed(allowed, first + choice, npc) and (best < 0 or rival > highest):
                best, highest = choice, rival
        place = limit_place(words, width, lane, w.HELD_ACTIONS + 2 * action)
        is_exempt = integer_at(words, exemptions + action)
        if choices:
            if hold and not is_exempt:
                last = int(float_at(memory, place))
                may_stay = last >= 0 and _is_allowed(allowed, first + last, npc)
                best = held(memory, place, width, best, may_stay, hold)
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
    if integer_at(words, w.LIMITS_AT):
        store(memory, begun, np.float32(1))


def _is_allowed(allowed: Any, output: int, npc: int) -> Any:
    return not len(allowed) or allowed[output, npc]

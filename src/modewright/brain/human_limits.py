"""The forward pass's `reaction` and `hold`, for one lane at a time."""

from typing import Any

import numpy as np

from modewright.brain import words as w
from modewright.jit.lanes import float_at, integer_at, store


def delay_inputs(words: Any, memory: Any, width: int, lane: int) -> None:
    """Swap the inputs for those of `reaction` steps ago. A first step sets up every limit."""
    inputs, reaction = integer_at(words, w.INPUTS), integer_at(words, w.REACTION)
    line = integer_at(words, w.ROWS) - integer_at(words, w.LIMITS_AT) - reaction * inputs
    if not float_at(memory, limit_place(words, width, lane, w.BEGUN)):
        for row in range(line):
            store(memory, limit_place(words, width, lane, row), np.float32(0))
        for row in range(w.HELD_MODE, line, 2):
            store(memory, limit_place(words, width, lane, row), np.float32(-1))
        for row in range(reaction * inputs):
            now = float_at(memory, row % inputs * width + lane)
            store(memory, limit_place(words, width, lane, line + row), now)
    if reaction:
        cursor = limit_place(words, width, lane, w.OLDEST)
        oldest = int(float_at(memory, cursor))
        for row in range(inputs):
            place = limit_place(words, width, lane, line + oldest * inputs + row)
            now = float_at(memory, row * width + lane)
            store(memory, row * width + lane, float_at(memory, place))
            store(memory, place, now)
        store(memory, cursor, np.float32((oldest + 1) % reaction))


def held_mode(words: Any, memory: Any, width: int, lane: int, best: int, bounds: int) -> int:
    """The words at `bounds` are the first mode that may act, and the end of those."""
    place = limit_place(words, width, lane, w.HELD_MODE)
    may_stay = integer_at(words, bounds) <= float_at(memory, place) < integer_at(words, bounds + 1)
    return held(memory, place, width, best, may_stay, integer_at(words, w.HOLD))


def held(memory: Any, place: int, width: int, best: int, may_stay: bool, hold: int) -> int:
    """The choice at `place` while the row after it has steps left, and otherwise `best`."""
    last, left = float_at(memory, place), float_at(memory, place + width)
    if may_stay and left > 0:
        store(memory, place + width, left - np.float32(1))
        return int(last)
    if best != last:
        store(memory, place, np.float32(best))
        store(memory, place + width, np.float32(hold - 1))
    return best


def limit_place(words: Any, width: int, lane: int, row: int) -> Any:
    return (integer_at(words, w.LIMITS_AT) + row) * width + lane

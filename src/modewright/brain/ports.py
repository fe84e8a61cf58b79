"""The lanes that a forward pass is compiled for, and what it reads and writes outside the brain."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain import words as w
from modewright.core.limits import TEAM
from modewright.jit.lanes import integer_at

VECTOR = 4
ZEROS = np.zeros(TEAM, np.float32)


class Shape(NamedTuple):
    """`span` NPCs from each of `slots` trials. `width` includes padding."""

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
    sensors: NDArray[np.float32]  # [slot, sensor, npc]
    actions: NDArray[np.float32]  # [slot, action, npc]
    allowed: NDArray[np.bool_]  # [slot, output, npc]; with no outputs, every choice is allowed
    alive: NDArray[np.bool_]  # [slot, npc]
    forgetting: NDArray[np.bool_]  # [slot, npc]
    tasks: NDArray[np.int64]  # [slot]
    lineups: NDArray[np.int64]  # [slot]: whose usage it counts
    usage: NDArray[np.int64]  # [lineup, first NPC of the lanes, task, mode]
    order: NDArray[np.int32]  # scratch, from `link_order`
    noise: NDArray[np.float32]  # [slot, npc, output]: added to the sums, if it has any outputs


def link_order(sensors: int, links: int) -> NDArray[np.int32]:
    """The links that a block adds. From index `sensors` on, it simply counts from 0.

    Before that each step lists the inputs that are not 0, counting back from the end of the inputs.
    Most flags are 0 most of the time, as is all but one of a discrete observation's inputs.
    """
    return np.arange(-sensors, links, dtype=np.int32)


def own_row(words: Any, row: int, width: int) -> Any:
    """Where one of a program's own rows begins in memory."""
    return (integer_at(words, w.OWN_ROWS_AT) + row) * width

"""Jitter: the steps in which an NPC reverses any of its actions, for each second that it lives.

A discrete action reverses when its choice changes. A continuous one reverses when it has been
clearly on one side of the middle of its range, and is next clearly on the other.
"""

import math
from typing import Any

import numpy as np

# A trial's tally has these rows, and then for each action its last side, or its last choice plus 1.
REVERSALS, STEPS, SIDES = range(3)
# How far from the middle counts as a side, as a share of the whole range.
_DEAD_ZONE = 0.05


def tally_reversals(tally: Any, ranges: Any, actions: Any, alive: Any) -> None:
    """Add one step's `actions[action, npc]` to `tally[row, npc]`."""
    for npc in range(len(alive)):
        reverses = False
        for action in range(len(ranges)):
            low, high, last = ranges[action, 0], ranges[action, 1], tally[SIDES + action, npc]
            side, lean = last, actions[action, npc] - (low + high) / 2
            # NaN stands for a script's action, which is not known here.
            if not alive[npc] or math.isnan(actions[0, npc]):
                side = 0
            elif ranges[action, 2]:
                side = int(actions[action, npc]) + 1
            elif abs(lean) > _DEAD_ZONE * (high - low):
                side = 1 if lean > 0 else -1
            reverses = reverses or (last != 0 and side != 0 and side != last)
            tally[SIDES + action, npc] = side
        tally[REVERSALS, npc] += 1 if reverses else 0
        tally[STEPS, npc] += 1 if alive[npc] else 0


def jitter_of(tallies: Any, steps_per_second: float) -> Any:
    """By [..., npc]. An NPC that never lived gets the others' mean, which it then leaves alone."""
    lived = tallies[..., STEPS, :] > 0
    rates = steps_per_second * tallies[..., REVERSALS, :] / np.maximum(tallies[..., STEPS, :], 1)
    mean = rates.sum(axis=-1, keepdims=True) / np.maximum(lived.sum(axis=-1, keepdims=True), 1)
    return np.where(lived, rates, mean)

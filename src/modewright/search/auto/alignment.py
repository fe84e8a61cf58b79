"""Sensors that line up with an action's choices, as a board's columns do with its moves.

What a cell says about the move one column to its left, its neighbour probably says about the next
move. Links with the same offset share noise, so that a lesson in one column is learnt in all.
"""

from collections import defaultdict
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from modewright.brain import Interface

# Any two sensors would line up with a yes and a no.
_FEWEST_CHOICES = 3


@lru_cache(maxsize=16)
def offset_groups(interface: Interface) -> NDArray[np.int64]:
    """By [sensor, output], a number from 1 that links of one row and offset share, or else 0.

    A row is the sensors along one axis of an array. Their names differ only in that index.
    """
    rows = defaultdict[tuple[str, ...], dict[int, int]](dict)
    for sensor, name in enumerate(interface.sensor_names):
        parts = name.split("_")
        for axis, part in enumerate(parts):
            if part.isdecimal():
                rows[(*parts[:axis], "*", *parts[axis + 1 :])][int(part)] = sensor
    groups = np.zeros((len(interface.sensors), interface.output_count), np.int64)
    for outputs in interface.discrete_outputs.values():
        choices = np.arange(outputs.stop - outputs.start)
        for row in rows.values() if len(choices) >= _FEWEST_CHOICES else ():
            if sorted(row) == choices.tolist():
                offsets = choices[:, None] - choices + len(choices)
                groups[[row[index] for index in sorted(row)], outputs] = groups.max() + offsets
    return groups

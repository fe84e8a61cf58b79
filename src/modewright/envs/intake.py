"""Reading an environment's observations and rewards, in compiled code.

The quickest environments take under two microseconds a step, and NumPy alone would need a quarter
of that. So a space becomes a table, which one kernel follows for every environment.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from math import isfinite, prod
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from modewright.core.errors import quoted
from modewright.jit.kernel import Kernel
from modewright.jit.objects import (
    KNOWN_HANDLES,
    Handle,
    call_with,
    clear_error,
    copy_number,
    copy_row,
    in_tuple,
    item_or_zero,
    keep,
    release,
)

_PART = np.dtype(
    [(name, np.intp) for name in ("keys", "depth", "axes", "count", "flatten", "miss")]
)
# One number of an observation. It fills the sensor `row`, or lights one of `choices` from there on.
_CELL = np.dtype([(name, np.intp) for name in ("row", "choices", "start", "lit", "refuse")])


class Part(NamedTuple):
    """A number or an array that `keys` lead to. A discrete one has each number's `choices`."""

    keys: tuple[Any, ...]
    shape: tuple[int, ...]
    choices: Sequence[range] = ()


class Tables(NamedTuple):
    parts: NDArray[np.void]
    cells: NDArray[np.void]
    known: NDArray[np.intp]
    numbers: NDArray[np.float64]


class Intake:
    """The `tables` for values that consist of `parts`. They hold handles, so keep this alive."""

    def __init__(self, noun: str, parts: Iterable[Part], first_row: int = 0) -> None:
        self._held: list[Any] = []
        described, cells, row = [], [], first_row
        for keys, shape, choices in parts:
            name = noun + "".join(f"[{key!r}]" for key in keys)
            flatten = self._hold(partial(_flattened, name, shape))
            miss = self._hold(partial(_miss, name))
            described.append((self._hold(keys), len(keys), len(shape), prod(shape), flatten, miss))
            refuse = self._hold(partial(_refuse, name, bool(choices)))
            for values in choices or [range(0)] * prod(shape):
                cells.append((row, len(values), values.start, 0, refuse))
                row += len(values) or 1
        numbers = np.zeros(len(cells))
        self.tables = Tables(
            np.array(described, _PART), np.array(cells, _CELL), KNOWN_HANDLES, numbers
        )

    def read(self, observation: Any, sensors: NDArray[np.float32], npc: int) -> None:
        _kernel()(self.tables, id(observation), sensors, npc)

    def _hold(self, value: Any) -> Handle:
        self._held.append(value)
        return id(value)


@cache
def _kernel() -> Kernel:
    return Kernel(read_observation, "the reader of observations")


def read_observation(tables: Tables, observation: Handle, sensors: Any, npc: int) -> None:
    first = 0
    for part in tables.parts:
        value = keep(observation)
        for level in range(part["depth"]):
            outer, value = value, item_or_zero(value, in_tuple(part["keys"], level))
            if not value:
                clear_error()
                call_with(part["miss"], observation)
            release(outer)
        read_numbers(tables, part, value)
        for index in range(part["count"]):
            cell = tables.cells[first + index]
            if not _sense(cell, tables.numbers[index], sensors, npc):
                call_with(cell["refuse"], value)
        first += part["count"]
        release(value)


def read_numbers(tables: Tables, part: Any, value: Handle) -> None:
    """Fill the start of `tables.numbers`."""
    if part["axes"] == 0:
        is_usual = copy_number(value, tables.known, tables.numbers, 0)
    else:
        is_usual = part["axes"] == 1 and copy_row(
            value, part["count"], tables.known, tables.numbers
        )
    if not is_usual:
        row = call_with(part["flatten"], value)
        copy_row(row, part["count"], tables.known, tables.numbers)
        release(row)


def _sense(cell: Any, number: float, sensors: Any, npc: int) -> bool:
    """False for a number that its space cannot hold."""
    if not cell["choices"]:
        sensors[cell["row"], npc] = number
        return isfinite(sensors[cell["row"], npc])
    if not 0 <= number - cell["start"] < cell["choices"]:
        return False
    sensors[cell["row"] + cell["lit"], npc] = 0
    cell["lit"] = int(number - cell["start"])
    sensors[cell["row"] + cell["lit"], npc] = 1
    return True


def _flattened(name: str, shape: tuple[int, ...], value: Any) -> NDArray[np.float64]:
    with suppress(TypeError, ValueError):
        array = np.asarray(value)
        if array.shape == shape or array.squeeze().shape == tuple(n for n in shape if n != 1):
            # NumPy would take None for NaN.
            numbers = array if array.dtype.kind in "biuf" else [*map(float, array.ravel().tolist())]
            return np.array(numbers, np.float64).ravel()
    wanted = f"numbers in the shape {shape}" if shape else "one number"
    raise ValueError(f"the {name} should be {wanted}; got {quoted(value)}")


def _miss(name: str, observation: Any) -> NoReturn:
    raise ValueError(f"the {name} is missing from {quoted(observation)}")


def _refuse(name: str, is_discrete: bool, value: Any) -> NoReturn:
    fault = "is outside its space" if is_discrete else "holds a number that is not finite"
    raise ValueError(f"the {name} {fault}: {quoted(value)}")

"""Gymnasium's spaces as named sensors and actions, and the code that carries values across.

Names come from keys and indices, never from a place in a flattened array, so a brain keeps its
meaning when a `Dict` changes its order. Writers run in every step and are closures for
speed: a memoryview moves one number several times faster than NumPy does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from modewright.brain.interface import Action, Continuous, Discrete
from modewright.core import limits
from modewright.core.errors import ModewrightError
from modewright.envs.intake import Part

Column = NDArray[np.float32]
Writer = Callable[[], Any]

_SMALLEST_PICTURE = 1024


class Reading(NamedTuple):
    """A sensor before it has a scale. A flag is 0 or 1, and needs none."""

    name: str
    about: str
    low: float = 0.0
    high: float = 1.0
    is_flag: bool = True


@dataclass(frozen=True)
class _Path:
    """A place in a nested space: as a name, and as the Python expression that reaches it."""

    name: str
    code: str

    def at(self, *keys: Any) -> "_Path":
        return _Path(
            "_".join(map(str, (self.name, *keys))),
            self.code + "".join(f"[{key!r}]" for key in keys),
        )


_OBSERVATION, _ACTION = _Path("obs", "observation"), _Path("action", "action")


def readings_of(space: Any, path: _Path = _OBSERVATION) -> Iterator[Reading]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in _parts(space):
            yield from readings_of(part, path.at(key))
    elif isinstance(space, spaces.Box):
        _refuse_pixels(space, path)
        limits.require_within("sensors", prod(space.shape), limits.SENSORS)
        for index in np.ndindex(space.shape):
            each = path.at(*index)
            bounds = float(space.low[index]), float(space.high[index])
            yield Reading(each.name, each.code, *bounds, is_flag=False)
    elif isinstance(space, spaces.MultiBinary):
        limits.require_within("sensors", prod(space.shape), limits.SENSORS)
        for index in np.ndindex(space.shape):
            yield Reading(path.at(*index).name, path.at(*index).code)
    else:
        for each, values in _choices(space, path, "sensors", limits.SENSORS):
            for value in values:
                yield Reading(f"{each.name}_is_{value}", f"1 if {each.code} == {value}, else 0")


def actions_of(space: Any, reach: float, path: _Path = _ACTION) -> Iterator[Action]:
    """`reach` stands in for a bound that a `Box` lacks."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in _parts(space):
            yield from actions_of(part, reach, path.at(key))
    elif isinstance(space, spaces.Box):
        limits.require_within("action neurons", prod(space.shape), limits.ACTION_NEURONS)
        for index in np.ndindex(space.shape):
            each = path.at(*index)
            about = each.code + ("" if space.dtype.kind == "f" else ", once rounded")
            yield _ranged(
                each.name, about, float(space.low[index]), float(space.high[index]), reach
            )
    elif isinstance(space, spaces.MultiBinary):
        limits.require_within("action neurons", prod(space.shape), limits.ACTION_NEURONS)
        for index in np.ndindex(space.shape):
            yield Discrete(path.at(*index).name, ("0", "1"), path.at(*index).code)
    else:
        for each, values in _choices(space, path, "action neurons", limits.ACTION_NEURONS):
            yield Discrete(each.name, [str(value) for value in values], each.code)


def parts_of(space: Any, keys: tuple[Any, ...] = ()) -> Iterator[Part]:
    """What an observation consists of, in the order of `readings_of`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in _parts(space):
            yield from parts_of(part, (*keys, key))
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        yield Part(keys, space.shape)
    else:
        choices = _choices(space, _OBSERVATION, "sensors", limits.SENSORS)
        yield Part(keys, space.shape, [values for _, values in choices])


def writer(space: Any, column: Column) -> Writer:
    """A function that makes a new member of `space` from `column`, in the order of `actions_of`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = [(key, writer(part, share)) for key, part, share in _shares(space, column)]
        if isinstance(space, spaces.Dict):
            return lambda: {key: write() for key, write in parts}
        return lambda: tuple(write() for _, write in parts)
    if isinstance(space, spaces.Discrete):
        numbers, members = column.data, members_of(space)
        return lambda: members[int(numbers[0])]
    shaped, dtype = column.reshape(space.shape), space.dtype
    if isinstance(space, spaces.MultiDiscrete):
        return lambda: shaped.astype(dtype) + space.start
    if dtype.kind == "f":
        return shaped.copy if dtype == shaped.dtype else partial(shaped.astype, dtype)
    return lambda: np.asarray(shaped.round(), dtype)


def members_of(space: Any) -> tuple[int, ...]:
    """The values of a `Discrete` space; of any other space, none."""
    if not isinstance(space, spaces.Discrete):
        return ()
    return tuple(range(int(space.start), int(space.start + space.n)))


def is_bounded(space: Any) -> bool:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return all(is_bounded(part) for _, part in _parts(space))
    if isinstance(space, spaces.Box):
        return bool((np.abs(np.array([space.low, space.high], float)) <= limits.MAGNITUDE).all())
    return True


def _parts(space: Any) -> list[tuple[Any, Any]]:
    return list(space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def _shares(space: Any, column: Column) -> Iterator[tuple[Any, Any, Column]]:
    start = 0
    for key, part in _parts(space):
        end = start + len(list(actions_of(part, 1.0)))
        yield key, part, column[start:end]
        start = end


def _choices(space: Any, path: _Path, what: str, limit: int) -> list[tuple[_Path, range]]:
    """The values that each number of a `Discrete` or `MultiDiscrete` space can take."""
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise ModewrightError(
            f"{path.code} is a {type(space).__name__} space, which a brain cannot use. It takes "
            "Box, Discrete, MultiDiscrete, MultiBinary, and any Dict or Tuple of those."
        )
    counts = np.asarray(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    starts = np.asarray(space.start)
    limits.require_within(what, int(counts.sum()), limit)
    return [
        (path.at(*index), range(int(starts[index]), int(starts[index]) + int(counts[index])))
        for index in np.ndindex(counts.shape)
    ]


def _refuse_pixels(space: spaces.Box, path: _Path) -> None:
    most = _SMALLEST_PICTURE if space.dtype == np.uint8 else limits.SENSORS
    if len(space.shape) > 1 and prod(space.shape) > most:
        raise ModewrightError(
            f"{path.code} is a picture of shape {space.shape}. Pixels are out of scope: these "
            "brains are small, and need a few hundred numbers at most, such as positions and rays."
        )


def _ranged(name: str, about: str, low: float, high: float, reach: float) -> Continuous:
    has_low, has_high = abs(low) <= limits.MAGNITUDE, abs(high) <= limits.MAGNITUDE
    if not has_low:
        low = (high if has_high else 0.0) - reach
    if not has_high:
        high = (low if has_low else 0.0) + reach
    # In 32 bits an end of the range can round to just outside it, which environments refuse.
    action, margin = Continuous(name, about, low, high), max(abs(low), abs(high)) * 2.0**-21
    ends = float(action.centre - action.half_range), float(action.centre + action.half_range)
    if (low <= ends[0] and ends[1] <= high) or high - low <= 2 * margin:
        return action
    return Continuous(name, about, low + margin, high - margin)

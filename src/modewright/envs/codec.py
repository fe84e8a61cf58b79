"""Decoding what an environment returns, and encoding its actions, for both libraries.

These run in every step, so each space gets a closure that does only what that space needs. A
memoryview (`array.data`) moves one number several times faster than NumPy does.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, reduce
from itertools import accumulate
from math import isfinite, prod
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy import ndarray
from numpy.typing import NDArray

from modewright.core.errors import quoted
from modewright.envs.spaces import (
    ACTION,
    CATEGORICAL,
    categories,
    leaves,
    parts_of,
    sensed_leaves,
    width,
)

# An agent's rows of a world's sensors or actions.
Column = NDArray[np.float32]
Decoder = Callable[[Any], None]
Encoder = Callable[[], Any]

_WHOLE = int, np.integer
_REAL = float, np.floating, *_WHOLE


def reset_results(result: Any) -> tuple[Any, Any]:
    """The observation and info that `reset` returned. A bare observation may look like a pair."""
    match result:
        case [observation, dict() | Mapping() | None as info]:  # Testing for `dict` is quicker.
            return observation, info
    raise ValueError(f"reset should return observation and info; got {quoted(result)}")


def step_results(result: Any) -> tuple[Any, Any, Any, Any, Any]:
    try:
        observation, reward, terminated, truncated, info = result
    except (TypeError, ValueError):
        raise ValueError(
            "step should return observation, reward, terminated, truncated and info; "
            f"got {quoted(result)}"
        ) from None
    return observation, reward, terminated, truncated, info


def decoded_reward(reward: Any, shape: tuple[int, ...]) -> Any:
    """In 64 bits, whatever the environment's own precision."""
    if not shape and isinstance(reward, _REAL):
        return float(reward)
    return _numbers("reward", shape, reward).astype(np.float64)


def observation_decoder(space: Any, column: Column) -> Decoder:
    """A function that writes a member of `space` into `column`, or says how it does not fit."""
    parts, start = [], 0
    for place, leaf in sensed_leaves(space):
        make = _one_hot_decoder if isinstance(leaf, CATEGORICAL) else _array_decoder
        parts.append((place, make(place.code, leaf, column[start : start + width(leaf)])))
        start += width(leaf)
    if len(parts) == 1 and not parts[0][0].keys:
        return parts[0][1]

    def decode(observation: Any) -> None:
        for place, decode_part in parts:
            try:
                value = reduce(getitem, place.keys, observation)
            except (LookupError, TypeError):
                raise ValueError(
                    f"the {place.code} is missing from {quoted(observation)}"
                ) from None
            decode_part(value)

    return decode


def _array_decoder(name: str, space: Any, column: Column) -> Decoder:
    shape, dtype = space.shape, space.dtype
    shaped, numbers = column.reshape(shape), column.data

    def decode(value: Any) -> None:
        fits = type(value) is ndarray and value.shape == shape and value.dtype == dtype
        shaped[...] = value if fits else _numbers(name, shape, value)
        if not isfinite(sum(numbers)):
            raise ValueError(f"the {name} holds a number that is not finite: {quoted(value)}")

    return decode


def _one_hot_decoder(name: str, space: Any, column: Column) -> Decoder:
    shape, flags, choices = space.shape, column.data, categories(space)
    first_rows = list(accumulate(map(len, choices), initial=0))

    def decode(value: Any) -> None:
        column.fill(0)
        if shape or not isinstance(value, _WHOLE):
            numbers = _numbers(name, shape, value).ravel().tolist()
        elif (number := int(value)) in choices[0]:
            flags[number - choices[0].start] = 1
            return
        else:
            numbers = [number]
        for number, values, row in zip(numbers, choices, first_rows):
            if number not in values:
                raise ValueError(f"the {name} is outside its space: {quoted(value)}")
            flags[row + values.index(number)] = 1

    return decode


def _numbers(name: str, shape: tuple[int, ...], value: Any) -> NDArray[Any]:
    """`value` as an array of real numbers. Axes of length 1 may be missing or extra."""
    if type(value) is ndarray and value.shape == shape and value.dtype.kind in "biuf":
        return value
    with suppress(TypeError, ValueError, OverflowError):
        array = np.asarray(value)
        if array.squeeze().shape == tuple(length for length in shape if length != 1):
            if array.dtype.kind not in "biuf":
                # NumPy would take None for NaN, and drop the imaginary part of a complex number.
                array = np.array([float(each) for each in array.ravel().tolist()])
            return array.reshape(shape)
    wanted = f"numbers in the shape {shape}" if shape else "one number"
    raise ValueError(f"the {name} should be {wanted}; got {quoted(value)}")


def action_encoder(space: Any, column: Column) -> Encoder:
    """A function that makes a new member of `space` from what `column` then holds."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = {}
        for key, part in parts_of(space):
            count = sum(prod(leaf.shape) for _, leaf in leaves(part, ACTION))
            parts[key], column = action_encoder(part, column[:count]), column[count:]
        if isinstance(space, spaces.Dict):
            return lambda: {key: encode() for key, encode in parts.items()}
        return lambda: tuple(encode() for encode in parts.values())
    if isinstance(space, spaces.Discrete):
        numbers, first = column.data, int(space.start)
        return lambda: first + int(numbers[0])
    shaped, dtype = column.reshape(space.shape), space.dtype
    if isinstance(space, spaces.MultiDiscrete):
        return lambda: shaped.astype(dtype) + space.start
    if dtype.kind == "f":
        return shaped.copy if dtype == shaped.dtype else partial(shaped.astype, dtype)
    return lambda: np.asarray(shaped.round(), dtype)

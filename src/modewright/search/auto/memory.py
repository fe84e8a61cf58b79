"""Named tuples of arrays and numbers, to and from a checkpoint's flat table of arrays."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args, get_origin

import numpy as np

from modewright.contract.objectives import Floats

T = TypeVar("T")


def flattened(key: str, value: Any) -> dict[str, Floats]:
    if isinstance(value, list):
        parts = {"count": len(value), **{str(index): each for index, each in enumerate(value)}}
    elif isinstance(value, tuple):
        parts = value._asdict()  # type: ignore[attr-defined]
    else:
        return {key: np.asarray(value, np.float64)}
    return {
        k: v for name, part in parts.items() for k, v in flattened(f"{key}.{name}", part).items()
    }


def rebuilt(kind: type[T], key: str, memory: Mapping[str, Floats]) -> T:
    value: Any
    if get_origin(kind) is list:
        count = int(memory[f"{key}.count"])
        value = [rebuilt(get_args(kind)[0], f"{key}.{index}", memory) for index in range(count)]
    elif hasattr(kind, "_fields"):
        hints = kind.__annotations__
        value = kind(*(rebuilt(hint, f"{key}.{name}", memory) for name, hint in hints.items()))
    else:
        value = int(memory[key]) if kind is int else memory[key]
    return value

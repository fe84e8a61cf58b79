"""Arithmetic on several numbers at once.

`lanes(state.x)` holds one 32-bit float per NPC. It supports `+ - * /`, `abs`, comparisons,
`& | ~` on their results, and `state.x[:] = ...`. In plain Python it is a NumPy array; compiled, it
lives in SIMD registers. `where`, `minimum`, `maximum`, `sqrt` and `ceil` take single numbers too.

`load`, `gather`, `store`, `integer_at` and `float_at` index an array's flat memory unchecked, for
kernels whose indices are known to be good. `intrinsics` has each function's compiled form.
"""

from typing import Any, TypeAlias

import numpy as np

# One number or lanes of them. Numba settles which, so the type checker cannot.
Numbers: TypeAlias = Any


def lanes(field: Any) -> Numbers:
    """A copy of a record's one-dimensional field."""
    return field.astype(np.float32)


def where(condition: Any, if_true: Numbers, if_false: Numbers) -> Numbers:
    if isinstance(condition, np.ndarray):
        return np.asarray(np.where(condition, if_true, if_false), np.float32)
    return if_true if condition else if_false


def minimum(first: Numbers, second: Numbers) -> Numbers:
    return np.minimum(first, second)


def maximum(first: Numbers, second: Numbers) -> Numbers:
    return np.maximum(first, second)


def sqrt(value: Numbers) -> Numbers:
    root = np.sqrt(value)
    # Python's numbers stay Python's, whose comparisons can be added up.
    return float(root) if type(value) in (int, float) else root


def ceil(value: Numbers) -> Numbers:
    return np.ceil(value)


def fma(first: Numbers, second: Numbers, added: Numbers) -> Numbers:
    """`first * second + added`, rounded once. Exports cannot match that, so no brain may use it."""
    return np.float32(np.float64(first) * second + added)


def any_of(conditions: Any) -> bool:
    return bool(conditions.any())


def least(values: Numbers) -> Any:
    return values.min()


def total_of(values: Numbers) -> Any:
    """For a power of two of lanes. Their halves are added until one is left."""
    return values[0] if len(values) == 1 else total_of(np.add(*np.split(values, 2)))


def first(conditions: Any) -> int:
    """The index of the first lane that is true, or 0 if none is."""
    return int(conditions.argmax())


def load(array: Any, index: Any, count: int) -> Numbers:
    """`count` floats from `index` on, as lanes. One alone is a single number, which is faster."""
    floats = _words(array, np.float32)
    return floats[index] if count == 1 else floats[index : index + count].copy()


def gather(array: Any, index: Any, stride: Any, runs: int, length: int, count: int) -> Numbers:
    """`runs` runs of `length` floats, `stride` apart, and then zeros up to `count` lanes."""
    places = index + stride * np.arange(runs)[:, None] + np.arange(length)
    floats = np.pad(_words(array, np.float32)[places.ravel()], (0, count - places.size))
    return floats[0] if count == 1 else floats


def prefetch(array: Any, index: Any) -> None:
    """Start to bring an element into the processor's cache. It may lie past the array's end."""


def magnitude_bits(values: Numbers) -> Any:
    """The bits of the largest magnitude, as an integer. Those of NaN are above infinity's."""
    return np.abs(values).view(np.int32).max()


def store(array: Any, index: Any, value: Numbers) -> None:
    """Write lanes, or one 32-bit number, at `index`."""
    _words(array, value.dtype)[index : index + value.size] = value


def integer_at(array: Any, index: Any) -> Any:
    return _words(array, np.int32)[index]


def float_at(array: Any, index: Any) -> Any:
    return _words(array, np.float32)[index]


def _words(array: Any, kind: Any) -> Any:
    return array.reshape(-1).view(kind)

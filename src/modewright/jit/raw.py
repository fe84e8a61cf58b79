"""Unchecked access to an array's flat memory, for kernels whose indices are known to be good.

As in `lanes`, these say what each means, and `intrinsics` has the compiled forms.
"""

from typing import Any

import numpy as np

from modewright.jit.lanes import Numbers


def load(array: Any, index: Any, count: int) -> Numbers:
    """`count` floats from `index` on, as lanes."""
    return _words(array, np.float32)[index : index + count].copy()


def store(array: Any, index: Any, value: Numbers) -> None:
    """Write lanes, or one 32-bit number, at `index`."""
    _words(array, value.dtype)[index : index + value.size] = value


def integer_at(array: Any, index: Any) -> Any:
    return _words(array, np.int32)[index]


def float_at(array: Any, index: Any) -> Any:
    return _words(array, np.float32)[index]


def _words(array: Any, kind: Any) -> Any:
    return array.reshape(-1).view(kind)

"""Everyday functions that Numba lacks, in a form that it compiles."""

import math
from typing import Any

from numba.extending import overload


def _any(values: Any) -> bool:
    for value in values:  # noqa: SIM110
        if value:
            return True
    return False


def _all(values: Any) -> bool:
    for value in values:  # noqa: SIM110
        if not value:
            return False
    return True


def _dist(first: Any, second: Any) -> float:
    if len(first) != len(second):
        raise ValueError("both points must have the same number of dimensions")
    return math.sqrt(sum([(a - b) ** 2 for a, b in zip(first, second)]))


overload(any, strict=False)(lambda values: _any)
overload(all, strict=False)(lambda values: _all)
overload(math.dist, strict=False)(lambda first, second: _dist)

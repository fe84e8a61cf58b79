"""A call from one kernel to another, which lets each be compiled and cached without the other.

`intrinsics` has the compiled forms. Nothing here is checked.
"""

from typing import Any, NamedTuple

import numpy as np


class RecordAt(NamedTuple):
    """A function from an address to the record there. Plain Python passes the record itself."""

    dtype: np.dtype[Any]

    def __call__(self, address: Any) -> Any:
        return address


def own_address() -> int:
    """Where the machine code of the calling function begins. That must be a kernel's entry."""
    raise NotImplementedError


def jump(address: int) -> None:
    """Hand the calling function's arguments to the entry at `address`, and end as that one does.

    Both must take the same number of 64-bit integers, and give nothing.
    """
    raise NotImplementedError


def disjoint_arguments() -> None:
    """Promise that the calling function's arrays and records share no memory."""

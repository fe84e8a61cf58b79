"""Trial seeds. Each purpose has a range of its own, so no fresh trial was ever trained on."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

_RANGE = 2**29


class Purpose(IntEnum):
    TRAIN = 0
    PICK = 1
    REPORT = 2
    UNTIL = 3


def draw_seeds(
    random: np.random.Generator, purpose: Purpose, shape: int | tuple[int, ...]
) -> NDArray[np.int64]:
    return purpose * _RANGE + random.integers(_RANGE, size=shape)


def fresh_seeds(seed: int, purpose: Purpose, task: int, count: int) -> NDArray[np.int64]:
    """The first `count` of an endless series, so that trial k is the same whatever the count."""
    return draw_seeds(np.random.default_rng([seed, purpose, task]), purpose, count)


def reported_seed(seed: int, task: int, trial: int = 0) -> int:
    """The seed of one of the trials that `evaluate --seed SEED` plays, counting from 0."""
    return int(fresh_seeds(seed, Purpose.REPORT, task, trial + 1)[trial])

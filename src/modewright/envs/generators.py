"""Python's and NumPy's global generators, for environments that draw from them."""

import pickle
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np


def global_states() -> bytes:
    """Bytes that change whenever either is drawn from."""
    return pickle.dumps((random.getstate(), np.random.get_state()))


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)


def globals_restorer() -> Callable[[], None]:
    """A function that puts both back as they are now, since they belong to the user."""
    python, numpy = random.getstate(), np.random.get_state()

    def restore() -> None:
        random.setstate(python)
        np.random.set_state(numpy)

    return restore


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    restore = globals_restorer()
    seed_globals(seed)
    try:
        yield
    finally:
        restore()

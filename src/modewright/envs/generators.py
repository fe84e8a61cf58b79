"""The random generators that an environment may draw from, and that `reset(seed)` does not seed."""

import hashlib
import pickle
import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.utils import seeding

from modewright.core import limits
from modewright.envs.spaces import parts_of

_new_generator = seeding.np_random
_PCG64 = np.random.PCG64(0).state


def global_states() -> bytes:
    """Bytes that change whenever Python's or NumPy's global generator is drawn from."""
    return pickle.dumps((random.getstate(), np.random.get_state()))


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed both global generators, and afterwards give them back to the user as they were.

    Meanwhile Gymnasium takes from `random` the seeds that it would take from the system. Nothing
    else can seed a space that is sampled as soon as it is made.
    """
    python, numpy, gymnasium = random.getstate(), np.random.get_state(), seeding.np_random
    random.seed(seed)
    np.random.seed(seed % 2**32)
    seeding.np_random = _repeatable_generator
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        seeding.np_random = gymnasium


def _repeatable_generator(seed: int | None = None) -> tuple[np.random.Generator, int]:
    return _new_generator(random.getrandbits(63) if seed is None else seed)


def seed_spaces(env: Any) -> list[Space[Any]]:
    """Seed and list the spaces of an environment, of its class, and of those that it wraps."""
    # By id, and kept alive so that no id is used twice.
    found: dict[int, Any] = {}

    def visit(value: Any) -> None:
        if id(value) not in found:
            found[id(value)] = value
            for part in _parts(value):
                visit(part)

    visit(env)
    spaces = [each for each in found.values() if isinstance(each, Space)]
    for number, space in enumerate(spaces, start=1):
        space.seed(number)
    return spaces


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict | list | tuple):
        # A longer one holds data, and would be slow to search.
        items = islice(value.values() if isinstance(value, dict) else value, limits.TEAM)
        return [item for item in items if isinstance(item, Space) or _is_env(type(item))]
    kind = value if isinstance(value, type) else type(value)
    if not _is_env(kind):
        return []
    parts = [
        part
        for owner in (value, *kind.__mro__)
        for part in getattr(owner, "__dict__", {}).values()
        if not isinstance(part, type)
    ]
    # These may be properties, or functions that keep their results. Some need a reset first.
    for name in ("observation_space", "action_space"):
        with suppress(Exception):
            getter = getattr(value, name)
            parts += map(getter, value.possible_agents) if callable(getter) else [getter]
    return parts


def _is_env(kind: type) -> bool:
    return hasattr(kind, "unwrapped")


def reseed_spaces(spaces: Iterable[Space[Any]], seed: int) -> None:
    """Give each of `seed_spaces`' spaces a stream of its own, apart from the environment's."""
    for number, space in enumerate(_with_subspaces(spaces)):
        bits = int.from_bytes(hashlib.blake2s(b"%d %d" % (seed, number), digest_size=16).digest())
        if type(space) in (Box, Discrete, MultiBinary, MultiDiscrete, Dict, Tuple):
            # Several times quicker than the new generator that `space.seed` would make.
            space.np_random.bit_generator.state = _PCG64 | {"state": {"state": bits, "inc": 1}}
        else:
            space.seed(bits % 2**32)


def _with_subspaces(spaces: Iterable[Any]) -> Iterator[Space[Any]]:
    for space in spaces:
        yield space
        if type(space) in (Dict, Tuple):
            yield from _with_subspaces(part for _, part in parts_of(space))

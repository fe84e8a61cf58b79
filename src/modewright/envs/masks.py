"""Action masks, in each of the places and forms that Gymnasium, PettingZoo and SB3 give them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from modewright.core.errors import ModewrightError, quoted
from modewright.envs.spaces import ACTION, categories, leaves, parts_of

KEY = "action_mask"


class LateMask(ModewrightError):
    """A mask has come from an environment that had none when it was loaded."""


def mask_of(env: Any, observation: Any, info: Any) -> Any:
    """One agent's mask, or None. `env` is None unless it has only that agent."""
    for table in (observation, info):
        if isinstance(table, Mapping) and table.get(KEY) is not None:
            return table[KEY]
    # Wrappers do not pass attributes on.
    while env is not None and not hasattr(env, "action_masks"):
        env = getattr(env, "env", None)
    masks = getattr(env, "action_masks", None)
    return masks() if callable(masks) else masks


def has_choices(space: Any) -> bool:
    return not all(isinstance(leaf, spaces.Box) for _, leaf in leaves(space, ACTION))


def mask_decoder(space: Any, column: NDArray[np.bool_]) -> Callable[[Any], None]:
    """A function that writes a mask for `space` into an agent's rows of a world's `allowed`."""
    counts = _counts(space)
    starts = np.cumsum([0, *counts[:-1]])

    def decode(mask: Any) -> None:
        column[:] = _flags(space, mask)
        if not np.logical_or.reduceat(column, starts).all():
            raise ValueError(f"the action mask allows no choice: {quoted(mask)}")

    return decode


def legal_sample(space: Any, mask: Any) -> Any:
    """A random member of `space` that `mask` allows."""
    if mask is None or not has_choices(space):
        return space.sample()
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = {key: legal_sample(part, each) for key, part, each in _parts(space, mask)}
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    flags = np.ones(sum(_counts(space)), np.bool_)
    mask_decoder(space, flags)(mask)
    groups = np.split(flags, np.cumsum(_counts(space))[:-1])
    picks = [space.np_random.choice(np.flatnonzero(group)) for group in groups]
    return np.reshape(picks, space.shape).astype(space.dtype) + getattr(space, "start", 0)


def _counts(space: Any) -> list[int]:
    """How many neurons each of the space's actions has."""
    counts: list[int] = []
    for _, leaf in leaves(space, ACTION):
        if isinstance(leaf, spaces.Box | spaces.MultiBinary):
            counts += [1 if isinstance(leaf, spaces.Box) else 2] * int(np.prod(leaf.shape))
        else:
            counts += map(len, categories(leaf))
    return counts


def _parts(space: Any, mask: Any) -> list[tuple[Any, Any, Any]]:
    """Each part's key, space and mask. One flat mask covers the choices of all of them."""
    parts = parts_of(space)
    if isinstance(mask, Mapping):
        return [(key, part, mask.get(key)) for key, part in parts]
    if isinstance(mask, tuple) and len(mask) == len(parts):
        return [(key, part, each) for (key, part), each in zip(parts, mask)]
    ends = np.cumsum([sum(_counts(part)) * has_choices(part) for _, part in parts])
    return [(*part, each) for part, each in zip(parts, np.split(_flat(mask), ends[:-1]))]


def _flags(space: Any, mask: Any) -> NDArray[np.bool_]:
    if type(space) is spaces.Discrete and getattr(mask, "shape", None) == (space.n,):
        return _as_flags(np.asarray(mask))
    size = sum(_counts(space))
    if mask is None or not has_choices(space):
        return np.ones(size, np.bool_)
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.concatenate([_flags(part, each) for _, part, each in _parts(space, mask)])
    flat = np.zeros(0)
    with suppress(TypeError, ValueError):
        flat = _flat(mask)
    if isinstance(space, spaces.MultiBinary) and 2 * len(flat) == size:
        # Gymnasium's form: the value that each flag must take, or 2 for either.
        return np.column_stack([flat != 1, flat != 0]).ravel()
    if len(flat) == size:
        return _as_flags(flat)
    raise ValueError(
        f"the action mask should have a flag for each of {size} choices; got {quoted(mask)}. "
        "Set rules.obey_masks=false if it is no mask"
    )


def _as_flags(mask: NDArray[Any]) -> NDArray[np.bool_]:
    # A mask that is added to logits has 0 for what is allowed, and would be read backwards.
    if not mask.min() >= 0:
        raise ValueError(
            "the action mask should hold 1 for each allowed choice, and 0 for the others; got "
            f"{quoted(mask)}"
        )
    return np.asarray(mask, np.bool_)


def _flat(mask: Any) -> NDArray[np.float64]:
    if isinstance(mask, Sequence) and not isinstance(mask, str) and not np.isscalar(mask[0]):
        return np.concatenate([_flat(each) for each in mask])
    return np.asarray(mask, np.float64).ravel()

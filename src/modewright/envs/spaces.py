"""Gymnasium's spaces as named sensors and actions, and which of them belong to each agent.

Names come from keys and indices, never from a place in a flattened array, so a brain keeps its
meaning when a `Dict` changes its order.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from gymnasium import spaces

from modewright.brain.interface import Action, Continuous, Discrete
from modewright.core import limits
from modewright.core.errors import ModewrightError

T = TypeVar("T", bound="RawSensor | Action")
# The observation space and the action space of each agent.
AgentSpaces = Mapping[Hashable, tuple[Any, Any]]

CATEGORICAL = spaces.Discrete, spaces.MultiDiscrete
_USABLE = spaces.Box, spaces.MultiBinary, *CATEGORICAL
_SMALLEST_PICTURE = 1024


class RawSensor(NamedTuple):
    """A sensor before it has a scale. A flag is 0 or 1, and needs none."""

    name: str
    about: str
    low: float = 0.0
    high: float = 1.0
    is_flag: bool = True


class Place(NamedTuple):
    """A place in a nested space: its name, its Python expression, and the keys that lead to it."""

    name: str
    code: str
    keys: tuple[Any, ...] = ()

    def at(self, *keys: Any) -> "Place":
        code = self.code + "".join(f"[{key!r}]" for key in keys)
        return Place("_".join(map(str, (self.name, *keys))), code, self.keys + keys)


OBSERVATION, ACTION = Place("obs", "observation"), Place("action", "action")


@dataclass(frozen=True)
class Agent:
    """One agent's spaces, and its rows of a world's sensors and actions."""

    name: Hashable
    observation_space: Any
    action_space: Any
    sensors: slice
    actions: slice


@dataclass(frozen=True)
class AgentMapping:
    """Agents with the same spaces share their rows.

    Otherwise each kind of agent has rows of its own, named after the first of that kind, and one
    brain serves them all.
    """

    agents: Sequence[Sequence[Agent]]  # [task][npc]
    sensors: Sequence[RawSensor]
    actions: Sequence[Action]


def map_agents(tasks: Mapping[str, AgentSpaces], action_reach: float) -> AgentMapping:
    # Row 0 of the sensors is the bias.
    sensors, actions = _Rows[RawSensor](first=1), _Rows[Action](first=0)
    agents: list[list[Agent]] = []
    for task, team in tasks.items():
        limits.require_within("NPCs in a team", len(team), limits.TEAM)
        agents.append([])
        for name, (observation_space, action_space) in team.items():
            owner = "_".join([task] * (len(tasks) > 1) + [str(name)] * (len(team) > 1))
            sensor_rows = sensors.place(_distinct(_sensors_of(observation_space)), owner)
            action_rows = actions.place(_distinct(_actions_of(action_space, action_reach)), owner)
            agents[-1].append(
                Agent(name, observation_space, action_space, sensor_rows, action_rows)
            )
    return AgentMapping(
        agents,
        [each._replace(name=prefix + each.name) for prefix, each in sensors.prefixed()],
        [replace(each, name=prefix + each.name) for prefix, each in actions.prefixed()],
    )


def _distinct(rows: Iterable[T]) -> tuple[T, ...]:
    named: dict[str, T] = {}
    for row in rows:
        if (first := named.setdefault(row.name, row)) is not row:
            raise ModewrightError(
                f"two parts of a space would both be called {row.name}: {first.about}, and "
                f"{row.about}. Rename one of the keys."
            )
    return tuple(named.values())


class _Rows(Generic[T]):
    def __init__(self, first: int) -> None:
        self._next = first
        self._kinds: dict[tuple[T, ...], tuple[str, slice]] = {}

    def place(self, kind: tuple[T, ...], owner: str) -> slice:
        if kind not in self._kinds:
            self._kinds[kind] = owner, slice(self._next, self._next + len(kind))
            self._next += len(kind)
        return self._kinds[kind][1]

    def prefixed(self) -> list[tuple[str, T]]:
        return [
            (f"{owner}_" if len(self._kinds) > 1 else "", each)
            for kind, (owner, _) in self._kinds.items()
            for each in kind
        ]


def parts_of(space: Any) -> list[tuple[Any, Any]]:
    """The keys and the spaces of a `Dict` or a `Tuple`."""
    return list(space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def leaves(space: Any, place: Place) -> list[tuple[Place, Any]]:
    """The spaces inside any `Dict` and `Tuple`, in the order of their rows."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return [leaf for key, part in parts_of(space) for leaf in leaves(part, place.at(key))]
    return [(place, space)]


def sensed_leaves(space: Any) -> list[tuple[Place, Any]]:
    return [leaf for leaf in leaves(space, OBSERVATION) if isinstance(leaf[1], _USABLE)]


def unusable_parts(space: Any, place: Place) -> list[str]:
    """A phrase for each part that has no fixed count of numbers, such as a `Text`."""
    return [
        f"{each.code} is a {type(leaf).__name__} space, which a brain cannot use"
        for each, leaf in leaves(space, place)
        if not isinstance(leaf, _USABLE)
    ]


def categories(space: Any) -> list[range]:
    """The values that each number of a `Discrete` or `MultiDiscrete` space can take."""
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    pairs = zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist())
    return [range(start, start + count) for start, count in pairs]


def width(space: Any) -> int:
    """How many sensors, or action neurons, a usable leaf needs."""
    return sum(map(len, categories(space))) if isinstance(space, CATEGORICAL) else prod(space.shape)


def is_bounded(space: Any) -> bool:
    return all(
        (np.abs(np.array([leaf.low, leaf.high], float)) <= limits.MAGNITUDE).all()
        for _, leaf in leaves(space, ACTION)
        if isinstance(leaf, spaces.Box)
    )


def _sensors_of(space: Any) -> Iterator[RawSensor]:
    if not sensed_leaves(space):
        _require_usable(space, OBSERVATION)
    for place, leaf in sensed_leaves(space):
        _refuse_pixels(leaf, place)
        limits.require_within("sensors", width(leaf), limits.SENSORS)
        for (name, code, _), values in _numbers_of(leaf, place):
            if isinstance(leaf, CATEGORICAL):
                for value in values:
                    yield RawSensor(f"{name}_is_{value}", f"1 if {code} == {value}, else 0")
            else:
                yield RawSensor(name, code, values[0], values[1], not isinstance(leaf, spaces.Box))


def _actions_of(space: Any, reach: float) -> Iterator[Action]:
    _require_usable(space, ACTION)
    for place, leaf in leaves(space, ACTION):
        limits.require_within("action neurons", width(leaf), limits.ACTION_NEURONS)
        for (name, code, _), values in _numbers_of(leaf, place):
            if isinstance(leaf, spaces.Box):
                about = code if leaf.dtype.kind == "f" else f"{code}, once rounded"
                yield _continuous(name, about, values[0], values[1], reach)
            else:
                yield Discrete(name, [str(value) for value in values], code)


def _numbers_of(leaf: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    """Each number's place, with its bounds if it is in a `Box`, or else with its values."""
    values: Sequence[Any]
    if isinstance(leaf, spaces.Box):
        values = [(float(low), float(high)) for low, high in zip(leaf.low.flat, leaf.high.flat)]
    else:
        values = categories(leaf) if isinstance(leaf, CATEGORICAL) else [(0, 1)] * width(leaf)
    return zip((place.at(*index) for index in np.ndindex(leaf.shape)), values)


def _require_usable(space: Any, place: Place) -> None:
    if faults := unusable_parts(space, place):
        raise ModewrightError(
            f"{faults[0]}. It takes Box, Discrete, MultiDiscrete, MultiBinary, and any Dict or "
            "Tuple of those."
        )


def _refuse_pixels(space: Any, place: Place) -> None:
    most = _SMALLEST_PICTURE if space.dtype == np.uint8 else limits.SENSORS
    if isinstance(space, spaces.Box) and len(space.shape) > 1 and prod(space.shape) > most:
        raise ModewrightError(
            f"{place.code} is a picture of shape {space.shape}. Pixels are out of scope: these "
            "brains are small, and need a few hundred numbers at most, such as positions and rays."
        )


def _continuous(name: str, about: str, low: float, high: float, reach: float) -> Continuous:
    """`reach` stands in for a bound that is lacking."""
    has_low, has_high = abs(low) <= limits.MAGNITUDE, abs(high) <= limits.MAGNITUDE
    if not has_low:
        low = (high if has_high else 0.0) - reach
    if not has_high:
        high = (low if has_low else 0.0) + reach
    # In 32 bits an end of the range can round to just outside it, which environments refuse.
    action, margin = Continuous(name, about, low, high), max(abs(low), abs(high)) * 2.0**-21
    ends = float(action.centre - action.half_range), float(action.centre + action.half_range)
    if (low <= ends[0] and ends[1] <= high) or high - low <= 2 * margin:
        return action
    return Continuous(name, about, low + margin, high - margin)

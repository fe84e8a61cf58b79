"""Which of a game's sensors and actions belong to each agent of each task.

Agents with the same spaces share their rows. Otherwise each kind of agent has rows of its own,
named after the first of that kind, and one brain serves them all.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from modewright.brain.interface import Action
from modewright.core import limits
from modewright.envs.spaces import Reading, actions_of, readings_of

T = TypeVar("T")


@dataclass(frozen=True)
class Seat:
    """One agent's place. `sensors` counts the bias, as a world's rows do."""

    agent: Hashable
    observation_space: Any
    action_space: Any
    sensors: slice
    actions: slice


@dataclass(frozen=True)
class Seating:
    seats: Sequence[Sequence[Seat]]  # [task][npc]
    readings: Sequence[Reading]
    actions: Sequence[Action]


def seat_agents(tasks: Mapping[str, Mapping[Hashable, tuple[Any, Any]]], reach: float) -> Seating:
    """`tasks` gives the observation and action space of each agent of each task."""
    sensors, actions = _Rows[Reading](first=1), _Rows[Action](first=0)
    seats: list[list[Seat]] = []
    for task, agents in tasks.items():
        limits.require_within("NPCs in a team", len(agents), limits.TEAM)
        seats.append([])
        for agent, (observed, done) in agents.items():
            owner = "_".join([task] * (len(tasks) > 1) + [str(agent)] * (len(agents) > 1))
            sensor_rows = sensors.place(tuple(readings_of(observed)), owner)
            action_rows = actions.place(tuple(actions_of(done, reach)), owner)
            seats[-1].append(Seat(agent, observed, done, sensor_rows, action_rows))
    return Seating(
        seats,
        [each._replace(name=prefix + each.name) for prefix, each in sensors.prefixed()],
        [replace(each, name=prefix + each.name) for prefix, each in actions.prefixed()],
    )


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

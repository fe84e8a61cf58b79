"""The parts that a game is declared with, besides its sensors, actions and objectives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from modewright.brain.interface import Action, Sensor
from modewright.contract.objectives import Measure
from modewright.core import limits
from modewright.core.errors import ModewrightError, choose, quoted

# The records that a game's functions receive. Their fields are the names that the game declares.
State: TypeAlias = Any
Rules: TypeAlias = Any
Sensors: TypeAlias = Any
Actions: TypeAlias = Any
Scores: TypeAlias = Any

# Stands for the team's size, as a length in `state` or the count of a `SensorGroup`.
TEAM = "team"


@dataclass(frozen=True)
class Rule:
    """What `--set rules.NAME=VALUE` may change.

    It is a number, a switch, or one of `choices`, which the game's functions see as its index.
    """

    value: Any
    about: str = ""
    low: float = -limits.MAGNITUDE
    high: float = limits.MAGNITUDE
    choices: Sequence[str] = ()

    @property
    def number(self) -> float:
        return self.choices.index(self.value) if self.choices else self.value

    def set_to(self, name: str, value: Any) -> "Rule":
        if self.choices:
            return replace(self, value=choose(f"rules.{name}", str(value), self.choices))
        if isinstance(self.value, bool | np.bool_):
            valid, expected = isinstance(value, bool | np.bool_), "true or false"
        else:
            whole = isinstance(self.value, int | np.integer)
            valid = bool(
                isinstance(value, int | float | np.integer | np.floating)
                and not isinstance(value, bool)
                and self.low <= value <= self.high
                and (not whole or value == math.floor(value))
            )
            expected = f"a {'whole ' if whole else ''}number from {self.low:g} to {self.high:g}"
            if whole and isinstance(value, float) and value % 1 > 0:
                expected += f", as the game declares {self.value} and not {self.value}.0"
        if not valid:
            raise ModewrightError(f"rules.{name}: should be {expected}; got {quoted(value)}.")
        return replace(self, value=type(self.value)(value))


@dataclass(frozen=True)
class SensorGroup:
    """Sensors `NAME_0`, `NAME_1`, ..., written as `sensors.NAME[index, npc]`.

    `{}` in `about` stands for the index. `count` is a number, `TEAM`, or a rule's name.
    """

    name: str
    count: int | str
    about: str = ""
    offset: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Stage:
    """A step of a curriculum: the rules that it sets, and the goals that pass it."""

    name: str
    rules: Mapping[str, Any]
    goals: Sequence[str]


@dataclass(frozen=True)
class Status:
    """What a person is told after a step. `news` shows for a moment whenever it changes.

    Once the trial is over, `won` gives the result, with None for a draw, and `news` the reason.
    """

    goal: str
    news: str = ""
    won: bool | None = None


@dataclass(frozen=True)
class Player:
    """How a person can take part. While one does, `state.played` is true.

    `controls` maps each field of `state.controls` to the keys that make it -1 and those that make
    it 1, named as in the browser's `KeyboardEvent.code`. `rules` apply while a person plays.
    `about` says who they are. `status`, like `draw`, is never compiled.

    In a game with roles the person is the NPC `state.played_npc`, and `actions` turns the
    controls into its actions, by name. Without that function, each action gets keys of its own.
    """

    controls: Mapping[str, tuple[Sequence[str], Sequence[str]]]
    about: str = ""
    rules: Mapping[str, Any] = field(default_factory=dict)
    status: Callable[[State, Rules], Status] | None = None
    actions: Callable[[State, Rules], Mapping[str, float]] | None = None


@dataclass(frozen=True)
class Role:
    """`team` NPCs on each of its sides, which share a brain that no other role has.

    `sensors`, `actions` and `objectives` that are left out are the game's. Roles that name the same
    `side` are allies. A role that names several plays against itself. `script`, given
    `(state, rules, actions, npc)`, acts for one NPC: it is one more opponent, and a baseline.
    """

    name: str
    team: int | str = 1
    side: str | Sequence[str] = "team"
    sensors: Sequence[str | Sensor | SensorGroup] = ()
    actions: Sequence[Action] = ()
    objectives: Sequence[Measure] = ()
    script: Callable[[State, Rules, Actions, int], None] | None = field(default=None, repr=False)

    @property
    def sides(self) -> Sequence[str]:
        return [self.side] if isinstance(self.side, str) else self.side

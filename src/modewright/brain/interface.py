"""What a brain and a game must agree on: named sensors, actions and tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Sensor:
    """One number that an NPC senses. The network reads `(value - offset) * scale`."""

    name: str
    about: str = ""
    offset: float = 0.0
    scale: float = 1.0

    @property
    def is_scaled(self) -> bool:
        return (self.offset, self.scale) != (0, 1)


BIAS = Sensor("bias", "always 1")


@dataclass(frozen=True)
class Continuous:
    """An action that is a number from `low` to `high`: one neuron's value, stretched to fit."""

    name: str
    about: str = ""
    low: float = -1.0
    high: float = 1.0

    @property
    def neuron_count(self) -> int:
        return 1

    @property
    def centre(self) -> np.float32:
        return np.float32((self.low + self.high) / 2)

    @property
    def half_range(self) -> np.float32:
        return np.float32((self.high - self.low) / 2)


@dataclass(frozen=True)
class Discrete:
    """An action that is the index of one of `choices`: the one whose neuron has the highest sum.

    If it is `masked`, the game says at each step which choices are allowed.
    """

    name: str
    choices: Sequence[str]
    about: str = ""
    masked: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "choices", tuple(self.choices))

    @property
    def neuron_count(self) -> int:
        return len(self.choices)

    @property
    def low(self) -> int:
        return 0

    @property
    def high(self) -> int:
        return len(self.choices) - 1


class Unnamed(Discrete):
    """A brain's file need not name the choices. They then bear their neurons' names, and are
    matched to a game's in order."""


Action = Continuous | Discrete


# The most steps of `reaction` or `hold`, and the most `smoothing` at which actions still move.
MOST_STEPS, MOST_SMOOTHING = 1000, 0.999


class Limits(NamedTuple):
    """Human limits, which are part of a brain's step. Times are in steps.

    The network reads the sensors of `reaction` steps ago, or else its first since a reset. A mode,
    and each discrete choice, lasts at least `hold`, unless its task ends or it is no longer
    allowed. A continuous action keeps the share `smoothing` of its last value. The actions named in
    `exempt` are neither held nor smoothed.
    """

    reaction: int = 0
    hold: int = 0
    smoothing: float = 0.0
    exempt: tuple[str, ...] = ()

    def on(self, action: Action) -> "Limits":
        return Limits(self.reaction) if action.name in self.exempt else self


NO_LIMITS = Limits()


@dataclass(frozen=True)
class Interface:
    sensors: tuple[Sensor, ...]
    actions: tuple[Action, ...]
    tasks: tuple[str, ...] = ()
    limits: Limits = NO_LIMITS
    # The role that a brain plays, in a game that has roles.
    role: str = ""

    @cached_property
    def sensor_names(self) -> list[str]:
        return [sensor.name for sensor in self.sensors]

    @cached_property
    def action_names(self) -> list[str]:
        return [action.name for action in self.actions]

    @property
    def named_choices(self) -> dict[str, list[str]]:
        discrete = (action for action in self.actions if isinstance(action, Discrete))
        return {a.name: list(a.choices) for a in discrete if not isinstance(a, Unnamed)}

    @cached_property
    def output_slices(self) -> list[slice]:
        """For each action, where its neurons stand among a mode's outputs."""
        ends = np.cumsum([action.neuron_count for action in self.actions]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends)]

    @property
    def output_count(self) -> int:
        return self.output_slices[-1].stop

    @cached_property
    def discrete_outputs(self) -> dict[str, slice]:
        """The `output_slices` of the discrete actions, by name."""
        pairs = zip(self.actions, self.output_slices)
        return {action.name: part for action, part in pairs if isinstance(action, Discrete)}

    @cached_property
    def masked_outputs(self) -> dict[str, slice]:
        pairs = zip(self.actions, self.output_slices)
        return {a.name: part for a, part in pairs if isinstance(a, Discrete) and a.masked}

    @property
    def mask_rows(self) -> int:
        """A mask has a row for each output, or none at all if no action is masked."""
        return self.output_count if self.masked_outputs else 0

    @cached_property
    def scalings(self) -> NDArray[np.float32]:
        """Each sensor's offset and scale."""
        return np.array([(s.offset, s.scale) for s in self.sensors], np.float32).reshape(-1, 2)

    @cached_property
    def is_scaled(self) -> bool:
        return any(sensor.is_scaled for sensor in self.sensors)

    @cached_property
    def action_words(self) -> list[int]:
        """Each action's number of choices (0 if continuous), centre and half range, as bits, and
        then for each, whether it is exempt from limits."""
        words: list[int] = []
        for action in self.actions:
            if isinstance(action, Continuous):
                words += [0, *np.array([action.centre, action.half_range]).view(np.int32).tolist()]
            else:
                words += [action.neuron_count, 0, 0]
        return words + [name in self.limits.exempt for name in self.action_names]

"""A game's rules: named values that a user can change with `--set rules.NAME=VALUE`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modewright.core.errors import ModewrightError, choose, quoted
from modewright.core.limits import MAGNITUDE


@dataclass(frozen=True)
class Rule:
    """A number, a switch, or one of `choices`, which the game's functions see as its index."""

    value: Any
    about: str = ""
    low: float = -MAGNITUDE
    high: float = MAGNITUDE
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

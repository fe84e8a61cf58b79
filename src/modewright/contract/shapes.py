"""What a game's `draw` returns: shapes in the game's own units, painted in order.

Colours are `#rrggbb`, `#rrggbbaa` or CSS names.
A shape with `of_npc` shows only while that NPC is selected.
"""

from dataclasses import dataclass, fields
from functools import cache
from math import isfinite
from typing import Any, Self

from modewright.core.errors import GameError, quoted, unknown_name


class _Drawn:
    def __new__(cls, *_: Any, **given: Any) -> Self:
        # Python's own error would not say that `color` is spelt `colour` here.
        for name in given.keys() - cls.__annotations__.keys():
            raise unknown_name(f"argument of {cls.__name__}", name, cls.__annotations__)
        return super().__new__(cls)


@dataclass(frozen=True)
class Body(_Drawn):
    """A character. The camera follows these, and an NPC takes the colour of its current mode."""

    x: float
    y: float
    radius: float
    heading: float | None = None
    npc: int | None = None
    colour: str = "#f4f1de"
    health: float | None = None  # from 0 to 1
    hurt: bool = False
    label: str = ""


@dataclass(frozen=True)
class Circle(_Drawn):
    x: float
    y: float
    radius: float
    colour: str = "#ffffff"
    of_npc: int | None = None


@dataclass(frozen=True)
class Line(_Drawn):
    x0: float
    y0: float
    x1: float
    y1: float
    width: float = 1.0
    colour: str = "#ffffff"
    of_npc: int | None = None


@dataclass(frozen=True)
class Rectangle(_Drawn):
    x: float
    y: float
    width: float
    height: float
    colour: str = "#ffffff"


@dataclass(frozen=True)
class Rays(_Drawn):
    """A fan of rays from an NPC's `Body`, at `turns` from its heading, shown while it is selected.

    `lights` pairs a sensor group with a colour: ray i takes it while sensor `GROUP_i` is not 0.
    """

    of_npc: int
    turns: tuple[float, ...]
    length: float
    lights: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Text(_Drawn):
    """A line for the status bar, such as the score. `Name: value` shows its value large."""

    text: str


Shape = Body | Circle | Line | Rectangle | Rays | Text


def vetted_npc(shape: Shape, team_size: int) -> int | None:
    """The NPC that a sound shape belongs to, if any."""
    if not isinstance(shape, Shape):
        raise GameError(f"`draw` must give shapes, such as Body or Circle; got {quoted(shape)}.")
    kind: type = type(shape)
    for name, is_optional in _number_fields(kind):
        value = getattr(shape, name)
        try:
            if (is_optional and value is None) or isfinite(value):
                continue
        except TypeError:
            pass
        raise GameError(f"`draw` gave {quoted(shape)}, whose {name} is not a finite number.")
    colour = getattr(shape, "colour", "#ffffff")
    if not (isinstance(colour, str) and _is_colour(colour)):
        raise GameError(f"`draw` gave the colour {quoted(colour)}; write #rrggbb or a CSS name.")
    npc = shape.npc if isinstance(shape, Body) else getattr(shape, "of_npc", None)
    if npc is not None and npc not in range(team_size):
        raise GameError(f"`draw` gave a shape for NPC {quoted(npc)}, who is not in the team.")
    return npc


@cache
def _number_fields(kind: type) -> list[tuple[str, bool]]:
    return [(f.name, f.default is None) for f in fields(kind) if f.type in (float, float | None)]


@cache
def _is_colour(text: str) -> bool:
    from PIL import ImageColor

    try:
        ImageColor.getrgb(text)
    except ValueError:
        return False
    return True

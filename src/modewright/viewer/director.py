"""From a world to the frames that are shown: its shapes, the camera's view, and bursts at hits."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from math import atan2, hypot, pi
from typing import NamedTuple

from modewright.brain.controller import Controller
from modewright.contract.shapes import Body, Shape, Text, vetted_npc
from modewright.contract.world import World
from modewright.viewer.camera import Camera, View
from modewright.viewer.look import WHITE, mode_colour

_BURST_STEPS = 12
# A body that moves more radii than this in a step has been put somewhere, as at a respawn.
_LEAP = 4.0
_TREMOR = 0.05
# In radii of the body.
_HIT, _EXIT, _ARRIVAL = 2.6, 4.2, 3.2


@dataclass(frozen=True)
class Burst:
    """A ring of sparks that grows to `radius` as `age` goes from 0 to 1."""

    x: float
    y: float
    radius: float
    colour: str
    age: float = 0.0


class Frame(NamedTuple):
    """`shapes` is in painting order, under keys that stay the same from step to step."""

    shapes: dict[Hashable, Shape | Burst]
    view: View
    cut: bool  # nothing continues from the frame before
    task: int
    modes: list[int]  # by NPC

    @property
    def texts(self) -> list[str]:
        return [str(shape.text) for shape in self.shapes.values() if isinstance(shape, Text)]

    def colour_of(self, body: Body) -> str:
        return body.colour if body.npc is None else mode_colour(self.modes[body.npc])


class Director:
    """Films one trial. Call `frame` once in each step."""

    def __init__(self, world: World, controller: Controller) -> None:
        self._world, self._controller = world, controller
        self._camera = Camera()
        self._bodies: dict[Hashable, Body] = {}
        self._bursts: list[Burst] = []

    def frame(self) -> Frame:
        drawn = self._world.draw()
        shapes = self._keyed(drawn)
        bodies = {key: shape for key, shape in shapes.items() if isinstance(shape, Body)}
        leapt = [key for key, body in bodies.items() if _has_leapt(self._bodies.get(key), body)]
        cut = (not self._bodies and bool(bodies)) or len(leapt) * 2 > len(bodies)
        view = self._camera.follow(drawn, cut)
        frame = Frame(shapes, view, cut, self._world.task, self._controller.modes.tolist())
        aged = (replace(burst, age=burst.age + 1 / _BURST_STEPS) for burst in self._bursts)
        self._bursts = [burst for burst in aged if burst.age < 0.99]
        for key, before in self._bodies.items():
            body = bodies.get(key)
            if body is None:
                self._burst(before, _EXIT, frame.colour_of(before))
            elif key in leapt:
                self._burst(body, _ARRIVAL, frame.colour_of(body))
            elif body.hurt > before.hurt or (
                body.hurt and (body.health or 0) < (before.health or 0)
            ):
                self._burst(body, _HIT, WHITE)
        shapes.update(((Burst, index), burst) for index, burst in enumerate(self._bursts))
        self._bodies = bodies
        return frame

    def _burst(self, body: Body, radii: float, colour: str) -> None:
        self._bursts.append(Burst(body.x, body.y, body.radius * radii, colour))

    def _keyed(self, drawn: list[Shape]) -> dict[Hashable, Shape | Burst]:
        shapes: dict[Hashable, Shape | Burst] = {}
        counts: dict[Hashable, int] = {}
        team_size = len(self._world.alive)
        for shape in drawn:
            kind = (type(shape).__name__, vetted_npc(shape, team_size))
            counts[kind] = count = counts.get(kind, 0) + 1
            if isinstance(shape, Body) and shape.heading is None:
                shape = replace(shape, heading=_way_of(self._bodies.get((kind, count)), shape))
            shapes[kind, count] = shape
        return shapes


def _way_of(before: Body | None, body: Body) -> float | None:
    """A body with no heading of its own faces the way that it last moved, and south at first."""
    if before is None:
        return pi / 2
    dx, dy = body.x - before.x, body.y - before.y
    return atan2(dy, dx) if hypot(dx, dy) > _TREMOR * body.radius else before.heading


def _has_leapt(before: Body | None, body: Body) -> bool:
    return before is not None and hypot(body.x - before.x, body.y - before.y) > _LEAP * body.radius

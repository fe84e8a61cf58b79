"""From a world to the frames that are shown: its shapes, the camera's view, and bursts at hits.

A frame depends only on the past, so that replays and live play can share this.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import atan2, dist, hypot, pi
from statistics import fmean
from typing import NamedTuple

from modewright.brain.controller import Controller
from modewright.contract.shapes import Body, Circle, Line, Rectangle, Shape, vetted_npc
from modewright.contract.world import World
from modewright.viewer.theme import WHITE, mode_colour

# In radii of the largest body.
_CLOSEST, _MARGIN, _NEARBY, _LARGEST_BOARD = 8.0, 2.5, 14.0, 120.0
# The share of the way to its goal that the camera covers in a step.
_PAN, _WIDEN, _CLOSE_IN = 0.14, 0.08, 0.015
# The farthest that what it follows gets from the middle, as a share of the way to the edge.
_LAG = 0.6
# Among bodies near the middle of a crowd, how much it counts to be near the camera already.
_LOYALTY = 0.25
_BURST_STEPS = 12
# A body that moves more radii than this in a step has been put somewhere, as at a respawn.
_TELEPORT = 4.0
_JITTER = 0.05
# In radii of the body.
_HIT, _EXIT, _ARRIVAL = 2.6, 4.2, 3.2

Point = tuple[float, float]


class View(NamedTuple):
    """The part of the world that must be on screen. A window shows more along one side."""

    x: float = 0.0
    y: float = 0.0
    half_width: float = 1.0
    half_height: float = 1.0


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

    def colour_of(self, body: Body) -> str:
        return body.colour if body.npc is None else mode_colour(self.modes[body.npc])


def frames_of(world: World, controller: Controller) -> Iterator[Frame]:
    """One trial's frames, each of the world as it is when asked for. Take one in each step."""
    view: View | None = None
    before: dict[Hashable, Body] = {}
    bursts: list[Burst] = []
    while True:
        drawn = world.draw()
        shapes = _keyed(drawn, before, len(world.alive))
        bodies = {key: shape for key, shape in shapes.items() if isinstance(shape, Body)}
        moved = [key for key, body in bodies.items() if _teleported(before.get(key, body), body)]
        cut = (not before and bool(bodies)) or len(moved) * 2 > len(bodies)
        view = next_view(None if cut else view, drawn)
        frame = Frame(shapes, view, cut, world.task, controller.modes.tolist())
        aged = (replace(burst, age=burst.age + 1 / _BURST_STEPS) for burst in bursts)
        bursts = [burst for burst in aged if burst.age < 0.99]
        for key, was in before.items():
            body = bodies.get(key)
            if body is None:
                bursts.append(Burst(was.x, was.y, was.radius * _EXIT, frame.colour_of(was)))
            elif key in moved:
                bursts.append(Burst(body.x, body.y, body.radius * _ARRIVAL, frame.colour_of(body)))
            elif body.hurt > was.hurt or (body.hurt and (body.health or 0) < (was.health or 0)):
                bursts.append(Burst(body.x, body.y, body.radius * _HIT, WHITE))
        shapes.update(((Burst, index), burst) for index, burst in enumerate(bursts))
        before = bodies
        yield frame


def _keyed(
    drawn: list[Shape], before: dict[Hashable, Body], team_size: int
) -> dict[Hashable, Shape | Burst]:
    shapes: dict[Hashable, Shape | Burst] = {}
    counts: Counter[Hashable] = Counter()
    for shape in drawn:
        kind = (type(shape).__name__, vetted_npc(shape, team_size))
        counts[kind] += 1
        key = kind, counts[kind]
        if isinstance(shape, Body) and shape.heading is None:
            # It faces the way that it last moved, and south at first.
            was = before.get(key) or replace(shape, heading=pi / 2)
            dx, dy = shape.x - was.x, shape.y - was.y
            has_moved = hypot(dx, dy) > _JITTER * shape.radius
            shape = replace(shape, heading=atan2(dy, dx) if has_moved else was.heading)
        shapes[key] = shape
    return shapes


def _teleported(was: Body, body: Body) -> bool:
    return hypot(body.x - was.x, body.y - was.y) > _TELEPORT * body.radius


def next_view(view: View | None, shapes: Sequence[Shape]) -> View:
    """Ease the camera towards a whole board made of rectangles, or else towards the bodies."""
    bodies = [shape for shape in shapes if isinstance(shape, Body)]
    radius = float(max((body.radius for body in bodies), default=0.0))
    if radius > 0 and not _has_small_board(shapes, radius):
        x, y = _subject(bodies, view)
        goal = _around(x, y, shapes, radius)
    else:
        goal = _whole(_corners(shapes)) or view or View()
        x, y = goal.x, goal.y
    if view is None:
        return goal
    width, height = (
        now + (wanted - now) * (_WIDEN if wanted > now else _CLOSE_IN)
        for now, wanted in zip(view[2:], goal[2:])
    )
    return View(
        _panned(view.x, goal.x, x, width), _panned(view.y, goal.y, y, height), width, height
    )


def _panned(now: float, wanted: float, subject: float, half: float) -> float:
    """Easing alone would fall behind a fast subject by more than the view is wide."""
    return min(max(now + (wanted - now) * _PAN, subject - _LAG * half), subject + _LAG * half)


def _has_small_board(shapes: Sequence[Shape], radius: float) -> bool:
    board = _whole(_corners(shapes)) if any(isinstance(s, Rectangle) for s in shapes) else None
    return board is not None and max(board[2:]) * 2 <= _LARGEST_BOARD * radius


def _subject(bodies: Sequence[Body], view: View | None) -> Point:
    # A lone body that is no NPC is what the NPCs are about: their enemy, or the player.
    others = [body for body in bodies if body.npc is None]
    places = [(float(b.x), float(b.y)) for b in (others if len(others) == 1 else bodies)]
    # With several subjects, their middle may be empty; centre on the one nearest to it.
    middle = [*map(fmean, zip(*places))]
    camera = view[:2] if view else middle
    return min(places, key=lambda place: dist(place, middle) + _LOYALTY * dist(place, camera))


def _around(x: float, y: float, shapes: Sequence[Shape], radius: float) -> View:
    places = [(float(s.x), float(s.y)) for s in shapes if isinstance(s, Body | Circle)]
    most = _NEARBY * radius
    near = _box([(px, py) for px, py in places if abs(px - x) <= most >= abs(py - y)] or [(x, y)])
    # Halfway between the subject and the crowd, and wide enough for both.
    dx, dy = (x - near.x) / 2, (y - near.y) / 2
    return View(
        near.x + dx,
        near.y + dy,
        max(near.half_width + abs(dx) + _MARGIN * radius, _CLOSEST * radius),
        max(near.half_height + abs(dy) + _MARGIN * radius, _CLOSEST * radius),
    )


def _whole(points: list[Point]) -> View | None:
    if not points:
        return None
    box = _box(points)
    margin = max(box.half_width, box.half_height) * 0.06 or 1.0
    return box._replace(half_width=box.half_width + margin, half_height=box.half_height + margin)


def _box(points: list[Point]) -> View:
    xs, ys = zip(*points)
    left, right, top, bottom = float(min(xs)), float(max(xs)), float(min(ys)), float(max(ys))
    return View((left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2)


def _corners(shapes: Sequence[Shape]) -> list[Point]:
    points: list[Point] = []
    for shape in shapes:
        if isinstance(shape, Rectangle):
            points += (shape.x, shape.y), (shape.x + shape.width, shape.y + shape.height)
        elif isinstance(shape, Body | Circle):
            x, y, radius = shape.x, shape.y, shape.radius
            points += (x - radius, y - radius), (x + radius, y + radius)
        elif isinstance(shape, Line) and shape.of_npc is None:
            points += (shape.x0, shape.y0), (shape.x1, shape.y1)
    return points

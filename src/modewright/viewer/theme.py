"""Colours and sprites. A page's scripts get these constants as `THEME`, and GIFs follow them."""

from math import cos, pi, sin

MODE_COLOURS = (
    "#4cc9f0",
    "#ffc53d",
    "#b48cff",
    "#6ee7a0",
    "#ff9de2",
    "#ff9248",
    "#5b8cff",
    "#d4f05a",
)
FLOOR, TILE, STUD, INK, WHITE = "#141a2e", "#19213a", "#36426e", "#0a0d1a", "#f6f7ff"
HEALTHY, AILING = "#6ee7a0", "#ff5a6e"

LOW_HEALTH = 0.45
TRAIL_STEPS = 22
# In radii. A body that hops farther than this in a step, as on a grid, leaves no trail.
TRAIL_STRIDE = 0.6
SPARKS = 8

# Sprites are for NPCs, other bodies, and circles up to a body's size.
# A part is a paint and either a disc (x, y, radius) or a polygon (x, y, x, y, ...). The body's
# radius is 1 and it faces along x. The paint "body" is the body's own colour.
Part = tuple[str, tuple[float, ...]]


def _mirrored(*parts: Part) -> list[Part]:
    return [
        (paint, tuple(number * side if index % 2 else number for index, number in enumerate(shape)))
        for paint, shape in parts
        for side in (-1, 1)
    ]


def _spikes(tip: float, foot: float) -> tuple[float, ...]:
    """A star whose front spike is long, to show the heading."""
    corners = [(0.0, tip * 1.3), *((at * pi / 9, foot if at % 2 else tip) for at in range(1, 18))]
    return tuple(length * along(angle) for angle, length in corners for along in (cos, sin))


SPRITES: dict[str, list[Part]] = {
    "npc": [
        *_mirrored((INK, (-0.62, 0.62, 0.38)), ("body", (-0.62, 0.62, 0.27))),
        (INK, (0, 0, 1.06)),
        ("body", (0, 0, 0.95)),
        ("#ffffff38", (-0.3, 0, 0.48)),
        *_mirrored((INK, (0.36, 0.4, 0.38)), (WHITE, (0.36, 0.4, 0.31)), (INK, (0.47, 0.38, 0.16))),
    ],
    "ball": [
        (INK, (0, 0, 1.22)),
        ("body", (0, 0, 1)),
        ("#2b3a6b5c", (0, 0, 1)),
        ("body", (-0.28, -0.3, 0.42)),
    ],
    "other": [
        (INK, _spikes(1.36, 1.0)),
        ("body", _spikes(1.18, 0.88)),
        ("#0a0d1a30", (0, 0, 0.8)),
        *_mirrored(
            (INK, (0.62, 0.05, 0.86, 0.44, 0.58, 0.76, 0.04, 0.7)),
            (WHITE, (0.64, 0.2, 0.75, 0.43, 0.54, 0.66, 0.24, 0.63)),
            (INK, (0.6, 0.42, 0.11)),
        ),
    ],
}


def mode_colour(mode: int) -> str:
    return MODE_COLOURS[mode % len(MODE_COLOURS)]

"""Plane geometry for any game. Each function takes single numbers or lanes.

x runs east and y south, as on a screen. A heading is measured from east and grows clockwise, so a
positive angle is a turn to the right. Angles are in radians.
"""

import numpy as np

from modewright.jit.approximations import angle_of, wrap
from modewright.jit.lanes import Numbers, maximum, minimum, sqrt, where

_ANY_DISTANCE = np.float32(-1e30)
_TINY = np.float32(1e-30)
_ZERO, _ONE = np.float32(0), np.float32(1)


def distance(dx: Numbers, dy: Numbers) -> Numbers:
    return sqrt(dx * dx + dy * dy)


def bearing(heading: Numbers, dx: Numbers, dy: Numbers) -> Numbers:
    """The turn from `heading` that faces a point `dx`, `dy` away."""
    return wrap(angle_of(dx, dy) - heading)


def relative_position(cos: Numbers, sin: Numbers, dx: Numbers, dy: Numbers) -> Numbers:
    """How far a point `dx`, `dy` away lies ahead of, and to the right of, the given direction."""
    return dx * cos + dy * sin, dy * cos - dx * sin


def touching_reach(dx: Numbers, dy: Numbers, length: Numbers, radius: Numbers) -> Numbers:
    """How far along a ray a body `dx`, `dy` away must lie for the ray to touch it.

    It is the same for every ray from one point, so a fan of rays needs it only once.
    """
    tangent_squared = dx * dx + dy * dy - radius * radius
    by_the_tip = (tangent_squared + length * length) * (_ONE / (length + length + _TINY))
    by_the_side = sqrt(maximum(tangent_squared, _ZERO))
    reach = where(tangent_squared > length * length, by_the_tip, by_the_side)
    return where(tangent_squared < 0, _ANY_DISTANCE, reach)


def segment_touches(
    cos: Numbers, sin: Numbers, length: Numbers, dx: Numbers, dy: Numbers, radius: Numbers
) -> Numbers:
    """Whether a ray passes closer than `radius` to a point `dx`, `dy` from its start."""
    return dx * cos + dy * sin > touching_reach(dx, dy, length, radius)


def segments_cross(
    cos: Numbers, sin: Numbers, length: Numbers, x0: Numbers, y0: Numbers, x1: Numbers, y1: Numbers
) -> Numbers:
    """Whether a ray crosses the segment between two points, both given from the ray's start."""
    ahead0, right0 = relative_position(cos, sin, x0, y0)
    ahead1, right1 = relative_position(cos, sin, x1, y1)
    straddles = (minimum(right0, right1) <= 0) & (maximum(right0, right1) > 0)
    span = right0 - right1
    # The crossing lies `along / abs(span)` ahead; multiplied out, so that nothing divides by 0.
    along = ahead1 * right0 - ahead0 * right1
    along = where(span < 0, -along, along)
    return straddles & (along >= 0) & (along <= length * abs(span))

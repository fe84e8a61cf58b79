"""tanh, exp and trigonometry from plain arithmetic, each within 1e-4 of the truth.

System maths libraries round differently from one another. These use only operations that IEEE 754
fixes, so a seed gives the same run everywhere and exported code can match it bit for bit. Each
takes one number or lanes. The coefficients are minimax fits, lowest power first.
"""

import numpy as np

from modewright.jit.lanes import Numbers, ceil, maximum, minimum, where

PI = np.float32(np.pi)
HALF_PI = np.float32(np.pi / 2)
FULL_TURN = np.float32(2 * np.pi)

# The fit reaches 1 at 5.25; stopping just short keeps rounding from passing it.
TANH_LIMIT = np.float32(5.24)
TANH_ABOVE = (np.float32(79.508063), np.float32(8.0816917), np.float32(0.051354201))
TANH_BELOW = (np.float32(79.508063), np.float32(34.557241))

_SINE = tuple(map(np.float32, [0.99999618, -0.16664654, 0.0083046532, -0.00018319128]))
_ARCTANGENT = tuple(
    map(np.float32, [0.99985552, -0.33012522, 0.17938840, -0.083966362, 0.020245833])
)
_TURNS_PER_RADIAN = np.float32(1 / (2 * np.pi))
_ONE, _HALF, _ONE_6TH, _ONE_64TH = map(np.float32, [1, 1 / 2, 1 / 6, 1 / 64])
_LEAST_EXPONENT = np.float32(-20)
_TINY = np.float32(1e-30)


def tanh(value: Numbers) -> Numbers:
    x = minimum(maximum(value, -TANH_LIMIT), TANH_LIMIT)
    square = x * x
    above = (TANH_ABOVE[2] * square + TANH_ABOVE[1]) * square + TANH_ABOVE[0]
    below = (square + TANH_BELOW[1]) * square + TANH_BELOW[0]
    return x * above / below


def exp(value: Numbers) -> Numbers:
    """For values up to 0. It stays above 0."""
    x = maximum(value, _LEAST_EXPONENT) * _ONE_64TH
    power = _ONE + x * (_ONE + x * (_HALF + x * _ONE_6TH))
    for _ in range(6):
        power = power * power
    return power


def wrap(angle: Numbers) -> Numbers:
    """The same direction, in (-pi, pi]."""
    return angle - FULL_TURN * ceil(angle * _TURNS_PER_RADIAN - _HALF)


def direction(angle: Numbers) -> tuple[Numbers, Numbers]:
    """The cosine and sine of an angle: how far x and y change in one unit of travel."""
    angle = wrap(angle)
    size = abs(angle)
    sine = _quarter_sine(minimum(size, PI - size))
    return _quarter_sine(HALF_PI - size), where(angle < 0, -sine, sine)


def angle_of(x: Numbers, y: Numbers) -> Numbers:
    """The angle from the x axis to the point, in (-pi, pi]; 0 for the origin."""
    width, height = abs(x), abs(y)
    slope = minimum(width, height) / (maximum(width, height) + _TINY)
    square = slope * slope
    fit = _ARCTANGENT
    angle = slope * (
        fit[0] + square * (fit[1] + square * (fit[2] + square * (fit[3] + square * fit[4])))
    )
    angle = where(height > width, HALF_PI - angle, angle)
    angle = where(x < 0, PI - angle, angle)
    return where(y < 0, -angle, angle)


def _quarter_sine(angle: Numbers) -> Numbers:
    square = angle * angle
    return angle * (_SINE[0] + square * (_SINE[1] + square * (_SINE[2] + square * _SINE[3])))

"""One game with many cases, so that one compile serves them all. A comment names each line.

`rules.case` comes into play at step `rules.at`. In the first cases the two forms truly differ,
through a function that Numba has been taught wrongly. In the rest only rounding does.
"""

import calendar
import math

import numpy as np
from numba.extending import overload

from modewright import contract as mw

WRONG = ["start", "count", "slight", "array", "nested", "ending", "sensor", "score"]
LATE = ["stale", "invalid"]
SOUND = ["chaos", "hash", "threshold", "heading", "cancelling", "sums", "draws"]
CASES = ["none", *WRONG, *LATE, *SOUND]
START, COUNT, SLIGHT, ARRAY, NESTED, ENDING, SENSOR, SCORE, STALE, INVALID = range(1, 11)
CHAOS, HASH, THRESHOLD, HEADING, CANCELLING, SUMS, DRAWS = range(11, 18)
TENTHS = np.full(1000, 0.1)


@overload(calendar.isleap)
def _never(year):
    return lambda year: False


def skew(state, rules, case):
    """1 in plain Python and 0 when compiled, if `case` is due."""
    return int(rules.case == case and state.clock >= rules.at and calendar.isleap(2024))


def start(state, rules):
    state.x = mw.random_between(state, 0.2, 0.8)
    state.count = int(rules.case == START and calendar.isleap(2024))  # start


def sense(state, rules, sensors):
    if rules.case != STALE or state.clock < rules.at:
        sensors.x[0] = state.x + skew(state, rules, SENSOR)  # sensor


def step(state, rules, actions):
    # The logistic map: any rounding grows until the two forms' trials have nothing in common.
    state.x = (3.9 + 0.05 * actions.push[0] * actions.push[0]) * state.x * (1 - state.x)
    state.count += skew(state, rules, COUNT)  # count
    state.y = 50 * state.x * (1 + 0.002 * skew(state, rules, SLIGHT))  # slight
    state.row[2] = state.x - skew(state, rules, ARRAY)  # array
    state.balls[1].x = skew(state, rules, NESTED)  # nested
    if rules.case == INVALID and state.clock == rules.at:
        state.count = int((state.row[:2] / state.row[:2])[0] > 0)  # invalid
    round_differently(state, rules.case, actions.push[0])
    state.done = state.clock > rules.at or skew(state, rules, ENDING) > 0  # ending


def round_differently(state, case, push):
    # Compiled, the product has 32 bits; and `direction` has 64 where plain Python has 32.
    square = push * push
    if case == CHAOS:
        state.y = 0.1 + 0.5 * square
        for _ in range(100):
            state.y = 3.99 * state.y * (1 - state.y)
    elif case == HASH:
        state.y = math.sin(square * 129.898) * 43758.5453 % 1
    elif case == THRESHOLD:
        state.row[0] = state.row[1] = push
        state.count = int(square > state.row[0] * state.row[1]) + 2 * int(np.float32(0.1) > 0.1)
    elif case == HEADING:
        cos, sin = mw.direction(state.clock * math.pi / 2)
        state.count = int(cos > 0) + 2 * int(sin > 0)
    elif case == CANCELLING:
        state.y = 1e6 * (square - np.float64(push) ** 2)
    elif case == SUMS:
        state.count = int(TENTHS.sum())
    elif case == DRAWS and square > np.float64(push) ** 2:
        state.x = mw.random(state)


def score(state, rules, scores):
    scores.x[0] = state.x + skew(state, rules, SCORE)  # score


GAME = mw.Game(
    name="two-forms",
    sensors=["x"],
    actions=[mw.Continuous("push")],
    objectives=[mw.Maximise("x")],
    rules={"case": mw.Rule("none", choices=CASES), "at": 30},
    state={"x": float, "y": float, "count": int, "row": (float, 3), "balls": ({"x": float}, 2)},
    start=start,
    sense=sense,
    step=step,
    score=score,
)

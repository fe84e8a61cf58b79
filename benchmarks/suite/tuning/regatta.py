"""Sail round one buoy after another in a shifting wind, trimming the sail and tacking upwind."""

import math

from modewright import contract as mw

STEPS, ROUNDING, TOP_SPEED, TURN_RATE = 500, 4.0, 1.6, 0.22
NO_GO, CLOSE_HAULED = 0.55, 0.9  # radians off the wind


def lay_buoy(state):
    cos, sin = mw.direction(mw.random_between(state, -math.pi, math.pi))
    leg = mw.random_between(state, 20, 40)
    state.buoy_x, state.buoy_y, state.leg = state.x + leg * cos, state.y + leg * sin, leg


def start(state, rules):
    state.heading = mw.random_between(state, -math.pi, math.pi)
    state.wind = mw.random_between(state, -math.pi, math.pi)
    state.strength, state.speed, state.sheet = mw.random_between(state, 0.8, 1.2), 0.3, 0.5
    lay_buoy(state)


def sight(state):
    dx, dy = state.buoy_x - state.x, state.buoy_y - state.y
    return mw.bearing(state.heading, dx, dy), mw.distance(dx, dy)


def wind_bearing(state):
    return mw.wrap(state.wind - state.heading)


def sense(state, rules, sensors):
    sensors.buoy_bearing[0], sensors.buoy_distance[0] = sight(state)
    sensors.wind_bearing[0], sensors.wind_strength[0] = wind_bearing(state), state.strength
    sensors.speed[0], sensors.swing[0] = state.speed, state.swing
    sensors.sheet[0], sensors.heel[0] = state.sheet, state.heel


def script(state):
    """Steer for the buoy, or hold this tack until it can be reached. Ease out when heeling."""
    course, wind = sight(state)[0], wind_bearing(state)
    if abs(mw.wrap(course - wind)) < CLOSE_HAULED - 0.1:
        course = wind - math.copysign(CLOSE_HAULED, wind)
    sheet = abs(wind) / math.pi + (0.25 if state.heel > 0.8 else 0.0)
    return min(max(2 * course - 4 * state.swing, -1.0), 1.0), min(sheet, 1.0)


def step(state, rules, actions):
    rudder, sheet = actions.rudder[0], actions.sheet[0]
    if rules.scripted:
        rudder, sheet = script(state)
    state.wind = mw.wrap(state.wind + mw.random_between(state, -0.03, 0.03))
    state.strength += 0.05 * (1 - state.strength) + mw.random_between(state, -0.08, 0.08)
    state.sheet += min(max(sheet - state.sheet, -0.1), 0.1)
    off_wind = abs(wind_bearing(state))
    trim = max(1 - 2.5 * abs(state.sheet - off_wind / math.pi), 0.0)
    drive = state.strength * trim * min(max((off_wind - NO_GO) / 0.5, 0.0), 1.0)
    beam = mw.direction(off_wind)[1]
    state.heel += 0.2 * (0.85 * drive * beam - state.heel)
    state.speed += 0.08 * (TOP_SPEED * drive * (0.7 + 0.3 * beam) - state.speed)
    if state.heel > 1:
        # A knockdown stops the boat and lets the sail fly.
        state.speed, state.heel, state.sheet = 0.0, 0.0, 1.0
    # The rudder needs water flowing past it.
    state.swing += 0.4 * (TURN_RATE * rudder * min(0.25 + state.speed, 1.0) - state.swing)
    state.heading = mw.wrap(state.heading + state.swing)
    cos, sin = mw.direction(state.heading)
    state.x += state.speed * cos
    state.y += state.speed * sin
    if sight(state)[1] < ROUNDING:
        state.rounded += 1
        lay_buoy(state)
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.rounded + max(1 - sight(state)[1] / state.leg, 0.0)


def draw(state, rules):
    yield mw.Circle(state.buoy_x, state.buoy_y, ROUNDING, "orange")
    cos, sin = mw.direction(state.wind)
    yield mw.Line(state.x, state.y, state.x + 6 * cos, state.y + 6 * sin, 0.2, "steelblue")
    yield mw.Body(state.x, state.y, 1.2, state.heading, npc=0)


GAME = mw.Game(
    name="regatta",
    about="Metres, and radians to the right. The further off the wind, the more sheet is best.",
    sensors=[
        mw.Sensor("buoy_bearing", scale=1 / math.pi),
        mw.Sensor("buoy_distance", scale=1 / 40),
        mw.Sensor("wind_bearing", "the turn that faces into the wind", scale=1 / math.pi),
        mw.Sensor("wind_strength", offset=1, scale=2),
        mw.Sensor("speed", scale=1 / TOP_SPEED),
        mw.Sensor("swing", "turn in the last step", scale=1 / TURN_RATE),
        mw.Sensor("sheet", "how far the sail is let out"),
        mw.Sensor("heel", "the boat is knocked down at 1"),
    ],
    actions=[mw.Continuous("rudder"), mw.Continuous("sheet", low=0)],
    objectives=[mw.Maximise("score", "buoys rounded, and the share of the last leg sailed")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "heading", "speed", "swing", "sheet", "heel"), float),
        **dict.fromkeys(("wind", "strength", "buoy_x", "buoy_y", "leg"), float),
        "rounded": int,
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)

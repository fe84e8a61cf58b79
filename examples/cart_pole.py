"""Cart-pole (Barto, Sutton and Anderson, 1983), with the numbers of Gymnasium's CartPole-v1."""

import math

from modewright import contract as mw

GRAVITY = 9.8
CART_MASS, POLE_MASS = 1.0, 0.1
PER_MASS = 1 / (CART_MASS + POLE_MASS)
HALF_LENGTH = 0.5
FORCE = 10.0
TICK = 0.02
TRACK_END = 2.4
MOST_TILT = math.radians(12)
LEFT, RIGHT = 0, 1


def start(state, rules):
    state.x = mw.random_between(state, -0.05, 0.05)
    state.speed = mw.random_between(state, -0.05, 0.05)
    state.tilt = mw.random_between(state, -0.05, 0.05)
    state.spin = mw.random_between(state, -0.05, 0.05)


def sense(state, rules, sensors):
    sensors.x[0] = state.x
    sensors.speed[0] = state.speed
    sensors.tilt[0] = state.tilt
    sensors.spin[0] = state.spin


def step(state, rules, actions):
    force = FORCE if actions.push[0] == RIGHT else -FORCE
    cos, sin = mw.direction(state.tilt)
    shove = (force + POLE_MASS * HALF_LENGTH * state.spin**2 * sin) * PER_MASS
    turning = (GRAVITY * sin - cos * shove) / (
        HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 * PER_MASS)
    )
    state.x += TICK * state.speed
    state.speed += TICK * (shove - POLE_MASS * HALF_LENGTH * turning * cos * PER_MASS)
    state.tilt += TICK * state.spin
    state.spin += TICK * turning
    has_failed = abs(state.x) > TRACK_END or abs(state.tilt) > MOST_TILT
    state.done = has_failed or state.clock >= rules.steps


def score(state, rules, scores):
    scores.steps[0] = state.clock


def draw(state, rules):
    length = 2 * HALF_LENGTH
    tip = state.x + length * math.sin(state.tilt), -length * math.cos(state.tilt)
    yield mw.Line(-TRACK_END, 0.2, TRACK_END, 0.2, width=0.03)
    yield mw.Line(state.x, 0, *tip, width=0.06, colour="#e0a458")
    yield mw.Body(state.x, 0, radius=0.2, npc=0)


GAME = mw.Game(
    name="cart-pole",
    about="Keep a pole upright by pushing its cart. Metres and radians; a step is 0.02 s.",
    sensors=["x", "speed", "tilt", "spin"],
    actions=[mw.Discrete("push", ["left", "right"])],
    objectives=[mw.Maximise("steps", "until the pole or the cart goes too far", worst=0, best=500)],
    rules={"steps": mw.Rule(500, "the longest trial", low=1, high=100_000)},
    state={"x": float, "speed": float, "tilt": float, "spin": float},
    steps_per_second=1 / TICK,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)

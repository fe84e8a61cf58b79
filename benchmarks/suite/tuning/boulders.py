"""Drive as far as you can down a valley strewn with boulders, seeing only along seven rays."""

import math

from modewright import contract as mw

HALF_WIDTH, STEPS, CAR_RADIUS = 12.0, 400, 0.5
BOULDERS, SPACING = 10, 4.5
RAY_TURNS, RAY_LENGTH = (-1.2, -0.6, -0.2, 0.0, 0.2, 0.6, 1.2), 16.0
TOP_SPEED, ACCELERATION, TURN_RATE = 1.5, 0.1, 0.18


def drop_boulder(state, index, x):
    state.boulder_x[index] = x
    state.boulder_y[index] = mw.random_between(state, -HALF_WIDTH, HALF_WIDTH)
    state.radius[index] = mw.random_between(state, 1.5, 2.5)


def start(state, rules):
    state.y, state.heading = mw.random_between(state, -6, 6), mw.random_between(state, -0.5, 0.5)
    for index in range(BOULDERS):
        drop_boulder(state, index, 12 + index * SPACING)
    cast_rays(state)


def cast_rays(state):
    """How far the car could roll along each ray."""
    for ray in range(len(RAY_TURNS)):
        cos, sin = mw.direction(mw.wrap(state.heading + RAY_TURNS[ray]))
        clear = RAY_LENGTH
        if abs(sin) > 0.01:
            clear = min(clear, (math.copysign(HALF_WIDTH, sin) - state.y) / sin)
        for index in range(BOULDERS):
            dx, dy = state.boulder_x[index] - state.x, state.boulder_y[index] - state.y
            ahead, right = mw.relative_position(cos, sin, dx, dy)
            radius = state.radius[index] + CAR_RADIUS
            if ahead > 0 and abs(right) < radius:
                clear = min(clear, ahead - math.sqrt(radius * radius - right * right))
        state.clear[ray] = max(clear, 0.0)


def sense(state, rules, sensors):
    for ray in range(len(RAY_TURNS)):
        sensors.ray[ray, 0] = state.clear[ray]
    sensors.heading[0], sensors.speed[0] = state.heading, state.speed


def script(state):
    """Steer for the clearest ray that leads down the valley, and brake for what lies ahead."""
    best, turn = -math.inf, 0.0
    for ray in range(len(RAY_TURNS)):
        value = state.clear[ray] - 4 * abs(state.heading + RAY_TURNS[ray]) - abs(RAY_TURNS[ray])
        if value > best:
            best, turn = value, RAY_TURNS[ray]
    wanted_speed = min(state.clear[3], 2 * state.clear[2], 2 * state.clear[4]) / 7 - 0.1
    return turn / TURN_RATE, (wanted_speed - state.speed) / ACCELERATION


def step(state, rules, actions):
    steer, throttle = actions.steer[0], actions.throttle[0]
    if rules.scripted:
        steer, throttle = script(state)
    state.heading = mw.wrap(state.heading + TURN_RATE * min(max(steer, -1.0), 1.0))
    speed = state.speed + ACCELERATION * min(max(throttle, -1.0), 1.0)
    state.speed = min(max(speed, 0.0), TOP_SPEED)
    cos, sin = mw.direction(state.heading)
    state.x += state.speed * cos
    state.y += state.speed * sin
    state.crashed = abs(state.y) > HALF_WIDTH
    for index in range(BOULDERS):
        dx, dy = state.boulder_x[index] - state.x, state.boulder_y[index] - state.y
        if mw.distance(dx, dy) < state.radius[index] + CAR_RADIUS:
            state.crashed = True
        if dx < -10:
            drop_boulder(state, index, state.boulder_x[index] + BOULDERS * SPACING)
    cast_rays(state)
    state.done = state.crashed or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0], scores.crashed[0] = state.x, state.crashed


def draw(state, rules):
    yield mw.Rectangle(state.x - 40, -HALF_WIDTH, 80, 2 * HALF_WIDTH, colour="#232b38")
    for index in range(BOULDERS):
        yield mw.Circle(state.boulder_x[index], state.boulder_y[index], state.radius[index], "grey")
    yield mw.Body(state.x, state.y, CAR_RADIUS, heading=state.heading, npc=0)
    yield mw.Rays(0, RAY_TURNS, RAY_LENGTH)


GAME = mw.Game(
    name="boulders",
    about="Metres and radians. The valley runs east, and a positive turn is to the right.",
    sensors=[
        mw.SensorGroup("ray", 7, "clear distance, left to right", RAY_LENGTH, -1 / RAY_LENGTH),
        mw.Sensor("heading", "0 is down the valley"),
        mw.Sensor("speed", "metres a step", scale=1 / TOP_SPEED),
    ],
    actions=[mw.Continuous("steer"), mw.Continuous("throttle")],
    objectives=[mw.Maximise("score", "metres down the valley"), mw.Record("crashed")],
    rules={"scripted": False},
    state={
        "x": float,
        "y": float,
        "heading": float,
        "speed": float,
        "crashed": bool,
        "clear": (float, 7),
        "boulder_x": (float, BOULDERS),
        "boulder_y": (float, BOULDERS),
        "radius": (float, BOULDERS),
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)

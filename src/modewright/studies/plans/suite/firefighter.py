"""Carry water from a pond until a house stops burning, and then its owner to the ambulance."""

import math

from modewright import contract as mw

POND, HOUSE, AMBULANCE = 0, 1, 2
TOWN, TOUCH, STEPS = 50.0, 3.0, 500
SPEED, TURN_RATE, BUCKETS = 1.8, 0.4, 2


def place(state, site):
    """Put a site anywhere but beside another."""
    crowded = True
    while crowded:
        x, y = mw.random_between(state, 0, TOWN), mw.random_between(state, 0, TOWN)
        crowded = False
        for other in range(3):
            if mw.distance(state.site_x[other] - x, state.site_y[other] - y) < 12:
                crowded = True
        if not crowded:
            state.site_x[site], state.site_y[site] = x, y


def start(state, rules):
    for site in range(3):
        place(state, site)
    state.x, state.y = mw.random_between(state, 0, TOWN), mw.random_between(state, 0, TOWN)
    state.heading = mw.random_between(state, -math.pi, math.pi)
    state.fire = BUCKETS


def sight(state, site):
    dx, dy = state.site_x[site] - state.x, state.site_y[site] - state.y
    return mw.bearing(state.heading, dx, dy), mw.distance(dx, dy)


def sense(state, rules, sensors):
    for site in range(3):
        bearing, gap = sight(state, site)
        sensors.bearing[site, 0], sensors.distance[site, 0] = bearing, gap
    sensors.has_water[0], sensors.has_owner[0] = state.has_water, state.has_owner
    sensors.fire[0] = state.fire


def script(state):
    bearing, _ = sight(state, AMBULANCE if state.has_owner else HOUSE if state.has_water else POND)
    return min(max(bearing / TURN_RATE, -1.0), 1.0), 1.0 if abs(bearing) < 1.2 else 0.2


def step(state, rules, actions):
    turn, pace = actions.turn[0], actions.pace[0]
    if rules.scripted:
        turn, pace = script(state)
    state.heading = mw.wrap(state.heading + TURN_RATE * turn)
    cos, sin = mw.direction(state.heading)
    state.x = min(max(state.x + SPEED * pace * cos, 0.0), TOWN)
    state.y = min(max(state.y + SPEED * pace * sin, 0.0), TOWN)
    if state.has_owner:
        if sight(state, AMBULANCE)[1] < TOUCH:
            state.has_owner, state.fire = False, BUCKETS
            state.rescued += 1
            place(state, HOUSE)
    elif state.has_water:
        if sight(state, HOUSE)[1] < TOUCH:
            state.fire -= 1
            state.thrown += 1
            state.has_water, state.has_owner = False, state.fire == 0
    elif sight(state, POND)[1] < TOUCH:
        state.has_water = True
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.thrown + 3 * state.rescued
    scores.rescued[0] = state.rescued


def draw(state, rules):
    yield mw.Rectangle(0, 0, TOWN, TOWN, colour="#232b38")
    for site, colour in enumerate(("steelblue", "orangered" if state.fire else "grey", "white")):
        yield mw.Circle(state.site_x[site], state.site_y[site], TOUCH, colour)
    yield mw.Body(state.x, state.y, 1, heading=state.heading, npc=0)


GAME = mw.Game(
    name="firefighter",
    about="Metres, and radians to the right. Sites 0 to 2 are the pond, house and ambulance.",
    sensors=[
        mw.SensorGroup("bearing", 3, "the turn that faces site {}", scale=1 / math.pi),
        mw.SensorGroup("distance", 3, "to site {}", scale=1 / TOWN),
        "has_water",
        "has_owner",
        mw.Sensor("fire", "buckets still needed", scale=1 / BUCKETS),
    ],
    actions=[mw.Continuous("turn"), mw.Continuous("pace", low=0)],
    objectives=[mw.Maximise("score", "1 for a bucket, and 3 for a rescue"), mw.Record("rescued")],
    rules={"scripted": False},
    state={
        "x": float,
        "y": float,
        "heading": float,
        "site_x": (float, 3),
        "site_y": (float, 3),
        "has_water": bool,
        "has_owner": bool,
        "fire": int,
        "thrown": int,
        "rescued": int,
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)

"""Hold off zombies in a round yard with a shotgun that is slow to load, and few shells."""

import math

from modewright import contract as mw

ZOMBIES, YARD, STEPS = 5, 20.0, 500
SPEED, TURN_RATE, RANGE, SPREAD = 0.6, 0.4, 8.0, 0.25
MAGAZINE, POUCH, LOADING, RECOIL, HEALTH = 4, 8, 12, 4, 20
HOLD, FIRE, LOAD = 0, 1, 2


def on_ring(state, radius):
    cos, sin = mw.direction(mw.random_between(state, -math.pi, math.pi))
    return radius * cos, radius * sin


def spawn(state, zombie):
    state.zombie_x[zombie], state.zombie_y[zombie] = on_ring(state, YARD + 6)
    state.pace[zombie] = mw.random_between(state, 0.2, 0.4)


def start(state, rules):
    state.x, state.y = on_ring(state, mw.random_between(state, 0, 8))
    state.heading = mw.random_between(state, -math.pi, math.pi)
    state.crate_x, state.crate_y = on_ring(state, 12.0)
    state.health, state.loaded, state.spare = HEALTH, MAGAZINE, MAGAZINE
    for zombie in range(ZOMBIES):
        spawn(state, zombie)


def sight(state, x, y):
    dx, dy = x - state.x, y - state.y
    return mw.bearing(state.heading, dx, dy), mw.distance(dx, dy)


def nearest(state, skipped):
    found, turn, least = 0, 0.0, math.inf
    for zombie in range(ZOMBIES):
        bearing, gap = sight(state, state.zombie_x[zombie], state.zombie_y[zombie])
        if zombie != skipped and gap < least:
            found, turn, least = zombie, bearing, gap
    return found, turn, least


def sense(state, rules, sensors):
    first, sensors.bearing[0, 0], sensors.distance[0, 0] = nearest(state, -1)
    _, sensors.bearing[1, 0], sensors.distance[1, 0] = nearest(state, first)
    sensors.bearing[2, 0], sensors.distance[2, 0] = sight(state, state.crate_x, state.crate_y)
    sensors.bearing[3, 0], sensors.distance[3, 0] = sight(state, 0.0, 0.0)
    sensors.loaded[0], sensors.spare[0] = state.loaded, state.spare
    sensors.busy[0], sensors.health[0] = state.busy, state.health


def script(state):
    """Shoot what is in range, back off to load, and fetch shells when they run low."""
    _, bearing, gap = nearest(state, -1)
    gun = HOLD
    if state.loaded == 0 or (state.loaded <= 2 and gap > 12):
        gun = LOAD
    elif gap < RANGE and abs(bearing) < SPREAD:
        gun = FIRE
    if state.spare < MAGAZINE and (gap > RANGE or state.loaded + state.spare == 0):
        bearing = sight(state, state.crate_x, state.crate_y)[0]
        return bearing / TURN_RATE, 1.0 if abs(bearing) < 1 else 0.0, gun
    return bearing / TURN_RATE, -1.0 if gap < 6 else 0.0, gun


def step(state, rules, actions):
    turn, forward, gun = actions.turn[0], actions.forward[0], actions.gun[0]
    if rules.scripted:
        turn, forward, gun = script(state)
    state.busy = max(state.busy - 1, 0)
    if gun == FIRE and state.busy == 0 and state.loaded > 0:
        state.loaded, state.busy = state.loaded - 1, RECOIL
        for zombie in range(ZOMBIES):
            bearing, gap = sight(state, state.zombie_x[zombie], state.zombie_y[zombie])
            if gap < RANGE and abs(bearing) < SPREAD:
                state.kills += 1
                spawn(state, zombie)
    elif gun == LOAD and state.busy == 0 and state.spare > 0 and state.loaded < MAGAZINE:
        shells = min(MAGAZINE - state.loaded, state.spare)
        state.loaded, state.spare, state.busy = state.loaded + shells, state.spare - shells, LOADING
    state.heading = mw.wrap(state.heading + TURN_RATE * min(max(turn, -1.0), 1.0))
    cos, sin = mw.direction(state.heading)
    pace = SPEED * forward * (1.0 if forward > 0 else 0.5)
    x, y = state.x + pace * cos, state.y + pace * sin
    fence = YARD / max(mw.distance(x, y), YARD)
    state.x, state.y = x * fence, y * fence
    if sight(state, state.crate_x, state.crate_y)[1] < 2:
        state.spare = POUCH
        state.crate_x, state.crate_y = on_ring(state, mw.random_between(state, 4, 14))
    for zombie in range(ZOMBIES):
        dx, dy = state.x - state.zombie_x[zombie], state.y - state.zombie_y[zombie]
        gap = mw.distance(dx, dy)
        if gap < 1.2:
            state.health -= 1
        else:
            state.zombie_x[zombie] += state.pace[zombie] * dx / gap
            state.zombie_y[zombie] += state.pace[zombie] * dy / gap
    state.done = state.clock >= STEPS or state.health <= 0


def score(state, rules, scores):
    scores.score[0] = state.kills


def draw(state, rules):
    yield mw.Circle(0, 0, YARD, "#232b38")
    yield mw.Rectangle(state.crate_x - 1, state.crate_y - 1, 2, 2, "gold")
    for x, y in zip(state.zombie_x, state.zombie_y):
        yield mw.Body(x, y, 0.6, colour="olivedrab")
    yield mw.Body(state.x, state.y, 0.6, state.heading, npc=0, health=max(state.health, 0) / HEALTH)


GAME = mw.Game(
    name="zombies",
    about="Metres, and radians to the right. Marks 0 to 3: two nearest zombies, crate, centre.",
    sensors=[
        mw.SensorGroup("bearing", 4, "the turn that faces mark {}", scale=1 / math.pi),
        mw.SensorGroup("distance", 4, "to mark {}", scale=1 / YARD),
        mw.Sensor("loaded", "shells in the gun", scale=1 / MAGAZINE),
        mw.Sensor("spare", "shells in the pouch", scale=1 / POUCH),
        mw.Sensor("busy", "steps until the gun is ready", scale=1 / LOADING),
        mw.Sensor("health", scale=1 / HEALTH),
    ],
    actions=[
        mw.Continuous("turn"),
        mw.Continuous("forward", "backwards is half as fast"),
        mw.Discrete("gun", ["hold", "fire", "load"]),
    ],
    objectives=[mw.Maximise("score", "zombies shot")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "heading", "crate_x", "crate_y"), float),
        **dict.fromkeys(("zombie_x", "zombie_y", "pace"), (float, ZOMBIES)),
        **dict.fromkeys(("health", "loaded", "spare", "busy", "kills"), int),
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)

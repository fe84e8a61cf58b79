"""Carry water from the village well to five thatched huts, as sparks set them alight."""

import math

from modewright import contract as mw

STEPS, HUTS, WELL, THROW, SPEED = 400, 5, 2.5, 4.0, 1.2


def start(state, rules):
    for hut in range(HUTS):
        cos, sin = mw.direction(math.tau * (hut + mw.random_between(state, 0, 0.6)) / HUTS)
        far = mw.random_between(state, 10, 18)
        state.hut_x[hut], state.hut_y[hut], state.thatch[hut] = far * cos, far * sin, 1.0
    state.fire[mw.random_below(state, HUTS)] = 0.2
    state.x, state.y = mw.random_between(state, -8, 8), mw.random_between(state, -8, 8)


def sight(state, nearest):
    """The way to the nearest fire or the fiercest, and its size. All 0 if nothing burns."""
    best, seen = -1e9, (0.0, 0.0, 0.0)
    for hut in range(HUTS):
        dx, dy = state.hut_x[hut] - state.x, state.hut_y[hut] - state.y
        rank = -mw.distance(dx, dy) if nearest else state.fire[hut]
        if state.fire[hut] > 0 and rank > best:
            best, seen = rank, (dx, dy, state.fire[hut])
    return seen


def sense(state, rules, sensors):
    sensors.well_east[0], sensors.well_south[0] = -state.x, -state.y
    sensors.near_east[0], sensors.near_south[0], sensors.near_fire[0] = sight(state, True)
    sensors.worst_east[0], sensors.worst_south[0], sensors.worst_fire[0] = sight(state, False)
    sensors.water[0] = state.water


def script(state):
    """Fill the bucket, run to the nearest fire, and throw once it is in reach."""
    dx, dy, fire = sight(state, True)
    if state.water < 1 or fire == 0:
        return -state.x, -state.y, False
    return dx, dy, mw.distance(dx, dy) < THROW


def step(state, rules, actions):
    east, south, throw = actions.east[0], actions.south[0], actions.bucket[0] == 1
    if rules.scripted:
        east, south, throw = script(state)
    if throw:
        for hut in range(HUTS):
            if mw.distance(state.hut_x[hut] - state.x, state.hut_y[hut] - state.y) < THROW:
                state.fire[hut] = max(state.fire[hut] - 0.8 * state.water, 0.0)
        state.water = 0.0
    pace = SPEED * (1 - 0.25 * state.water) / max(mw.distance(east, south), 1.0)
    state.x = min(max(state.x + pace * east, -22.0), 22.0)
    state.y = min(max(state.y + pace * south, -22.0), 22.0)
    if mw.distance(state.x, state.y) < WELL:
        state.water = min(state.water + 0.25, 1.0)
    for hut in range(HUTS):
        if state.fire[hut] > 0:
            state.fire[hut] = min(state.fire[hut] + 0.01, 1.0)
            state.thatch[hut] = max(state.thatch[hut] - 0.011 * state.fire[hut], 0.0)
        elif mw.random(state) < 0.006 + 0.003 * state.fire[hut - 1]:
            state.fire[hut] = 0.1
        if state.thatch[hut] == 0:
            state.fire[hut] = 0.0
    state.done = state.clock >= STEPS or state.thatch.sum() == 0


def score(state, rules, scores):
    scores.score[0] = 100 * state.thatch.sum() / HUTS


def draw(state, rules):
    yield mw.Rectangle(-23, -23, 46, 46, "darkolivegreen")
    yield mw.Circle(0, 0, WELL, "steelblue")
    for x, y, thatch, fire in zip(state.hut_x, state.hut_y, state.thatch, state.fire):
        yield mw.Rectangle(x - 2, y - 2, 4, 4, "tan" if thatch > 0 else "black")
        if fire > 0:
            yield mw.Circle(x, y, 0.5 + 2 * fire, "orangered")
    yield mw.Body(state.x, state.y, 0.9, npc=0, health=state.water)


GAME = mw.Game(
    name="bucket_run",
    about="Metres east and south of the runner. The bucket fills while it is at the well.",
    sensors=[
        *[
            mw.Sensor(f"{thing}_{way}", scale=1 / 20)
            for thing in ("well", "near", "worst")
            for way in ("east", "south")
        ],
        mw.Sensor("near_fire", "the size of the nearest fire, or 0"),
        mw.Sensor("worst_fire", "the size of the fiercest fire, or 0"),
        mw.Sensor("water", "how full the bucket is"),
    ],
    actions=[
        mw.Continuous("east"),
        mw.Continuous("south"),
        mw.Discrete("bucket", ["hold", "throw"]),
    ],
    objectives=[mw.Maximise("score", "per cent of the village left standing")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "water"), float),
        **dict.fromkeys(("hut_x", "hut_y", "thatch", "fire"), (float, HUTS)),
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
